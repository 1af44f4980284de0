#include "conversation.h"

#include <nghttp2/nghttp2.h>

#define FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define GET(path) FIELDS(":method", "GET", ":path", path)
#define GRPC(path) \
	FIELDS(":method", "POST", ":path", path, "content-type", "application/grpc+proto")
#define STATUS(code) FIELDS(":status", code)
#define CALL(names, result) "client " names "\nclient " names " = " result "\n"

enum {
	END = NGHTTP2_FLAG_END_STREAM,
	WHOLE = NGHTTP2_FLAG_END_HEADERS
};

static nghttp2_hd_deflater *deflaters[2];
static struct st_buf out, payload;

// Never NULL, even if the buffer could not grow.
static struct st_str view(struct st_buf *buf)
{
	return (struct st_str){ st_buf_c_str(buf), buf->size };
}

static void frame(enum st_rpc_direction direction, uint8_t type, uint8_t flags, uint32_t id,
		  struct st_str bytes)
{
	out.size = 0;
	add_big_endian(&out, (uint32_t)bytes.size << 8 | type, 4);
	add_big_endian(&out, flags, 1);
	add_big_endian(&out, id, 4);
	st_buf_str(&out, bytes);
	transfer(direction, view(&out), 0);
}

static struct st_str block(enum st_rpc_direction direction, const char *const *texts)
{
	static uint8_t bytes[1024];
	nghttp2_nv fields[8];
	size_t count = 0;
	for (; *texts; texts += 2)
		fields[count++] = (nghttp2_nv){ (uint8_t *)texts[0], (uint8_t *)texts[1],
						strlen(texts[0]), strlen(texts[1]) };
	ssize_t size =
		nghttp2_hd_deflate_hd(deflaters[direction], bytes, sizeof bytes, fields, count);
	return (struct st_str){ (char *)bytes, (size_t)size };
}

static void request(uint32_t id, const char *const *fields)
{
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, id, block(ST_RPC_SENT, fields));
}

static void respond(uint32_t id, uint8_t flags, const char *const *fields)
{
	frame(ST_RPC_RECEIVED, NGHTTP2_HEADERS, flags | WHOLE, id, block(ST_RPC_RECEIVED, fields));
}

static void greet(void)
{
	for (size_t i = 0; i < ST_COUNT(deflaters); i++) {
		if (deflaters[i])
			nghttp2_hd_deflate_del(deflaters[i]);
		assert_int_equal(nghttp2_hd_deflate_new(&deflaters[i], 1 << 16), 0);
	}
	frame(ST_RPC_RECEIVED, NGHTTP2_SETTINGS, 0, 0, ST_STR("\0\1\0\1\0\0"));
	SEND(NGHTTP2_CLIENT_MAGIC);
	frame(ST_RPC_SENT, NGHTTP2_SETTINGS, 0, 0, ST_STR(""));
}

TEST(gives_grpc_statuses)
{
	static const char truth[] =
		"client grpc p.S A\nclient grpc p.S B\nclient grpc p.S B = NOT_FOUND!\n"
		"client grpc p.S A = SUCCESS\n" CALL("grpc p.S C", "CANCELLED!")
			CALL("grpc p.S D", "UNIMPLEMENTED!") CALL("grpc p.S E", "UNAVAILABLE!");
	begin(ST_RPC_NEW_STREAM);
	greet();
	request(1, GRPC("/p.S/A"));
	request(3, GRPC("/p.S/B"));
	frame(ST_RPC_SENT, NGHTTP2_DATA, END, 1, ST_STR("\0\0\0\0\1x"));
	respond(1, 0, STATUS("200"));
	respond(3, END, FIELDS(":status", "200", "grpc-status", "5"));
	assert_int_equal(talk.outcome.status, 5);
	respond(1, END, FIELDS("grpc-status", "0"));
	request(5, GRPC("/p.S/C"));
	frame(ST_RPC_SENT, NGHTTP2_RST_STREAM, 0, 5, ST_STR("\0\0\0\x08"));
	request(7, GRPC("/p.S/D"));
	respond(7, END, STATUS("404"));
	request(9, GRPC("/p.S/E"));
	frame(ST_RPC_RECEIVED, NGHTTP2_GOAWAY, 0, 0, ST_STR("\0\0\0\7\0\0\0\0bye"));
	assert_any_split_gives(truth);
}

// nghttp2 never indexes :path, which gRPC's own encoders do.
#define INDEXED_CALL(name)                      \
	"\x83\x44\x06/p.S/" name "\x0f\x10\x10" \
	"application/grpc"

