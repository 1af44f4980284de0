#include "conversation.h"

#define GET(path) "GET " path " HTTP/1.1\r\nHost: h\r\n\r\n"
#define EMPTY(status) "HTTP/1.1 " status " Reason\r\nContent-Length: 0\r\n\r\n"
#define CALL(names, result) "client http " names "\nclient http " names " = " result "\n"

TEST(frames_every_kind_of_body)
{
	static const char truth[] = CALL("/a GET", "200") CALL("/b POST", "201")
		CALL("/c HEAD", "203") CALL("/d GET", "304") CALL("/e DELETE", "204")
			CALL("http://h:1/f GET", "404!");
	begin(ST_RPC_NEW_STREAM);
	SEND(GET("/a;jsessionid=secret?secret=1#top"));
	RECEIVE("HTTP/1.1 200 OK\r\ncontent-LENGTH:  5 \r\n\r\nhello");
	SEND("POST /b HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
	RECEIVE("HTTP/1.1 100 Continue\r\n\r\n");
	SEND("A;x=y\r\n0123456789\r\n0\r\n\r\n");
	RECEIVE("HTTP/1.1 201\nTransfer-Encoding: gzip, chunked\n\n1\r\nx\r\n0\r\nSum: 1\r\n\r\n");
	SEND("HEAD /c HTTP/1.1\r\n\r\n");
	RECEIVE("HTTP/1.1 203 Copy\r\nContent-Length: 70\r\n\r\n");
	SEND(GET("/d"));
	RECEIVE("HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n");
	SEND("DELETE /e HTTP/1.1\r\n\r\n");
	RECEIVE("HTTP/1.1 204 Gone\r\n\r\n");
	SEND("GET http://user:password@h:1/f?q HTTP/1.0\r\n\r\n");
	RECEIVE("HTTP/1.0 404 Not Found\r\n\r\nuntil the connection closes");
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 0);
}

TEST(pairs_pipelined_calls_in_order)
{
	static const char truth[] =
		"server http /a GET\nserver http /b GET\nserver http /a GET = 200\n"
		"server http /c GET\nserver http /b GET = 500!\nserver http /d GET\n"
		"server http /c GET = 202\nserver http /d GET = 203\n";
	begin(ST_RPC_NEW_STREAM);
	RECEIVE(GET("/a") GET("/b"));
	SEND(EMPTY("200"));
	RECEIVE(GET("/c"));
	SEND(EMPTY("500"));
	RECEIVE(GET("/d"));
	SEND(EMPTY("202") EMPTY("203"));
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 1);
}

TEST(a_gap_in_a_body_costs_nothing)
{
	begin(ST_RPC_NEW_STREAM);
	SEND(GET("/a"));
	transfer(ST_RPC_RECEIVED, ST_STR("HTTP/1.1 200 OK\r\nContent-Length: 5000000002\r\n\r\nx"),
		 1);
	transfer(ST_RPC_RECEIVED, ST_STR(""), 5000000000);
	assert_heard(CALL("/a GET", "200"));
	assert_int_equal(talk.outcome.status, 200);
	assert_int_equal(talk.outcome.duration, 20);
	assert_int_equal(talk.call.start_tag, 10);
	assert_int_equal(talk.call.id, 1);
}

TEST(recovers_after_a_gap_in_a_header)
{
	begin(ST_RPC_NEW_STREAM);
	SEND(GET("/a"));
	transfer(ST_RPC_RECEIVED, ST_STR("HTTP/1.1 200 OK\r\nCont"), 100);
	SEND(GET("/b"));
	RECEIVE(EMPTY("201"));
	assert_heard("client http /a GET\n? part of a message was not captured\n"
		     "client http /a GET = UNKNOWN\n" CALL("/b GET", "201"));
}

TEST(gives_up_on_pipelining_after_joining)
{
	begin(ST_RPC_JOINED_STREAM);
	assert_int_equal(SEND(GET("/a") GET("/b")), ST_RPC_GIVEN_UP);
	assert_int_equal(RECEIVE(EMPTY("200")), ST_RPC_GIVEN_UP);
	assert_heard(CALL("/a GET",
			  "UNKNOWN") "?? pipelined calls cannot be paired after unseen bytes\n");
}

TEST(stops_at_a_tunnel)
{
	begin(ST_RPC_NEW_STREAM);
	SEND("CONNECT u@h:443 HTTP/1.1\r\n\r\n");
	assert_int_equal(RECEIVE("HTTP/1.1 200 OK\r\n\r\n\x16\x03"), ST_RPC_GIVEN_UP);
	assert_heard(
		CALL("h:443 CONNECT", "200") "?? the connection changed to another protocol\n");
	begin(ST_RPC_NEW_STREAM);
	SEND(GET("/ws"));
	assert_int_equal(RECEIVE("HTTP/1.1 101 Ok\r\nUpgrade: websocket\r\n\r\n"), ST_RPC_GIVEN_UP);
	assert_heard(CALL("/ws GET", "101") "?? the connection changed to another protocol\n");
}

TEST(only_the_end_of_the_answers_closes_a_call)
{
	begin(ST_RPC_NEW_STREAM);
	SEND(GET("/a"));
	st_rpc_shutdown(talk.stream, ST_RPC_SENT, 20, &listener);
	RECEIVE("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort");
	assert_heard("client http /a GET\n");
	st_rpc_shutdown(talk.stream, ST_RPC_RECEIVED, 30, &listener);
	assert_heard("client http /a GET = CLOSED!\n");
}

TEST(cuts_long_names_and_passes_over_long_fields)
{
	static struct st_buf request;
	st_buf_printf(&request, "GET /%0900d HTTP/1.1\r\nCookie: %050000d\r\n\r\n", 0, 0);
	begin(ST_RPC_NEW_STREAM);
	transfer(ST_RPC_SENT, st_buf_view(&request), 0);
	RECEIVE(EMPTY("200"));
	assert_true(talk.call.cut);
	assert_int_equal(talk.call.interface.size, ST_RPC_MAX_NAME);
	assert_int_equal(talk.outcome.status, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_every_kind_of_body),
		cmocka_unit_test(pairs_pipelined_calls_in_order),
		cmocka_unit_test(a_gap_in_a_body_costs_nothing),
		cmocka_unit_test(recovers_after_a_gap_in_a_header),
		cmocka_unit_test(gives_up_on_pipelining_after_joining),
		cmocka_unit_test(stops_at_a_tunnel),
		cmocka_unit_test(only_the_end_of_the_answers_closes_a_call),
		cmocka_unit_test(cuts_long_names_and_passes_over_long_fields),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
