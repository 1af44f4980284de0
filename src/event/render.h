// Decoded values as text, for the sinks and for filters, so that both see the same words.
#pragma once

#include "event/payload.h"

enum st_rendering {
	ST_RENDERED_LITERAL, // a number, true or false
	ST_RENDERED_WORD,    // a name, an address or the like
	ST_RENDERED_TEXT,    // anything that the traced program chose
};

// Whether the value is an integer that is shown as one, which lets a sink skip st_render_scalar.
static inline bool st_render_is_decimal(const struct st_value *value)
{
	const struct st_field *field = value->field;
	return value->kind <= ST_VALUE_SIGNED && field->style == ST_STYLE_PLAIN && !field->map &&
	       field->type != ST_TYPE_POINTER;
}

static inline void st_render_decimal(struct st_buf *out, const struct st_value *value)
{
	if (value->kind == ST_VALUE_SIGNED)
		st_buf_signed(out, (int64_t)value->number);
	else
		st_buf_unsigned(out, value->number);
}

// A value that is no container, unescaped. `text` lasts until the view's next rendering.
enum st_rendering st_render_scalar(struct st_view *view, const struct st_value *value,
				   struct st_str *text);

// The field with that role as text, or nothing.
struct st_str st_render_role(struct st_view *view, enum st_field_role role);

// "offset: 0, size: 158", escaped for a terminal.
void st_render_details(struct st_buf *out, struct st_view *view);
