// Traced bytes as text that is safe to show.
#pragma once

#include "base/buf.h"

#define ST_NOT_UTF8 UINT32_MAX

// Takes one code point from non-empty `text`, or one byte and gives ST_NOT_UTF8.
uint32_t st_utf8_take(struct st_str *text);
void st_utf8_add(struct st_buf *out, uint32_t code_point);

// Unpaired surrogates keep their three-byte form, which is not valid UTF-8 and so is not lost.
void st_text_from_utf16(struct st_buf *out, struct st_str little_endian);

// For a terminal: control characters, direction overrides and stray bytes become \n, \x1b, \u202e.
void st_text_escape(struct st_buf *out, struct st_str text);

// A quoted JSON string. Stray bytes become U+FFFD, and then the result is false.
bool st_text_json(struct st_buf *out, struct st_str text);

// ASCII letters only: for keywords and option values.
bool st_text_is(struct st_str text, const char *word);
