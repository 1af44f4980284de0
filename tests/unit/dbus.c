#include "conversation.h"

enum {
	CALL = 1,
	RETURN,
	ERROR,
	SIGNAL
};

struct message {
	uint8_t type, flags;
	bool big_endian;
	uint32_t serial, reply_serial, body_size;
	const char *interface, *member, *error, *destination, *sender;
};

static struct st_buf out;

static void add_number(const struct message *message, uint32_t value)
{
	add_big_endian(&out, message->big_endian ? value : __builtin_bswap32(value), 4);
}

static void pad(void)
{
	while (out.size % 8)
		st_buf_char(&out, 0);
}

static void add_field(const struct message *message, const char *head, const char *text)
{
	if (!text)
		return;
	pad();
	st_buf_add(&out, head, 4);
	add_number(message, (uint32_t)strlen(text));
	st_buf_add(&out, text, strlen(text) + 1);
}

// Without the body.
static struct st_str encode(struct message message)
{
	char start[] = { message.big_endian ? 'B' : 'l', (char)message.type, (char)message.flags,
			 1 };
	st_buf_set(&out, ST_BYTES(start));
	add_number(&message, message.body_size);
	add_number(&message, message.serial ? message.serial : 99);
	add_number(&message, 0);
	if (message.reply_serial) {
		st_buf_add(&out, "\5\1u", 4);
		add_number(&message, message.reply_serial);
	}
	add_field(&message, "\1\1o", message.member ? "/o" : NULL);
	add_field(&message, "\2\1s", message.interface);
	add_field(&message, "\3\1s", message.member);
	add_field(&message, "\4\1s", message.error);
	add_field(&message, "\6\1s", message.destination);
	add_field(&message, "\7\1s", message.sender);
	pad();
	st_buf_add(&out, "\10\1g\0\2ay", 8);
	size_t size = out.size;
	out.size = 12;
	add_number(&message, (uint32_t)size - 16);
	out.size = size;
	return st_buf_view(&out);
}

static enum st_rpc_verdict pass(enum st_rpc_direction direction, struct message message)
{
	encode(message);
	st_buf_printf(&out, "%.*d", (int)message.body_size, 0);
	return transfer(direction, st_buf_view(&out), 0);
}

#define OUT(...) pass(ST_RPC_SENT, (struct message){ .type = __VA_ARGS__ })
#define IN(...) pass(ST_RPC_RECEIVED, (struct message){ .type = __VA_ARGS__ })

TEST(pairs_calls_both_ways_by_sender_and_serial)
{
	static const char truth[] =
		"client dbus a.b Hello /o a.bus\nserver dbus One /o\nserver dbus Two /o\n"
		"client dbus Tell /o one-way\nserver dbus Two /o = a.Two!\n"
		"client dbus a.b Hello /o a.bus = SUCCESS\nserver dbus One /o = a.One!\n";
	begin(ST_RPC_NEW_STREAM);
	SEND("\0");
	SEND("AUTH EXTERNAL 30\r\n");
	RECEIVE("OK 0123456789abcdef\r\n");
	SEND("BEGIN\r\n");
	OUT(CALL, .serial = 1, .interface = "a.b", .member = "Hello", .destination = "a.bus");
	IN(SIGNAL, .interface = "a.b", .member = "Changed", .body_size = 21);
	IN(CALL, .serial = 1, .member = "One", .sender = ":1.1", .big_endian = true,
	   .body_size = 3);
	IN(CALL, .serial = 1, .member = "Two", .sender = ":1.2");
	OUT(CALL, .serial = 2, .flags = 1, .member = "Tell");
	OUT(ERROR, .reply_serial = 1, .error = "a.Two", .destination = ":1.2");
	IN(RETURN, .reply_serial = 1, .destination = ":1.7", .body_size = 9);
	OUT(ERROR, .reply_serial = 1, .error = "a.One", .destination = ":1.1");
	assert_any_split_gives(truth);
	assert_gaps_invent_nothing(truth, 0);
}

TEST(a_gap_in_a_body_costs_nothing)
{
	begin(ST_RPC_JOINED_STREAM);
	struct message call = { CALL, .serial = 7, .member = "Big", .body_size = 1 << 20 };
	transfer(ST_RPC_SENT, encode(call), call.body_size - 1);
	SEND("x");
	IN(RETURN, .reply_serial = 7);
	assert_heard("client dbus Big /o\nclient dbus Big /o = SUCCESS\n");
	assert_int_equal(talk.call.id, 7);
}

TEST(drops_the_oldest_of_too_many_calls)
{
	begin(ST_RPC_NEW_STREAM);
	for (uint32_t serial = 1; serial <= ST_RPC_MAX_PENDING + 1; serial++) {
		talk.log.size = 0;
		feed(ST_RPC_SENT, encode((struct message){ CALL, .serial = serial, .member = "M" }),
		     0);
	}
	assert_heard(
		"? too many calls await an answer\nclient dbus M /o = UNKNOWN\nclient dbus M /o\n");
	assert_int_equal(talk.call.id, 1);
	hang_up();
}

TEST(leaves_a_monitor_alone)
{
	begin(ST_RPC_NEW_STREAM);
	OUT(CALL, .serial = 2, .member = "BecomeMonitor", .destination = "org.freedesktop.DBus");
	assert_int_equal(IN(RETURN, .reply_serial = 2), ST_RPC_GIVEN_UP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_calls_both_ways_by_sender_and_serial),
		cmocka_unit_test(a_gap_in_a_body_costs_nothing),
		cmocka_unit_test(drops_the_oldest_of_too_many_calls),
		cmocka_unit_test(leaves_a_monitor_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
