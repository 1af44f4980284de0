#include "base/text.h"

#include "base/cursor.h"

#include <strings.h>

uint32_t st_utf8_take(struct st_str *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text->data;
	size_t available = text->size;
	*text = st_str_from(*text, 1);
	if (bytes[0] < 0x80)
		return bytes[0];

	size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > available)
		return ST_NOT_UTF8;
	uint32_t code = bytes[0] & 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return ST_NOT_UTF8;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return ST_NOT_UTF8;
	*text = st_str_from(*text, size - 1);
	return code;
}

void st_utf8_add(struct st_buf *out, uint32_t code_point)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
	st_buf_char(out, (char)(lead[more] | code_point >> 6 * more));
	while (more--)
		st_buf_char(out, (char)(0x80 | (code_point >> 6 * more & 0x3f)));
}

void st_text_from_utf16(struct st_buf *out, struct st_str little_endian)
{
	struct st_cursor units = { .rest = little_endian };
	while (units.rest.size >= 2) {
		uint32_t code = (uint32_t)st_cursor_le(&units, 2);
		if ((code & 0xfc00) == 0xd800) {
			struct st_cursor ahead = units;
			uint32_t low = (uint32_t)st_cursor_le(&ahead, 2);
			if ((low & 0xfc00) == 0xdc00) {
				code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
				units = ahead;
			}
		}
		st_utf8_add(out, code);
	}
}

// Whether a terminal would act on the character, or let it reorder or break the line.
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

typedef int8_t block __attribute__((vector_size(16)));

static inline bool block_is_plain(block bytes, bool json)
{
	// As signed bytes, everything outside ASCII is below a space too.
	block special = (bytes < ' ') | (bytes == 0x7f);
	if (json)
		special |= (bytes == '"') | (bytes == '\\');
	uint64_t halves[2];
	memcpy(halves, &special, sizeof halves);
	return !(halves[0] | halves[1]);
}

// Whether `text` is printable ASCII that needs no escape, as nearly all traced text is.
static inline bool is_plain(struct st_str text, bool json)
{
	block bytes;
	if (text.size < 4)
		return false;
	if (text.size < sizeof bytes) {
		// Four overlapping words cover any length from 4 to 15.
		size_t last = text.size - 4, step = text.size / 8 * 4;
		uint32_t words[4];
		memcpy(&words[0], text.data, 4);
		memcpy(&words[1], text.data + step, 4);
		memcpy(&words[2], text.data + last - step, 4);
		memcpy(&words[3], text.data + last, 4);
		memcpy(&bytes, words, sizeof bytes);
		return block_is_plain(bytes, json);
	}
	for (size_t at = 0; at + sizeof bytes < text.size; at += sizeof bytes) {
		memcpy(&bytes, text.data + at, sizeof bytes);
		if (!block_is_plain(bytes, json))
			return false;
	}
	memcpy(&bytes, text.data + text.size - sizeof bytes, sizeof bytes);
	return block_is_plain(bytes, json);
}

static void escape_control(struct st_buf *out, uint32_t code, bool json)
{
	static const char letters[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
	if (code < sizeof letters && letters[code])
		st_buf_printf(out, "\\%c", letters[code]);
	else
		st_buf_printf(out, json || code >= 0x80 ? "\\u%04x" : "\\x%02x", code);
}

static bool escape_each(struct st_buf *out, struct st_str text, bool json)
{
	bool valid = true;
	while (text.size) {
		const char *start = text.data;
		uint32_t code = st_utf8_take(&text);
		valid &= code != ST_NOT_UTF8;
		if (code == ST_NOT_UTF8 && json) {
			ST_BUF_LITERAL(out, "\xef\xbf\xbd");
		} else if (code == ST_NOT_UTF8) {
			st_buf_printf(out, "\\x%02x", (uint8_t)*start);
		} else if (is_control(code)) {
			escape_control(out, code, json);
		} else {
			if (json && (code == '"' || code == '\\'))
				st_buf_char(out, '\\');
			st_buf_add(out, start, (size_t)(text.data - start));
		}
	}
	return valid;
}

void st_text_escape(struct st_buf *out, struct st_str text)
{
	if (is_plain(text, false))
		st_buf_str(out, text);
	else
		escape_each(out, text, false);
}

bool st_text_json(struct st_buf *out, struct st_str text)
{
	bool valid = true;
	st_buf_char(out, '"');
	if (is_plain(text, true))
		st_buf_str(out, text);
	else
		valid = escape_each(out, text, true);
	st_buf_char(out, '"');
	return valid;
}

bool st_text_is(struct st_str text, const char *word)
{
	return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}
