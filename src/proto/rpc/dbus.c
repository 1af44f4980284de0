// D-Bus: lines of authentication, then messages that are paired by serial number.
#include "proto/rpc/internal.h"

enum {
	FIXED_SIZE = 16,
	MAX_FIELDS_SIZE = 16 << 10,
	MAX_BODY_SIZE = 128 << 20,
	MAX_GREETING_SIZE = 16 << 10,
	MAX_NAME_SIZE = 255,
	NO_REPLY_EXPECTED = 1,
};

enum {
	METHOD_CALL = 1,
	METHOD_RETURN,
	ERROR_RETURN
};

enum {
	PATH = 1,
	INTERFACE,
	MEMBER,
	ERROR_NAME,
	REPLY_SERIAL,
	DESTINATION,
	SENDER,
	FIELD_COUNT
};

static const uint8_t field_types[FIELD_COUNT] = {
	[PATH] = 'o',	      [INTERFACE] = 's',   [MEMBER] = 's', [ERROR_NAME] = 's',
	[REPLY_SERIAL] = 'u', [DESTINATION] = 's', [SENDER] = 's',
};

// The size of each basic type, or of its length. It is also the alignment.
static const uint8_t type_sizes[128] = {
	['y'] = 1, ['g'] = 1, ['n'] = 2, ['q'] = 2, ['b'] = 4, ['i'] = 4, ['u'] = 4,
	['h'] = 4, ['s'] = 4, ['o'] = 4, ['x'] = 8, ['t'] = 8, ['d'] = 8,
};

struct side {
	size_t greeting_size;
	bool in_line, authenticated;
};

struct message {
	struct st_cursor cursor;
	const char *start;
	bool big_endian;
	uint8_t type, flags;
	uint32_t body_size, serial, fields_size, reply_serial;
	struct st_str names[FIELD_COUNT];
};

static uint32_t take_number(struct message *message, size_t size)
{
	return (uint32_t)(message->big_endian ? st_cursor_be(&message->cursor, size)
					      : st_cursor_le(&message->cursor, size));
}

static void align(struct message *message, size_t size)
{
	size_t offset = (size_t)(message->cursor.rest.data - message->start);
	st_cursor_take(&message->cursor, -offset & (size - 1));
}

static bool read_fixed(struct message *message, struct st_str bytes)
{
	message->cursor = (struct st_cursor){ st_str_from(bytes, 4) };
	message->big_endian = bytes.data[0] == 'B';
	message->type = (uint8_t)bytes.data[1];
	message->flags = (uint8_t)bytes.data[2];
	message->body_size = take_number(message, 4);
	message->serial = take_number(message, 4);
	message->fields_size = take_number(message, 4);
	return (message->big_endian || bytes.data[0] == 'l') && message->type &&
	       bytes.data[3] == 1 && message->serial && message->body_size <= MAX_BODY_SIZE &&
	       message->fields_size <= MAX_FIELDS_SIZE;
}

// A field is a code and a variant. Unknown codes are passed over if their type is a basic one.
static bool read_field(struct message *message)
{
	align(message, 8);
	uint32_t head = (uint32_t)st_cursor_le(&message->cursor, 4);
	uint8_t code = (uint8_t)head, type = head >> 16 & 0x7f;
	size_t size = type_sizes[type];
	if ((head & 0xff80ff00) != 0x100 || !size ||
	    (code < FIELD_COUNT && field_types[code] != type))
		return false;
	align(message, size);
	uint32_t number = take_number(message, size);
	if (code == REPLY_SERIAL)
		message->reply_serial = number;
	if (type != 's' && type != 'o' && type != 'g')
		return !message->cursor.failed;
	struct st_str text = st_cursor_take(&message->cursor, number);
	if (code < FIELD_COUNT)
		message->names[code] = text;
	return st_cursor_le(&message->cursor, 1) == 0 && !message->cursor.failed &&
	       (type != 's' || code >= FIELD_COUNT || text.size <= MAX_NAME_SIZE);
}

