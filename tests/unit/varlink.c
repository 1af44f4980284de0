#include "conversation.h"

#define CALL(name, result) \
	"client varlink io.x " name "\nclient varlink io.x " name " = " result "\n"

TEST(pairs_calls_with_their_last_reply)
{
	static const char truth[] =
		CALL("A", "SUCCESS") "client varlink io.x Log one-way\n" CALL("List", "io.x.Late!")
			CALL("B", "io.x.Denied!") CALL("C", "io.x.Busy!");
	begin(ST_RPC_NEW_STREAM);
	SEND("{\"method\":\"io.x.A\",\"parameters\":{\"method\":\"io.x.Inner\",\"oneway\":true}}\0");
	RECEIVE("{}\0");
	SEND("{\"oneway\": true, \"method\": \"io.x.Log\"}\0");
	SEND("{\"parameters\":{\"s\":[\"}\\\"\\\\\",{}]},\"more\":true,\"method\":\"io.x.List\"}\0");
	RECEIVE("{\"parameters\":{\"error\":\"io.x.Inner\"},\"continues\":true}\0");
	RECEIVE("{\"continues\":true,\"error\":null}\0");
	RECEIVE("{\"error\":\"io.x.Late\"}\0");
	SEND("{\"method\":\"io.x.B\",\"oneway\":false}\0");
	RECEIVE("{\"error\":\"io.x.Denied\",\"parameters\":{}}\0");
	SEND("{\"method\":\"io.x.C\"}\0");
	RECEIVE("{\"parameters\":{},\n\"error\":\"io.x.Busy\"}\n\0");
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 0);
}

TEST(pairs_pipelined_calls_in_order)
{
	begin(ST_RPC_NEW_STREAM);
	RECEIVE("{\"method\":\"a.A\"}\0{\"method\":\"a.B\"}\0{\"method\":\"a.C\"}\0");
	SEND("{\"error\":\"a.E\"}\0{}\0");
	assert_any_split_gives("server varlink a A\nserver varlink a B\nserver varlink a C\n"
			       "server varlink a A = a.E!\nserver varlink a B = SUCCESS\n"
			       "server varlink a C = CLOSED!\n");
}

TEST(notices_replies_to_an_unseen_call)
{
	begin(ST_RPC_JOINED_STREAM);
	SEND("{\"method\":\"io.x.A\"}\0");
	assert_int_equal(RECEIVE("{\"continues\":true}\0{}\0"), ST_RPC_GIVEN_UP);
	assert_heard(CALL("A", "UNKNOWN") "?? replies belong to a call that was not seen\n");
}

TEST(stops_after_an_upgrade)
{
	begin(ST_RPC_NEW_STREAM);
	SEND("{\"method\":\"io.x.A\",\"upgrade\":true}\0");
	assert_int_equal(RECEIVE("{}\0raw"), ST_RPC_GIVEN_UP);
	assert_heard(CALL("A", "SUCCESS") "?? the connection changed to another protocol\n");
}

TEST(json_rpc_is_foreign)
{
	begin(ST_RPC_NEW_STREAM);
	assert_int_equal(SEND("{\"method\":\"a.b\",\"id\":1}\n{\"method\""), ST_RPC_FOREIGN);
	assert_heard("");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_calls_with_their_last_reply),
		cmocka_unit_test(pairs_pipelined_calls_in_order),
		cmocka_unit_test(notices_replies_to_an_unseen_call),
		cmocka_unit_test(stops_after_an_upgrade),
		cmocka_unit_test(json_rpc_is_foreign),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
