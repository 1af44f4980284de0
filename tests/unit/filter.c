// The filter language.
#include "unit.h"

#include "sample.h"
#include "event/filter.h"

// `filters` are separated by semicolons.
static bool parse(struct st_filter *filter, const char *filters, struct st_error *error)
{
	struct st_buf one = { 0 };
	bool parsed = true;
	for (struct st_str rest = st_str_of(filters); parsed && rest.size;) {
		st_buf_set(&one, st_str_split(&rest, ';'));
		parsed = st_filter_add(filter, st_buf_c_str(&one), error);
	}
	st_buf_free(&one);
	return parsed;
}

static void assert_verdicts(const char *const *cases, bool expected)
{
	for (; *cases; cases++) {
		struct st_filter filter = { 0 };
		struct st_view view = { .event = &sample_event };
		struct st_error error;
		if (!parse(&filter, *cases, &error) || st_filter_passes(&filter, &view) != expected)
			fail_msg("%s", *cases);
		st_filter_free(&filter);
		st_view_free(&view);
	}
}

TEST(these_pass)
{
	static const char *const cases[] = {
		"pid=812",
		"PID ~ 812",
		" tid >= 0x32d ",
		"pid <> 1;pid <> 2",
		"pid = 1;pid = 812",
		"pid >= 800;pid <= 900",
		"pid <= 900;pid >= 1000",
		"pid <= 5;pid >= 800",
		"pid >= 1;pid >= 800;pid <= 5;pid <= 900",
		"sample",
		"eventname = SAMPLE/event",
		"name >= sam",
		"path <= hosts",
		"path = '/etc/hosts'",
		"path = ab",
		"path !~ passwd",
		"pname = \xc3\xa9MILE",
		"level = info",
		"level >= warning",
		"result = success",
		"duration >= 10ms;duration <= 0.012s",
		"provider =",
		"details ~ delta: -2, at",
		"fields.delta <= -2",
		"fields.at = 0x80001000",
		"fields.at >= 2G",
		"fields.colour = GREEN",
		"fields.colour = 2",
		"fields.peers.ports = 443",
		"fields.peers = a",
		"fields.ok = true",
		"fields.mix ~ red",
		"fields.absent <> 1",
		"fields.wide = H\xc3\x89",
		NULL,
	};
	assert_verdicts(cases, true);
}

TEST(these_do_not)
{
	static const char *const cases[] = {
		"pid = 813",
		"pid <> 812;pid <> 2",
		"pid = 812;pid <> 812",
		"pid >= 10;pid <= 20",
		"pid <= 20;pid >= 10",
		"pid >= 1;pid <= 5;pid >= 900;pid <= 999",
		"pid = 812;tid = 1",
		"name <= sample",
		"name = sample",
		"path !~ ab",
		"path ~ etc;path !~ hosts",
		"duration >= 13ms",
		"level <= warning",
		"fields.absent = 1",
		"fields.peers.port = 80",
		"fields.peers.ports <> 443",
		"fields.n = 2;fields.delta = 2",
		"provider ~ x",
		NULL,
	};
	assert_verdicts(cases, false);
}

TEST(mistakes_show_the_right_form)
{
	static const char *const cases[][2] = {
		{ "pid > 5", "write 'pid >= 5'" },
		{ "pid != 5", "write 'pid <> 5'" },
		{ "name == x", "write 'name = x'" },
		{ "size = 1", "unknown keyword 'size'" },
		{ "= 1", "unknown keyword ''" },
		{ "fields. = 1", "fields.NAME" },
		{ "pid = cat", "pid takes a number" },
		{ "pid = 1.5", "pid takes a number" },
		{ "duration >= 10", "as in 'duration >= 10ms'" },
		{ "level = loud", "critical, error" },
		{ "path contains x", "write KEYWORD OP VALUE" },
		{ " ", "write KEYWORD OP VALUE" },
	};
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		struct st_filter filter = { 0 };
		struct st_error error;
		if (parse(&filter, cases[i][0], &error) || !strstr(error.message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], error.message);
		st_filter_free(&filter);
	}
}

TEST(the_description_shows_how_filters_combine)
{
	struct st_filter filter = { .failures_only = true };
	struct st_buf out = { 0 };
	struct st_error error;
	assert_true(parse(&filter, "Read;pid<=9;pid=20;pid<>7;pid>=3", &error));
	st_filter_describe(&filter, &out);
	assert_takes(
		&out,
		"failed and (pid = 20 or pid >= 3 and pid <= 9) and pid <> 7 and name ~ 'Read'");
	st_filter_free(&filter);
	st_buf_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(these_pass),
		cmocka_unit_test(these_do_not),
		cmocka_unit_test(mistakes_show_the_right_form),
		cmocka_unit_test(the_description_shows_how_filters_combine),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
