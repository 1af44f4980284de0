#include "proto/dns.h"

enum {
	HEADER_SIZE = 12,
	MAX_LABEL_SIZE = 63,
	MAX_NAME_SIZE = 255,
	MAX_POINTERS = 127, // one for each label that a name can have
	POINTER = 0xc0,
};

enum {
	NS = 2,
	CNAME = 5,
	PTR = 12,
	MX = 15,
	SRV = 33
};

static const struct {
	uint16_t type;
	const char *name;
} types[] = {
	{ ST_DNS_A, "A" }, { ST_DNS_AAAA, "AAAA" },
	{ NS, "NS" },	   { CNAME, "CNAME" },
	{ 6, "SOA" },	   { PTR, "PTR" },
	{ 13, "HINFO" },   { MX, "MX" },
	{ 16, "TXT" },	   { SRV, "SRV" },
	{ 35, "NAPTR" },   { 39, "DNAME" },
	{ 41, "OPT" },	   { 43, "DS" },
	{ 44, "SSHFP" },   { 46, "RRSIG" },
	{ 47, "NSEC" },	   { 48, "DNSKEY" },
	{ 50, "NSEC3" },   { 52, "TLSA" },
	{ 64, "SVCB" },	   { 65, "HTTPS" },
	{ 251, "IXFR" },   { 252, "AXFR" },
	{ 255, "ANY" },	   { 257, "CAA" },
};

void st_dns_type_name(struct st_buf *out, uint16_t type)
{
	for (size_t i = 0; i < ST_COUNT(types); i++) {
		if (types[i].type == type) {
			st_buf_str(out, st_str_of(types[i].name));
			return;
		}
	}
	ST_BUF_LITERAL(out, "TYPE");
	st_buf_unsigned(out, type);
}

const char *st_dns_rcode_name(uint16_t rcode)
{
	static const char *const names[] = {
		"NOERROR", "FORMERR",	"SERVFAIL",	  "NXDOMAIN",	      "NOTIMP",
		"REFUSED", "YXDOMAIN",	"YXRRSET",	  "NXRRSET",	      "NOTAUTH",
		"NOTZONE", "DSOTYPENI", [16] = "BADVERS", [23] = "BADCOOKIE",
	};
	return rcode < ST_COUNT(names) && names[rcode] ? names[rcode] : "UNASSIGNED";
}

static void add_label(struct st_buf *out, struct st_str label)
{
	for (size_t i = 0; i < label.size; i++) {
		uint8_t byte = (uint8_t)label.data[i];
		bool printable = byte > ' ' && byte < 0x7f;
		if (!printable || byte == '.' || byte == '\\')
			st_buf_char(out, '\\');
		if (printable)
			st_buf_char(out, (char)byte);
		else
			st_buf_digits(out, byte, 3);
	}
}

// Leaves `cursor` after the name's first pointer, or after its end if it has none.
static bool add_name(struct st_buf *out, struct st_str message, struct st_cursor *cursor)
{
	struct st_cursor elsewhere;
	size_t size = 1, pointers = 0;
	for (size_t length; (length = st_cursor_be(cursor, 1));) {
		if (length >= POINTER) {
			size_t offset = (length - POINTER) << 8 | st_cursor_be(cursor, 1);
			if (cursor->failed || offset < HEADER_SIZE || offset >= message.size ||
			    ++pointers > MAX_POINTERS)
				return false;
			elsewhere = (struct st_cursor){ st_str_from(message, offset) };
			cursor = &elsewhere;
			continue;
		}
		if (size > 1)
			st_buf_char(out, '.');
		size += length + 1;
		if (length > MAX_LABEL_SIZE || size > MAX_NAME_SIZE)
			return false;
		add_label(out, st_cursor_take(cursor, length));
	}
	if (size == 1)
		st_buf_char(out, '.');
	return !cursor->failed && !out->failed;
}

static void add_ipv4(struct st_buf *out, struct st_str address)
{
	for (size_t i = 0; i < address.size; i++) {
		if (i)
			st_buf_char(out, '.');
		st_buf_unsigned(out, (uint8_t)address.data[i]);
	}
}

// RFC 5952: the first longest run of two or more zero groups becomes "::".
static void add_ipv6(struct st_buf *out, struct st_str address)
{
	struct st_cursor cursor = { address };
	unsigned groups[8];
	size_t start = 8, end = 8, longest = 1;
	for (size_t i = 0, run = 0; i < 8; i++) {
		groups[i] = (unsigned)st_cursor_be(&cursor, 2);
		run = groups[i] ? 0 : run + 1;
		if (run > longest) {
			longest = run;
			end = i + 1;
			start = end - run;
		}
	}
	if (start == 0 && end == 5 && groups[5] == 0xffff) {
		ST_BUF_LITERAL(out, "::ffff:");
		add_ipv4(out, st_str_from(address, 12));
		return;
	}
	for (size_t i = 0; i < 8; i++) {
		if (i == start)
			ST_BUF_LITERAL(out, "::");
		else if (i < start || i >= end)
			st_buf_printf(out, "%s%x", i && i != end ? ":" : "", groups[i]);
	}
}

