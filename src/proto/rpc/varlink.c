// Varlink: JSON objects that each end in a NUL, answered in order. Only the top level of an object
// is read, as it streams past, so parameters of any size take no memory.
#include "proto/rpc/internal.h"

enum {
	MAX_NAME_SIZE = 255
};

enum key {
	OTHER,
	METHOD,
	ERROR_NAME,
	ONEWAY,
	MORE,
	UPGRADE,
	CONTINUES,
	KEY_COUNT
};

static const struct st_str keys[KEY_COUNT] = {
	[METHOD] = ST_STR_INIT("method"),   [ERROR_NAME] = ST_STR_INIT("error"),
	[ONEWAY] = ST_STR_INIT("oneway"),   [MORE] = ST_STR_INIT("more"),
	[UPGRADE] = ST_STR_INIT("upgrade"), [CONTINUES] = ST_STR_INIT("continues"),
};

// What comes next.
enum place {
	OBJECT,
	KEY,
	COLON,
	VALUE,
	REST_OF_VALUE,
	TERMINATOR
};

struct scanner {
	enum place place;
	enum key key;
	unsigned present; // a bit for each key with a name or `true` as its value
	uint64_t depth;	  // within a value
	bool in_string, escaped;
	size_t key_size, name_size;
};

struct side {
	struct scanner scanner;
	char key[16], name[MAX_NAME_SIZE];
};

static bool has(unsigned present, enum key key)
{
	return present >> key & 1;
}

static bool is_name(struct st_str name)
{
	for (size_t i = 0; i < name.size; i++) {
		char byte = name.data[i];
		bool letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
		if (!letter && (byte < '0' || byte > '9') && byte != '.' && byte != '-' &&
		    byte != '_')
			return false;
	}
	return name.size > 0;
}

static bool start_call(struct st_rpc_stream *stream, struct st_str name, unsigned present)
{
	struct st_str method = st_str_after_last(name, '.');
	if (!method.size || method.size + 1 >= name.size || !st_rpc_check_role(stream, true))
		return false;
	struct st_rpc_call call = {
		.protocol = st_rpc_varlink.name,
		.interface = { name.data, name.size - method.size - 1 },
		.method = method,
		.one_way = has(present, ONEWAY),
	};
	struct st_rpc_pending *pending = st_rpc_start_next(stream, &call);
	if (pending)
		pending->detail = present;
	return true;
}

static void end_call(struct st_rpc_stream *stream, struct st_str error, unsigned present)
{
	struct st_rpc_pending *pending = stream->calls.oldest;
	if (has(present, CONTINUES) && !has(present, ERROR_NAME)) {
		if (!pending)
			stream->flows[!stream->piece->direction].unanswered = true;
		else if (!has(pending->detail, MORE))
			st_rpc_give_up(stream, "replies belong to a call that was not seen");
	} else if (pending && has(present, ERROR_NAME)) {
		st_rpc_end(stream, pending, (struct st_rpc_outcome){ error, .failed = true });
	} else if (pending) {
		bool upgrade = has(pending->detail, UPGRADE);
		st_rpc_end(stream, pending, ST_RPC_SUCCESS);
		if (upgrade)
			st_rpc_give_up(stream, "the connection changed to another protocol");
	}
}

static bool finish_message(struct st_rpc_stream *stream, struct side *side)
{
	unsigned present = side->scanner.present;
	struct st_str name = { side->name, side->scanner.name_size };
	side->scanner = (struct scanner){ 0 };
	if ((has(present, METHOD) || has(present, ERROR_NAME)) &&
	    (name.size > MAX_NAME_SIZE || !is_name(name)))
		return false;
	if (has(present, METHOD))
		return start_call(stream, name, present);
	if (!st_rpc_check_role(stream, false))
		return false;
	end_call(stream, name, present);
	return true;
}

// `size` counts what did not fit as well.
static void keep(char *text, size_t capacity, size_t *size, struct st_str more)
{
	if (*size + more.size <= capacity)
		st_copy(text + *size, more.data, more.size);
	*size += more.size;
}

static bool in_name(const struct scanner *scanner)
{
	return !scanner->depth && (scanner->key == METHOD || scanner->key == ERROR_NAME);
}

static bool scan_string(struct side *side, struct st_str *bytes)
{
	struct scanner *scanner = &side->scanner;
	size_t size = 0;
	bool escaped = scanner->escaped;
	for (; size < bytes->size && bytes->data[size] && (escaped || bytes->data[size] != '"');
	     size++)
		escaped = !escaped && bytes->data[size] == '\\';
	scanner->escaped = escaped;
	struct st_str text = st_rpc_take(bytes, size);
	if (scanner->place == COLON)
		keep(side->key, sizeof side->key, &scanner->key_size, text);
	else if (in_name(scanner))
		keep(side->name, sizeof side->name, &scanner->name_size, text);
	scanner->in_string = bytes->size == 0;
	return scanner->in_string || st_rpc_take(bytes, 1).data[0] == '"';
}

static enum key find_key(const struct side *side)
{
	for (enum key key = METHOD; key < KEY_COUNT; key++)
		if (st_str_equal(keys[key], (struct st_str){ side->key, side->scanner.key_size }))
			return key;
	return OTHER;
}

static bool scan_value(struct scanner *scanner, char byte)
{
	if (scanner->place == VALUE && byte == (in_name(scanner) ? '"' : 't'))
		scanner->present |= 1U << scanner->key;
	scanner->place = REST_OF_VALUE;
	if (byte == '"')
		scanner->in_string = true;
	else if (byte == '{' || byte == '[')
		scanner->depth++;
	else if (scanner->depth)
		scanner->depth -= byte == '}' || byte == ']';
	else if (byte == ',' || byte == '}')
		scanner->place = byte == ',' ? KEY : TERMINATOR;
	return byte != '\0';
}

static bool scan_byte(struct side *side, char byte)
{
	struct scanner *scanner = &side->scanner;
	if (byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r')
		return true;
	switch (scanner->place) {
	case OBJECT:
		scanner->place = KEY;
		return byte == '{';
	case KEY:
		scanner->key_size = 0;
		scanner->in_string = byte == '"';
		scanner->place = scanner->in_string ? COLON : TERMINATOR;
		return scanner->in_string || byte == '}';
	case COLON:
		scanner->key = find_key(side);
		scanner->place = VALUE;
		return byte == ':';
	case TERMINATOR:
		return false;
	default:
		return scan_value(scanner, byte);
	}
}

static bool step(struct st_rpc_stream *stream, struct st_str *bytes)
{
	struct side *side = (struct side *)stream->state + stream->piece->direction;
	bool valid = true;
	while (valid && bytes->size) {
		if (side->scanner.in_string) {
			valid = scan_string(side, bytes);
			continue;
		}
		char byte = st_rpc_take(bytes, 1).data[0];
		if (byte == '\0' && side->scanner.place == TERMINATOR)
			return finish_message(stream, side);
		valid = scan_byte(side, byte);
	}
	return valid;
}

static void reset(struct st_rpc_stream *stream, enum st_rpc_direction direction)
{
	((struct side *)stream->state)[direction].scanner = (struct scanner){ 0 };
}

const struct st_rpc_parser st_rpc_varlink = {
	.name = "varlink",
	.kind = ST_SNIFF_VARLINK,
	.state_size = 2 * sizeof(struct side),
	.in_order = true,
	.step = step,
	.reset = reset,
};
