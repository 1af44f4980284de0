// A growable byte buffer. A zeroed one is empty. Running out of memory sets `failed`, which
// stays set, so a writer appends freely and checks once.
#pragma once

#include "base/str.h"

struct st_buf {
	char *data;
	size_t size, capacity;
	bool failed;
};

bool st_buf_grow(struct st_buf *buf, size_t extra);
void st_buf_free(struct st_buf *buf);

// Room for `extra` more bytes, which the caller fills and adds to `size`; NULL without memory.
ST_INLINE char *st_buf_reserve(struct st_buf *buf, size_t extra)
{
	if (__builtin_expect(buf->capacity - buf->size <= extra, 0) && !st_buf_grow(buf, extra))
		return NULL;
	return buf->data + buf->size;
}

// Most pieces are a few bytes long, where two overlapping moves beat a call to memcpy.
ST_INLINE void st_copy(char *to, const char *from, size_t size)
{
	if (size && !from)
		__builtin_unreachable();
	if (__builtin_constant_p(size) || size > 32) {
		memcpy(to, from, size);
	} else if (size >= 16) {
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

ST_INLINE void st_buf_add(struct st_buf *buf, const void *bytes, size_t size)
{
	char *end = st_buf_reserve(buf, size);
	if (end) {
		buf->size += size;
		st_copy(end, bytes, size);
	}
}

ST_INLINE void st_buf_str(struct st_buf *buf, struct st_str text)
{
	st_buf_add(buf, text.data, text.size);
}

ST_INLINE void st_buf_char(struct st_buf *buf, char byte)
{
	st_buf_add(buf, &byte, 1);
}

#define ST_BUF_LITERAL(buf, literal) st_buf_add(buf, "" literal, sizeof(literal) - 1)

static inline struct st_str st_buf_view(const struct st_buf *buf)
{
	return (struct st_str){ buf->data, buf->size };
}

static inline void st_buf_set(struct st_buf *buf, struct st_str text)
{
	buf->size = 0;
	st_buf_str(buf, text);
}

// The contents with a NUL after them, which `size` does not count.
const char *st_buf_c_str(struct st_buf *buf);

void st_buf_unsigned(struct st_buf *buf, uint64_t value);
void st_buf_signed(struct st_buf *buf, int64_t value);
// Exactly `width` decimal digits, with leading zeros.
void st_buf_digits(struct st_buf *buf, uint32_t value, size_t width);
// "0x" and lower-case digits.
void st_buf_hex(struct st_buf *buf, uint64_t value);
void st_buf_hex_bytes(struct st_buf *buf, struct st_str bytes);
void st_buf_printf(struct st_buf *buf, const char *format, ...) ST_PRINTF(2, 3);