static bool add_data(struct st_dns_message *message, struct st_dns_answer *answer,
		     struct st_str data)
{
	struct st_buf *out = &message->answer;
	uint16_t type = answer->type;
	if (type == ST_DNS_A || type == ST_DNS_AAAA) {
		if (data.size != (type == ST_DNS_A ? 4 : 16))
			return false;
		answer->address = data;
		(type == ST_DNS_A ? add_ipv4 : add_ipv6)(out, data);
		return !out->failed;
	}
	if (type != NS && type != CNAME && type != PTR && type != MX && type != SRV)
		return true;
	// Before the name, MX has a preference, and SRV a priority, a weight and a port.
	struct st_cursor cursor = { data };
	for (int numbers = type == SRV ? 3 : type == MX; numbers > 0; numbers--) {
		st_buf_unsigned(out, st_cursor_be(&cursor, 2));
		st_buf_char(out, ' ');
	}
	return add_name(out, message->bytes, &cursor) && !cursor.rest.size;
}

static bool read_answer(struct st_dns_message *message, struct st_dns_answer *answer)
{
	struct st_cursor *cursor = &message->cursor;
	message->answer.size = 0;
	if (!add_name(&message->answer, message->bytes, cursor))
		return false;
	size_t name_size = message->answer.size;
	*answer = (struct st_dns_answer){ .type = (uint16_t)st_cursor_be(cursor, 2) };
	// Multicast DNS uses the top bit as a flag.
	bool internet = (st_cursor_be(cursor, 2) & 0x7fff) == 1;
	answer->ttl = (uint32_t)st_cursor_be(cursor, 4);
	struct st_str data = st_cursor_take(cursor, st_cursor_be(cursor, 2));
	if (cursor->failed || (internet && !add_data(message, answer, data)))
		return false;
	answer->name = (struct st_str){ message->answer.data, name_size };
	answer->text = st_str_from(st_buf_view(&message->answer), name_size);
	return true;
}

bool st_dns_next(struct st_dns_message *message, struct st_dns_answer *answer)
{
	if (!message->answers_left)
		return false;
	message->incomplete = !read_answer(message, answer);
	message->answers_left = message->incomplete ? 0 : message->answers_left - 1;
	return !message->incomplete;
}

// Only the first question is kept: in practice there is never another.
static bool read_questions(struct st_dns_message *message, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct st_buf *name = i ? &message->answer : &message->question;
		name->size = 0;
		if (!add_name(name, message->bytes, &message->cursor))
			return false;
		uint16_t type = (uint16_t)(st_cursor_be(&message->cursor, 4) >> 16);
		if (i == 0) {
			message->type = type;
			message->name = st_buf_view(name);
		}
	}
	return !message->cursor.failed;
}

// RFC 6891: the first byte of the OPT record's TTL is the top of the response code.
static void extend_rcode(struct st_dns_message *message, uint64_t records)
{
	enum {
		OPT = 41
	};
	struct st_cursor cursor = message->cursor;
	for (; records; records--) {
		message->answer.size = 0;
		if (!add_name(&message->answer, message->bytes, &cursor))
			return;
		uint64_t fixed = st_cursor_be(&cursor, 8);
		st_cursor_take(&cursor, st_cursor_be(&cursor, 2));
		if (fixed >> 48 == OPT)
			message->rcode |= (uint16_t)((fixed >> 24 & 0xff) << 4);
	}
}

bool st_dns_parse(struct st_dns_message *message, struct st_str bytes)
{
	*message = (struct st_dns_message){
		.bytes = bytes,
		.cursor = { bytes },
		.question = message->question,
		.answer = message->answer,
	};
	message->id = (uint16_t)st_cursor_be(&message->cursor, 2);
	uint64_t flags = st_cursor_be(&message->cursor, 2);
	message->response = flags >> 15;
	message->opcode = flags >> 11 & 15;
	message->truncated = flags >> 9 & 1;
	message->rcode = flags & 15;
	uint64_t counts = st_cursor_be(&message->cursor, 8);
	if (!read_questions(message, counts >> 48))
		return false;
	message->answers_left = counts >> 32 & UINT16_MAX;
	if (counts & UINT16_MAX)
		extend_rcode(message, message->answers_left + (counts >> 16 & UINT16_MAX) +
					      (counts & UINT16_MAX));
	return true;
}

void st_dns_free(struct st_dns_message *message)
{
	st_buf_free(&message->question);
	st_buf_free(&message->answer);
}
