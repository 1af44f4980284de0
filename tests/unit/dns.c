#include "proto/dns.h"
#include "unit.h"

#define HEADER(flags, answers) "\x12\x34" flags "\0\1\0" answers "\0\0\0\0"
#define QUESTION "\3www\7example\3org\0\0\x1c\0\1"
#define RECORD(type, size) "\xc0\x0c\0" type "\0\1\0\0\0\x3c\0" size
#define QUERY HEADER("\1\0", "\0") QUESTION

static struct st_dns_message message;
static struct st_buf out;

static void describe(struct st_str bytes)
{
	assert_true(st_dns_parse(&message, bytes));
	st_buf_str(&out, message.name);
	for (struct st_dns_answer answer; st_dns_next(&message, &answer);) {
		assert_true(st_str_equal(answer.name, message.name));
		assert_int_equal(answer.ttl, 60);
		st_buf_char(&out, '|');
		st_dns_type_name(&out, answer.type);
		st_buf_char(&out, ' ');
		st_buf_str(&out, answer.text);
	}
}

TEST(reads_the_header_and_question)
{
	describe(ST_STR(HEADER("\x83\x83", "\0") "\3a.\n\0\0\x1c\0\1"));
	assert_takes(&out, "a\\.\\010");
	assert_int_equal(message.id, 0x1234);
	assert_int_equal(message.type, ST_DNS_AAAA);
	assert_true(message.response && message.truncated);
	assert_string_equal(st_dns_rcode_name(message.rcode), "NXDOMAIN");
	describe(ST_STR(HEADER("\1\0", "\0") "\0\0\2\0\1"));
	assert_takes(&out, ".");
	assert_false(message.response || message.truncated);
	describe(ST_STR("\x12\x34\x81\x87\0\1\0\0\0\0\0\1"
			"\0\0\2\0\1"
			"\0\0\x29\x10\0\1\0\0\0\0\0"));
	assert_takes(&out, ".");
	assert_string_equal(st_dns_rcode_name(message.rcode), "BADCOOKIE");
}

TEST(shows_addresses_and_names_only)
{
	static const struct {
		struct st_str record;
		const char *text;
	} cases[] = {
		{ ST_STR_INIT(RECORD("\1", "\4") "\xc0\0\2\1"), "A 192.0.2.1" },
		{ ST_STR_INIT(RECORD("\x1c", "\x10") "\x20\1\0\0\0\0\0\1\0\0\0\0\0\0\0\xab"),
		  "AAAA 2001:0:0:1::ab" },
		{ ST_STR_INIT(RECORD("\x1c", "\x10") "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
		  "AAAA ::" },
		{ ST_STR_INIT(RECORD("\x1c", "\x10") "\0\0\0\0\0\0\0\0\0\0\xff\xff\1\2\3\4"),
		  "AAAA ::ffff:1.2.3.4" },
		{ ST_STR_INIT(RECORD("\5", "\4") "\1x\xc0\x10"), "CNAME x.example.org" },
		{ ST_STR_INIT(RECORD("\2", "\2") "\xc0\x18"), "NS org" },
		{ ST_STR_INIT(RECORD("\x0c", "\3") "\1h\0"), "PTR h" },
		{ ST_STR_INIT(RECORD("\x0f", "\4") "\0\x0a\xc0\x10"), "MX 10 example.org" },
		{ ST_STR_INIT(RECORD("\x21", "\x08") "\0\1\0\2\x13\xc4\xc0\x18"),
		  "SRV 1 2 5060 org" },
		{ ST_STR_INIT(RECORD("\x10", "\7") "\6secret"), "TXT " },
		{ ST_STR_INIT(RECORD("\xc8", "\0")), "TYPE200 " },
	};
	static struct st_buf bytes;
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		st_buf_set(&bytes, ST_STR(HEADER("\x81\x80", "\1") QUESTION));
		st_buf_str(&bytes, cases[i].record);
		describe(st_buf_view(&bytes));
		assert_string_equal(st_buf_c_str(&out) + strlen("www.example.org|"), cases[i].text);
		assert_false(message.incomplete);
		out.size = 0;
	}
}

TEST(gives_the_answers_before_a_cut)
{
	describe(ST_STR(HEADER("\x81\x80", "\2")
				QUESTION RECORD("\1", "\4") "\1\2\3\4" RECORD("\1", "\4") "\1"));
	assert_takes(&out, "www.example.org|A 1.2.3.4");
	assert_true(message.incomplete);
}

TEST(refuses_bad_names)
{
	assert_false(st_dns_parse(&message, ST_STR(HEADER("\1\0", "\0") "\xc0\x0c\0\1\0\1")));
	assert_false(st_dns_parse(&message, ST_STR(HEADER("\1\0", "\0") "\1x\xc0\x0c\0\1\0\1")));
	assert_false(st_dns_parse(&message, ST_STR(HEADER("\1\0", "\0") "\xc0\xff\0\1\0\1")));
	for (struct st_str part = ST_STR(QUERY); part.size--;)
		assert_false(st_dns_parse(&message, part));
}

static void frame(struct st_dns_framer *framer, struct st_str bytes, uint64_t missing)
{
	for (struct st_str found; st_dns_frame(framer, &bytes, &missing, &found);) {
		assert_true(st_str_starts(ST_STR(QUERY), found));
		st_buf_printf(&out, "%zu ", found.size);
	}
}

TEST(any_split_gives_the_same_messages)
{
	struct st_dns_framer framer = { 0 };
	for (uint64_t round = 0, seed = 1; round < 300; round++) {
		for (struct st_str rest = ST_STR("\0\x21" QUERY "\0\0\0\x21" QUERY); rest.size;) {
			size_t size = 1 + next_random(&seed) % ST_MIN(rest.size, round + 1);
			frame(&framer, (struct st_str){ rest.data, size }, 0);
			rest = st_str_from(rest, size);
		}
		assert_takes(&out, "33 0 33 ");
	}
	st_dns_framer_free(&framer);
}

TEST(frames_across_gaps)
{
	struct st_dns_framer framer = { 0 };
	frame(&framer, ST_STR("\0\x30" QUERY), 14);
	frame(&framer, ST_STR("x\0\x21" QUERY), 0);
	assert_takes(&out, "33 33 ");
	frame(&framer, ST_STR("\0"), 5);
	frame(&framer, ST_STR("\0\3the middle of a message"), 0);
	assert_true(framer.lost);
	frame(&framer, ST_STR("\0\x21" QUERY), 0);
	assert_takes(&out, "33 ");
	st_dns_framer_free(&framer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_the_header_and_question),
		cmocka_unit_test(shows_addresses_and_names_only),
		cmocka_unit_test(gives_the_answers_before_a_cut),
		cmocka_unit_test(refuses_bad_names),
		cmocka_unit_test(any_split_gives_the_same_messages),
		cmocka_unit_test(frames_across_gaps),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
