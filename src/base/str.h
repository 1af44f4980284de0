// A borrowed run of bytes, and the few helpers that every file wants.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define ST_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ST_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ST_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ST_PRINTF(string, first) __attribute__((format(printf, string, first)))
// For what runs several times for each event, where a call would cost more than the work.
#define ST_INLINE static inline __attribute__((always_inline))
#define ST_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

// Not NUL-terminated, and not necessarily UTF-8. `data` may be NULL when `size` is 0.
struct st_str {
	const char *data;
	size_t size;
};

// The first is for static initialisers, the second for expressions.
#define ST_STR_INIT(literal)                    \
	{                                       \
		"" literal, sizeof(literal) - 1 \
	}
#define ST_STR(literal) ((struct st_str)ST_STR_INIT(literal))
// The bytes of a variable, for use as a key or a payload.
#define ST_BYTES(variable) ((struct st_str){ (const char *)&(variable), sizeof(variable) })

static inline struct st_str st_str_of(const char *text)
{
	return (struct st_str){ text, text ? strlen(text) : 0 };
}

static inline struct st_str st_str_from(struct st_str text, size_t start)
{
	return start ? (struct st_str){ text.data + start, text.size - start } : text;
}

static inline bool st_str_starts(struct st_str text, struct st_str prefix)
{
	return text.size >= prefix.size &&
	       (prefix.size == 0 || memcmp(text.data, prefix.data, prefix.size) == 0);
}

static inline bool st_str_equal(struct st_str a, struct st_str b)
{
	return a.size == b.size && st_str_starts(a, b);
}

static inline int st_str_order(struct st_str a, struct st_str b)
{
	size_t common = ST_MIN(a.size, b.size);
	int order = common ? memcmp(a.data, b.data, common) : 0;
	return order ? order : ST_ORDER(a.size, b.size);
}

// What follows the last `separator`, or all of `text` if it has none.
static inline struct st_str st_str_after_last(struct st_str text, char separator)
{
	size_t start = text.size;
	while (start > 0 && text.data[start - 1] != separator)
		start--;
	return st_str_from(text, start);
}

// Takes from `rest` what precedes the first `separator`, or everything if there is none.
static inline struct st_str st_str_split(struct st_str *rest, char separator)
{
	// No object is that large, but the compiler has to be told.
	const char *end =
		rest->size ? memchr(rest->data, separator, ST_MIN(rest->size, PTRDIFF_MAX)) : NULL;
	struct st_str piece = { rest->data, end ? (size_t)(end - rest->data) : rest->size };
	*rest = st_str_from(*rest, piece.size + (end != NULL));
	return piece;
}

static inline struct st_str st_str_trim(struct st_str text)
{
	while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
		text = st_str_from(text, 1);
	while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
		text.size--;
	return text;
}
