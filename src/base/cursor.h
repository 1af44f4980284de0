// Bounds-checked reading of untrusted bytes. A read past the end gives zeros and sets `failed`,
// which stays set, so a parser reads freely and checks once.
#pragma once

#include "base/str.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian hosts are supported");

struct st_cursor {
	struct st_str rest;
	bool failed;
};

static inline struct st_str st_cursor_take(struct st_cursor *cursor, uint64_t size)
{
	if (size > cursor->rest.size) {
		cursor->failed = true;
		cursor->rest.size = 0;
		return ST_STR("");
	}
	struct st_str taken = { cursor->rest.data, (size_t)size };
	cursor->rest = st_str_from(cursor->rest, taken.size);
	return taken;
}

// A little-endian number of at most 8 bytes.
static inline uint64_t st_cursor_le(struct st_cursor *cursor, size_t size)
{
	uint64_t value = 0;
	if (size && cursor->rest.size >= 8) {
		memcpy(&value, st_cursor_take(cursor, size).data, 8);
		return value & UINT64_MAX >> (64 - 8 * size);
	}
	struct st_str bytes = st_cursor_take(cursor, size);
	for (size_t i = 0; i < bytes.size; i++)
		value |= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
	return value;
}

// A big-endian number of 1 to 8 bytes.
static inline uint64_t st_cursor_be(struct st_cursor *cursor, size_t size)
{
	return __builtin_bswap64(st_cursor_le(cursor, size)) >> (64 - 8 * size);
}
