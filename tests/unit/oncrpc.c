#include "conversation.h"

#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / 4
#define CALL(xid, program, version, procedure) \
	WORDS(xid, 0, 2, program, version, procedure, 1, 4, 77, 0, 0, 1234)
#define ACCEPTED(xid, status) WORDS(xid, 1, 0, 6, 5, 77, 77, status, 1234)
#define DENIED(xid, status) WORDS(xid, 1, 1, status, 1)

static struct st_buf message, record;

static struct st_str encode(const uint32_t *words, size_t count)
{
	message.size = 0;
	for (size_t i = 0; i < count; i++)
		add_big_endian(&message, words[i], 4);
	return st_buf_view(&message);
}

static void pass(enum st_rpc_direction direction, size_t fragment, const uint32_t *words,
		 size_t count)
{
	record.size = 0;
	for (struct st_str rest = encode(words, count); rest.size;) {
		size_t size = ST_MIN(fragment, rest.size);
		add_big_endian(&record, (uint32_t)size | (size == rest.size ? 1U << 31 : 0), 4);
		st_buf_add(&record, rest.data, size);
		rest = st_str_from(rest, size);
	}
	transfer(direction, st_buf_view(&record), 0);
}

static void datagram(enum st_rpc_direction direction, const char *peer, const uint32_t *words,
		     size_t count)
{
	talk.peer = st_str_of(peer);
	assert_int_equal(transfer(direction, encode(words, count), 0), ST_RPC_CONTINUE);
}

TEST(names_and_pairs_fragmented_records)
{
	static const char truth[] =
		"client oncrpc nfs v3 COMMIT\nclient oncrpc portmapper v4 GETSTAT\n"
		"client oncrpc portmapper v4 GETSTAT = PROC_UNAVAIL!\n"
		"client oncrpc nfs v3 COMMIT = SUCCESS\nclient oncrpc 100005 v3 MNT\n"
		"client oncrpc 7 v1 NULL\nclient oncrpc nfs v3 22\n"
		"client oncrpc 100005 v3 MNT = AUTH_ERROR!\nclient oncrpc 7 v1 NULL = PROG_UNAVAIL!\n"
		"client oncrpc nfs v3 22 = 9!\n";
	assert_true(st_rpc_programs_parse(&talk.programs,
					  ST_STR("# old 7\n\nportmapper\t100000\tportmap\nbad x\n"
						 " nfs 100003# comment\nsecond 100003")));
	begin(ST_RPC_NEW_STREAM);
	pass(ST_RPC_SENT, 24, CALL(1, 100003, 3, 21));
	pass(ST_RPC_SENT, 99, CALL(2, 100000, 4, 12));
	pass(ST_RPC_RECEIVED, 99, ACCEPTED(2, 3));
	pass(ST_RPC_RECEIVED, 3, ACCEPTED(1, 0));
	pass(ST_RPC_SENT, 7, CALL(3, 100005, 3, 1));
	pass(ST_RPC_SENT, 99, CALL(4, 7, 1, 0));
	pass(ST_RPC_SENT, 99, CALL(5, 100003, 3, 22));
	pass(ST_RPC_RECEIVED, 99, DENIED(3, 1));
	pass(ST_RPC_RECEIVED, 99, ACCEPTED(4, 1));
	pass(ST_RPC_RECEIVED, 99, ACCEPTED(5, 9));
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 0);
	st_rpc_programs_free(&talk.programs);
}

TEST(retransmissions_are_one_call)
{
	begin(ST_RPC_DATAGRAMS);
	datagram(ST_RPC_SENT, "server", CALL(9, 7, 1, 1));
	datagram(ST_RPC_SENT, "server", CALL(9, 7, 1, 1));
	datagram(ST_RPC_RECEIVED, "", ACCEPTED(9, 0));
	datagram(ST_RPC_SENT, "server", CALL(9, 7, 1, 1));
	datagram(ST_RPC_RECEIVED, "", ACCEPTED(9, 0));
	assert_heard("client oncrpc 7 v1 1\nclient oncrpc 7 v1 1 = SUCCESS\n");
	assert_int_equal(talk.outcome.duration, 20);
}

TEST(peers_may_use_the_same_xid)
{
	begin(ST_RPC_DATAGRAMS);
	datagram(ST_RPC_RECEIVED, "a", CALL(9, 7, 1, 1));
	datagram(ST_RPC_RECEIVED, "b", CALL(9, 7, 1, 2));
	datagram(ST_RPC_SENT, "", ACCEPTED(9, 0));
	datagram(ST_RPC_SENT, "b", DENIED(9, 0));
	hang_up();
	assert_heard("server oncrpc 7 v1 1\nserver oncrpc 7 v1 2\n"
		     "server oncrpc 7 v1 2 = RPC_MISMATCH!\nserver oncrpc 7 v1 1 = CLOSED!\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_pairs_fragmented_records),
		cmocka_unit_test(retransmissions_are_one_call),
		cmocka_unit_test(peers_may_use_the_same_xid),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