static bool read_fields(struct message *message, struct st_str header)
{
	message->start = header.data;
	message->cursor = (struct st_cursor){ { header.data + FIXED_SIZE, message->fields_size } };
	while (message->cursor.rest.size)
		if (!read_field(message))
			return false;
	if (message->type == METHOD_CALL)
		return st_str_starts(message->names[PATH], ST_STR("/")) &&
		       message->names[MEMBER].size;
	if (message->type == ERROR_RETURN && !message->names[ERROR_NAME].size)
		return false;
	return message->type > ERROR_RETURN || message->reply_serial;
}

// Each sender on a bus counts for itself, so a serial means nothing without the sender's name.
static void start_call(struct st_rpc_stream *stream, const struct message *message)
{
	struct st_rpc_call call = {
		.protocol = st_rpc_dbus.name,
		.interface = message->names[INTERFACE],
		.method = message->names[MEMBER],
		.object = message->names[PATH],
		.destination = message->names[DESTINATION],
		.id = message->serial,
		.one_way = message->flags & NO_REPLY_EXPECTED,
	};
	struct st_str sender = message->names[SENDER];
	struct st_rpc_pending *stale = st_rpc_find(stream, st_rpc_sending(stream), call.id, sender);
	if (stale)
		st_rpc_end(stream, stale, ST_RPC_UNKNOWN);
	st_rpc_start(stream, &call, sender);
}

static void end_call(struct st_rpc_stream *stream, const struct message *message)
{
	struct st_rpc_pending *pending =
		st_rpc_find_answered(stream, message->reply_serial, message->names[DESTINATION]);
	if (!pending)
		return;
	if (message->type == ERROR_RETURN) {
		st_rpc_end(stream, pending,
			   (struct st_rpc_outcome){ message->names[ERROR_NAME], .failed = true });
		return;
	}
	bool monitor = st_str_equal(pending->call.method, ST_STR("BecomeMonitor")) &&
		       st_str_equal(pending->call.destination, ST_STR("org.freedesktop.DBus"));
	st_rpc_end(stream, pending, ST_RPC_SUCCESS);
	if (monitor)
		st_rpc_give_up(stream, "a monitor receives the calls of others");
}

static bool read_message(struct st_rpc_stream *stream, struct side *side, struct st_str *bytes)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	struct message message = { 0 };
	struct st_str header;
	if (!st_rpc_peek(flow, bytes, FIXED_SIZE, &header))
		return true;
	if (!read_fixed(&message, header))
		return false;
	if (!st_rpc_peek(flow, bytes, FIXED_SIZE + message.fields_size, &header))
		return true;
	if (!read_fields(&message, header))
		return false;
	stream->confirmed = side->authenticated = true;
	if (message.type == METHOD_CALL)
		start_call(stream, &message);
	else if (message.type <= ERROR_RETURN)
		end_call(stream, &message);
	st_rpc_drop(flow, bytes, header);
	flow->skip = (-message.fields_size & 7) + message.body_size;
	return true;
}

static bool skip_line(struct side *side, struct st_str *bytes)
{
	const char *end = memchr(bytes->data, '\n', bytes->size);
	size_t size = end ? (size_t)(end - bytes->data) + 1 : bytes->size;
	side->greeting_size += st_rpc_take(bytes, size).size;
	side->in_line = !end;
	return side->greeting_size <= MAX_GREETING_SIZE;
}

static bool step(struct st_rpc_stream *stream, struct st_str *bytes)
{
	struct side *side = (struct side *)stream->state + stream->piece->direction;
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	struct st_str start;
	if (side->authenticated)
		return read_message(stream, side, bytes);
	if (side->in_line)
		return skip_line(side, bytes);
	if (!st_rpc_peek(flow, bytes, 2, &start))
		return true;
	// A command has a capital letter where a message has its type, even after the opening NUL.
	if (start.data[1] < 'A' || start.data[1] > 'Z')
		return read_message(stream, side, bytes);
	st_rpc_drop(flow, bytes, start);
	side->in_line = true;
	return true;
}

static void reset(struct st_rpc_stream *stream, enum st_rpc_direction direction)
{
	((struct side *)stream->state)[direction].in_line = false;
}

const struct st_rpc_parser st_rpc_dbus = {
	.name = "dbus",
	.kind = ST_SNIFF_DBUS,
	.state_size = 2 * sizeof(struct side),
	.step = step,
	.reset = reset,
};
