// The parts of the Linux source that need no kernel.
#include "unit.h"

#include "source/linux/backlog.h"
#include "source/linux/calls.h"
#include "source/linux/decode/object.h"

#include <stdlib.h>

TEST(paths_become_absolute)
{
	static const char *const cases[][3] = {
		{ "/a/b", "c", "/a/b/c" },	 { "/", "c", "/c" },
		{ "/a", "/x//y/", "/x/y" },	 { "/a/b", "./../c", "/a/c" },
		{ "/a", "../../..", "/" },	 { "/a", ".", "/a" },
		{ "/a", "l/../c", "/a/l/../c" }, { "/a", "/../c", "/c" },
		{ "/a", "...", "/a/..." },
	};
	struct st_buf out = { 0 };
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		st_path_join(&out, st_str_of(cases[i][0]), st_str_of(cases[i][1]));
		assert_takes(&out, cases[i][2]);
	}
	st_buf_free(&out);
}

#ifdef __x86_64__
// A row whose name is misspelt would silently cover nothing.
TEST(every_row_is_some_call)
{
	static struct st_calls calls;
	st_calls_init(&calls, UINT32_MAX);
	for (const struct st_call_row *row = st_call_rows; row < st_call_rows + st_call_row_count;
	     row++) {
		size_t call = 0;
		while (call < ST_CALL_COUNT && calls.rows[call] != row)
			call++;
		if (call == ST_CALL_COUNT || calls.plans[call].action < ST_COLLECT)
			fail_msg("%s", row->name.data);
	}
}
#endif

TEST(split_arguments_are_joined)
{
	uint64_t args[] = { 3, 0, 0x11, 0x22, 0x33, 0x44 };
	st_call_widen(&(struct st_call_plan){ .wide = 1 << 1 | 1 << 2, .padded = 1 << 1 }, args);
	assert_true(args[0] == 3 && args[1] == 0x2200000011 && args[2] == 0x4400000033);
}

// Returns how many numbers went in.
static size_t write_numbers(struct st_backlog *backlog, uint64_t *next, size_t count)
{
	uint64_t *room = (void *)st_backlog_reserve(backlog);
	for (size_t i = 0; room && i < count; i++)
		room[i] = (*next)++;
	if (room)
		st_backlog_commit(backlog, count * sizeof *room);
	return room ? count : 0;
}

static bool read_numbers(struct st_backlog *backlog, uint64_t *next, size_t most)
{
	struct st_str bytes;
	if (st_backlog_peek(backlog, &bytes) != ST_BACKLOG_READY)
		return false;
	size_t count = ST_MIN(bytes.size / sizeof *next, most);
	const uint64_t *numbers = (const void *)bytes.data;
	for (size_t i = 0; i < count; i++)
		if (numbers[i] != (*next)++)
			fail_msg("out of order");
	st_backlog_consume(backlog, count * sizeof *next);
	return true;
}

static void exercise_backlog(uint64_t file_limit, uint64_t least_held)
{
	const size_t batch = ST_BACKLOG_BATCH / sizeof(uint64_t);
	struct st_backlog *backlog = st_backlog_new(3 * ST_BACKLOG_BATCH, file_limit);
	uint64_t seed = 3, written = 0, read = 0, most_held = 0, refusals = 0;
	for (int turn = 0; turn < 1500; turn++) {
		size_t count = next_random(&seed) % batch + 1;
		if (next_random(&seed) % 8 < (turn / 100 % 2 ? 6U : 2U))
			refusals += !write_numbers(backlog, &written, count);
		else
			read_numbers(backlog, &read, count);
		most_held = ST_MAX(most_held, (written - read) * sizeof read);
	}
	while (read_numbers(backlog, &read, batch) || !st_backlog_reserve(backlog) ||
	       read < written)
		continue;
	assert_true(refusals > 0);
	assert_in_range(most_held, least_held, file_limit + 4 * ST_BACKLOG_BATCH);
	st_backlog_close(backlog);
	assert_int_equal(st_backlog_peek(backlog, &(struct st_str){ 0 }), ST_BACKLOG_CLOSED);
	st_backlog_free(backlog);
}

TEST(a_backlog_keeps_order_through_memory_and_file)
{
	exercise_backlog(8 * ST_BACKLOG_BATCH, 9 * ST_BACKLOG_BATCH);
}

TEST(a_backlog_works_without_its_file)
{
	setenv("TMPDIR", "/no/such/folder", 1);
	exercise_backlog(ST_MIB, 2 * ST_BACKLOG_BATCH);
	unsetenv("TMPDIR");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_become_absolute),
#ifdef __x86_64__
		cmocka_unit_test(every_row_is_some_call),
#endif
		cmocka_unit_test(split_arguments_are_joined),
		cmocka_unit_test(a_backlog_keeps_order_through_memory_and_file),
		cmocka_unit_test(a_backlog_works_without_its_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