TEST(gaps_never_bring_up_a_wrong_table_entry)
{
	static const char truth[] = CALL("grpc p.S A", "ABORTED!") CALL("grpc p.S B", "DATA_LOSS!")
		CALL("grpc p.S A", "ABORTED!") CALL("grpc p.S C", "SUCCESS")
			CALL("grpc p.S B", "DATA_LOSS!");
	static const struct st_str requests[] = {
		ST_STR_INIT(INDEXED_CALL("A")),
		ST_STR_INIT(INDEXED_CALL("B")),
		ST_STR_INIT("\x83\xbf\x0f\x10\x10"
			    "application/grpc"),
		ST_STR_INIT(INDEXED_CALL("C")),
		ST_STR_INIT("\x83\xbf\x0f\x10\x10"
			    "application/grpc"),
	};
	static const char *const statuses[] = { "10", "15", "10", "0", "15" };
	begin(ST_RPC_NEW_STREAM);
	greet();
	for (uint32_t i = 0; i < ST_COUNT(requests); i++) {
		frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, 2 * i + 1, requests[i]);
		respond(2 * i + 1, 0, STATUS("200"));
		frame(ST_RPC_RECEIVED, NGHTTP2_DATA, 0, 2 * i + 1, ST_STR("\0\0\0\0\5hello"));
		respond(2 * i + 1, END, FIELDS("grpc-status", statuses[i]));
	}
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 0);
}

TEST(reads_what_it_can_after_joining)
{
	begin(ST_RPC_JOINED_STREAM);
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, 11, ST_STR("\x83\xbe\xc5"));
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, 13, ST_STR("\x83\xbe\xc5"));
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, 15, ST_STR("\x82\x44\x02/a\xc6"));
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, WHOLE, 17, ST_STR("\x83\xbe\xc6"));
	assert_heard("? HPACK state was lost, so some calls cannot be named\n"
		     "client http2 /a GET\nclient http2 /a POST\n");
}

TEST(reads_every_form_of_header_block)
{
	begin(ST_RPC_NEW_STREAM);
	greet();
	assert_int_equal(nghttp2_hd_deflate_change_table_size(deflaters[ST_RPC_SENT], 1 << 16), 0);
	struct st_str fields = block(ST_RPC_SENT, GET("/a?secret"));
	st_buf_set(&payload, ST_STR("\2\0\0\0\0\x10"));
	st_buf_add(&payload, fields.data, 6);
	ST_BUF_LITERAL(&payload, "\0\0");
	frame(ST_RPC_SENT, NGHTTP2_HEADERS, NGHTTP2_FLAG_PADDED | NGHTTP2_FLAG_PRIORITY, 1,
	      view(&payload));
	frame(ST_RPC_SENT, NGHTTP2_CONTINUATION, 0, 1, st_str_from(fields, 6));
	frame(ST_RPC_SENT, NGHTTP2_CONTINUATION, WHOLE, 1, ST_STR(""));
	st_buf_set(&payload, ST_STR("\0\0\0\2"));
	st_buf_str(&payload, block(ST_RPC_RECEIVED, GET("/pushed")));
	frame(ST_RPC_RECEIVED, NGHTTP2_PUSH_PROMISE, WHOLE, 1, view(&payload));
	respond(2, END, STATUS("418"));
	respond(1, 0, STATUS("103"));
	respond(1, 0, STATUS("418"));
	frame(ST_RPC_RECEIVED, 0xfa, 0, 0, ST_STR("extension"));
	frame(ST_RPC_RECEIVED, NGHTTP2_DATA, END | NGHTTP2_FLAG_PADDED, 1, ST_STR("\1tea\0"));
	request(3, FIELDS(":method", "CONNECT", ":authority", "h:22"));
	frame(ST_RPC_RECEIVED, NGHTTP2_RST_STREAM, 0, 3, ST_STR("\0\0\0\x0a"));
	assert_any_split_gives(CALL("http2 /a GET", "418!")
				       CALL("http2 h:22 CONNECT", "CONNECT_ERROR!"));
}

TEST(follows_an_upgrade)
{
	begin(ST_RPC_NEW_STREAM);
	SEND("GET /a HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n");
	RECEIVE("HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n");
	greet();
	respond(1, END, STATUS("204"));
	request(3, GET("/b"));
	assert_any_split_gives(CALL("http /a GET", "204") CALL("http2 /b GET", "CLOSED!"));
}

TEST(a_gap_in_data_costs_nothing)
{
	begin(ST_RPC_NEW_STREAM);
	greet();
	request(1, GET("/a"));
	respond(1, 0, STATUS("200"));
	transfer(ST_RPC_RECEIVED, ST_STR("\0\x40\0\0\1\0\0\0\1"), 0x4000);
	assert_heard(CALL("http2 /a GET", "200"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_grpc_statuses),
		cmocka_unit_test(gaps_never_bring_up_a_wrong_table_entry),
		cmocka_unit_test(reads_what_it_can_after_joining),
		cmocka_unit_test(reads_every_form_of_header_block),
		cmocka_unit_test(follows_an_upgrade),
		cmocka_unit_test(a_gap_in_data_costs_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
