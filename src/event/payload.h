// The one payload decoder. It runs only when a filter or a sink asks, and once for all of them.
#pragma once

#include "base/buf.h"
#include "event/event.h"

// Empty structs and strings take no bytes, so a small payload could otherwise claim any number.
#define ST_MAX_VALUES(payload_size) (4096 + 4 * (payload_size))
#define ST_MAX_NESTING 32

enum st_value_kind {
	ST_VALUE_UNSIGNED,
	ST_VALUE_SIGNED,
	ST_VALUE_REAL,
	ST_VALUE_BYTES, // the field's type says what they encode
	ST_VALUE_ARRAY,
	ST_VALUE_STRUCT,
};

// Values lie in one array, each container followed by all that it contains.
struct st_value {
	const struct st_field *field;
	uint32_t kind; // enum st_value_kind
	uint32_t span; // this value and its contents
	union {
		uint64_t number; // sign-extended if signed
		double real;
		struct st_str bytes;
	};
};

// Visits the members of a struct or the elements of an array.
// NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared
#define ST_EACH_VALUE(child, parent)                                                         \
	for (const struct st_value *child = (parent) + 1; child < (parent) + (parent)->span; \
	     child += child->span)
// NOLINTEND(bugprone-macro-parentheses)

// An event with its decoded payload. One view serves event after event, so that decoding stops
// allocating. A zeroed one is ready for st_view_set.
struct st_view {
	const struct st_event *event;
	const struct st_value *root; // NULL until decoded
	const char *undecoded;	     // after decoding: why it failed, or NULL
	struct st_buf values;
	struct st_buf scratch; // for text that a value has to be converted to
};

static inline void st_view_set(struct st_view *view, const struct st_event *event)
{
	view->event = event;
	view->root = NULL;
}

const struct st_value *st_view_decode(struct st_view *view);

// The payload as one struct, which is empty if it could not be decoded.
static inline const struct st_value *st_view_fields(struct st_view *view)
{
	return view->root ? view->root : st_view_decode(view);
}

// The top-level field that has the role, or NULL.
const struct st_value *st_view_find(struct st_view *view, enum st_field_role role);
// The same as a number, or `otherwise`.
uint64_t st_view_number(struct st_view *view, enum st_field_role role, uint64_t otherwise);
void st_view_free(struct st_view *view);
