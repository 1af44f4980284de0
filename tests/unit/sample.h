// A schema with one of everything, and a payload for it.
#pragma once

#include "event/event.h"

// clang-format off
#define FIELD(name, what, ...) { ST_STR_INIT(name), .type = ST_TYPE_##what, __VA_ARGS__ }

static const struct st_name colour_names[] = { { 1, ST_STR_INIT("red") }, { 2, ST_STR_INIT("green") } };
static const struct st_value_map colours = { colour_names, 2, false }, colour_bits = { colour_names, 2, true };

static const struct st_field peer_members[] = {
	FIELD("length", U8),
	FIELD("host", TEXT, .length = { ST_EXTENT_FIELD, .value = 0 }),
	FIELD("ports", U16, .count = { ST_EXTENT_OUTER, .value = 0 }),
};

static const struct st_field sample_fields[] = {
	FIELD("n", U16),
	FIELD("peers", STRUCT, .count = { ST_EXTENT_FIELD, .value = 0 }, .members = peer_members, .member_count = 3),
	FIELD("delta", I16),
	FIELD("at", POINTER),
	FIELD("ratio", F32),
	FIELD("ok", U32, .style = ST_STYLE_BOOLEAN),
	FIELD("Colour", U8, .map = &colours, .count = { ST_EXTENT_FIXED, .value = 2 }),
	FIELD("mix", U8, .map = &colour_bits),
	FIELD("id", GUID),
	FIELD("wide", TEXT16),
	FIELD("counted", TEXT16, .length = { ST_EXTENT_PREFIXED, .in_bytes = true, .value = 2 }),
	FIELD("padded", TEXT, .length = { ST_EXTENT_FIXED, .value = 4 }, .role = ST_FIELD_GIVEN_PATH),
	FIELD("rest", BYTES, .length = { ST_EXTENT_REST }),
};

static const struct st_schema sample_schema = {
	ST_STR_INIT("Sample/Event"), .fields = sample_fields, .field_count = ST_COUNT(sample_fields),
};

static const struct st_event sample_event = {
	.schema = &sample_schema,
	.time = 1798888523123456789,
	.duration = 12000000,
	.pid = 812,
	.tid = 813,
	.level = ST_LEVEL_INFO,
	.narrow_pointers = true,
	.process_name = ST_STR_INIT("\xc3\x89mile"),
	.path = ST_STR_INIT("/etc/Hosts"),
	.result = ST_STR_INIT("SUCCESS"),
	.payload = ST_STR_INIT(
		"\x02\x00"
		"\x01" "a" "\x50\x00\xbb\x01"
		"\x02" "b\xff" "\x01\x00\x02\x00"
		"\xfe\xff"
		"\x00\x10\x00\x80"
		"\xcd\xcc\xcc\x3d"
		"\x01\x00\x00\x00"
		"\x02\x07"
		"\x0b"
		"\x33\x22\x11\x00\x55\x44\x77\x66\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
		"h\0\xe9\0\0\0"
		"\x04\x00" "o\0k\0"
		"ab\0\0"
		"\xde\xad"),
};
// clang-format on
