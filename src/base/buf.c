#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const char hex_digits[] = "0123456789abcdef";

#define TEN(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
static const char digit_pairs[] =
	TEN("0") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6") TEN("7") TEN("8") TEN("9");

bool st_buf_grow(struct st_buf *buf, size_t extra)
{
	size_t capacity = ST_MAX(buf->size + extra + 1, ST_MAX(buf->capacity * 2, 32));
	char *data = extra < SIZE_MAX / 4 ? realloc(buf->data, capacity) : NULL;
	if (!data) {
		buf->failed = true;
		return false;
	}
	buf->data = data;
	buf->capacity = capacity;
	return true;
}

void st_buf_free(struct st_buf *buf)
{
	free(buf->data);
	*buf = (struct st_buf){ 0 };
}

const char *st_buf_c_str(struct st_buf *buf)
{
	char *end = st_buf_reserve(buf, 0);
	if (!end)
		return "";
	*end = '\0';
	return buf->data;
}

static void add_digits(struct st_buf *buf, uint64_t value, size_t width)
{
	char *start = st_buf_reserve(buf, width);
	if (!start)
		return;
	buf->size += width;
	for (; width >= 2; width -= 2, value /= 100)
		memcpy(start + width - 2, digit_pairs + value % 100 * 2, 2);
	if (width)
		*start = (char)('0' + value % 10);
}

void st_buf_digits(struct st_buf *buf, uint32_t value, size_t width)
{
	add_digits(buf, value, width);
}

void st_buf_unsigned(struct st_buf *buf, uint64_t value)
{
	size_t width = 1;
	for (uint64_t limit = 10; width < 20 && value >= limit; limit *= 10)
		width++;
	add_digits(buf, value, width);
}

void st_buf_signed(struct st_buf *buf, int64_t value)
{
	if (value < 0)
		st_buf_char(buf, '-');
	st_buf_unsigned(buf, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void st_buf_hex(struct st_buf *buf, uint64_t value)
{
	ST_BUF_LITERAL(buf, "0x");
	for (int shift = (63 - __builtin_clzll(value | 1)) / 4 * 4; shift >= 0; shift -= 4)
		st_buf_char(buf, hex_digits[value >> shift & 15]);
}

void st_buf_hex_bytes(struct st_buf *buf, struct st_str bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		uint8_t byte = (uint8_t)bytes.data[i];
		char pair[] = { hex_digits[byte >> 4], hex_digits[byte & 15] };
		st_buf_add(buf, pair, sizeof pair);
	}
}

void st_buf_printf(struct st_buf *buf, const char *format, ...)
{
	va_list arguments, again;
	va_start(arguments, format);
	va_copy(again, arguments);
	int size = vsnprintf(NULL, 0, format, arguments);
	char *end = size > 0 ? st_buf_reserve(buf, (size_t)size) : NULL;
	if (end)
		buf->size += (size_t)vsnprintf(end, (size_t)size + 1, format, again);
	va_end(again);
	va_end(arguments);
}
