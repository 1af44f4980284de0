#include "proto/sniff.h"
#include "conversation.h"

static enum st_sniff sniff(struct st_str bytes, bool datagram)
{
	union st_sniff_head head = { 0 };
	memcpy(head.bytes, bytes.data, ST_MIN(bytes.size, sizeof head));
	return st_sniff(&head, bytes.size, datagram);
}

TEST(a_start_is_recognised_and_none_of_its_prefixes_is_refused)
{
	static const struct {
		enum st_sniff kind;
		struct st_str bytes;
	} starts[] = {
		{ ST_SNIFF_DBUS, ST_STR_INIT("\0AUTH EXTERNAL\r\n") },
		{ ST_SNIFF_DBUS, ST_STR_INIT("AUTH\r\n") },
		{ ST_SNIFF_DBUS, ST_STR_INIT("\0AUTH\r\n") },
		{ ST_SNIFF_DBUS, ST_STR_INIT("l\2\1\1\4\0\0\0\7\0\0\0\x08\0\0\0\5\1u\0") },
		{ ST_SNIFF_DBUS, ST_STR_INIT("B\1\0\1\0\0\0\4\0\0\0\7\0\0\0\x40\1\1o\0") },
		{ ST_SNIFF_VARLINK, ST_STR_INIT("{\"method\":") },
		{ ST_SNIFF_VARLINK, ST_STR_INIT("{}\0") },
		{ ST_SNIFF_ONCRPC, ST_STR_INIT("\x80\0\0\x28xid!\0\0\0\0\0\0\0\2") },
		{ ST_SNIFF_ONCRPC, ST_STR_INIT("\0\0\x10\0xid!\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0") },
		{ ST_SNIFF_HTTP1, ST_STR_INIT("OPTIONS * HTTP/1.1") },
		{ ST_SNIFF_HTTP1, ST_STR_INIT("HTTP/1.0 200 OK") },
		{ ST_SNIFF_HTTP2, ST_STR_INIT("PRI * HTTP/2.0\r\n") },
		{ ST_SNIFF_HTTP2, ST_STR_INIT("\0\0\0\4\0\0\0\0\0") },
		{ ST_SNIFF_HTTP2, ST_STR_INIT("\0\0\x20\1\x25\0\0\1\3\x83") },
	};
	for (size_t i = 0; i < ST_COUNT(starts); i++) {
		assert_int_equal(sniff(starts[i].bytes, false), starts[i].kind);
		for (struct st_str part = starts[i].bytes; --part.size;)
			assert_true(sniff(part, false) == ST_SNIFF_UNSURE ||
				    sniff(part, false) == starts[i].kind);
	}
}

TEST(other_protocols_are_refused)
{
	static const char zeros[64];
	static const struct st_str others[] = {
		ST_STR_INIT("\x16\3\1\2\0\1\0\1\xfc\3\3"),
		ST_STR_INIT("\x17\3\3\0\x20"),
		ST_STR_INIT("*1\r\n$4\r\nPING\r\n"),
		ST_STR_INIT("GET key\r\n"),
		ST_STR_INIT("AUTH password\r\n"),
		ST_STR_INIT("+OK\r\n"),
		ST_STR_INIT("\0\0\0\x08\x04\xd2\x16\x2f"),
		ST_STR_INIT("\0\0\0\x29\0\3\0\0user\0postgres\0"),
		ST_STR_INIT("Q\0\0\0\x0dSELECT 1\0"),
		ST_STR_INIT("SSH-2.0-OpenSSH_9.2\r\n"),
		ST_STR_INIT("\x12\x34\1\0\0\1\0\0\0\0\0\0\7example\3org\0\0\1\0\1"),
		{ zeros, 4 },
		{ zeros, sizeof zeros },
	};
	for (size_t i = 0; i < ST_COUNT(others); i++) {
		assert_int_equal(sniff(others[i], true), ST_SNIFF_NONE);
		begin(ST_RPC_NEW_STREAM);
		assert_int_equal(feed(ST_RPC_SENT, others[i], 0), ST_RPC_FOREIGN);
		assert_int_equal(sniff(others[i], false), ST_SNIFF_NONE);
	}
}

TEST(random_bytes_are_refused)
{
	uint64_t seed = 1;
	for (int i = 0; i < 200000; i++) {
		union st_sniff_head head;
		for (size_t j = 0; j < ST_COUNT(head.words); j++)
			head.words[j] = next_random(&seed);
		assert_int_equal(st_sniff(&head, 100, i % 2), ST_SNIFF_NONE);
	}
}

TEST(a_joined_stream_gets_several_chances)
{
	begin(ST_RPC_JOINED_STREAM);
	for (int i = 1; i < ST_RPC_MAX_MISSES; i++)
		assert_int_equal(RECEIVE("the middle of something"), ST_RPC_CONTINUE);
	assert_int_equal(RECEIVE("the middle of something"), ST_RPC_FOREIGN);
	assert_heard("");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_start_is_recognised_and_none_of_its_prefixes_is_refused),
		cmocka_unit_test(other_protocols_are_refused),
		cmocka_unit_test(random_bytes_are_refused),
		cmocka_unit_test(a_joined_stream_gets_several_chances),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
