#include "event/render.h"

#include "base/cursor.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// The value's bits as stored, without sign extension.
static uint64_t stored_bits(const struct st_value *value)
{
	static const uint64_t masks[] = { UINT8_MAX, UINT16_MAX, UINT32_MAX, UINT64_MAX };
	return value->kind == ST_VALUE_SIGNED
		       ? value->number & masks[value->field->type - ST_TYPE_I8]
		       : value->number;
}

static void render_bits(struct st_buf *out, const struct st_value_map *map, uint64_t bits)
{
	uint64_t unnamed = bits;
	for (const struct st_name *name = map->names; name < map->names + map->count; name++) {
		uint64_t mask = name->mask ? name->mask : name->value;
		if (mask ? (unnamed & mask) != name->value || (bits & mask) != name->value
			 : bits != 0)
			continue;
		if (out->size)
			st_buf_char(out, '|');
		st_buf_str(out, name->name);
		unnamed &= ~mask;
	}
	if (unnamed && out->size)
		st_buf_char(out, '|');
	if (unnamed || !out->size)
		st_buf_hex(out, unnamed);
}

static bool render_mapped(struct st_buf *out, const struct st_value *value)
{
	const struct st_value_map *map = value->field->map;
	uint64_t bits = stored_bits(value);
	if (map->bits) {
		render_bits(out, map, bits);
		return true;
	}
	for (const struct st_name *name = map->names; name < map->names + map->count; name++) {
		if (name->value == bits) {
			st_buf_str(out, name->name);
			return true;
		}
	}
	return false;
}

static enum st_rendering render_integer(struct st_buf *out, const struct st_value *value)
{
	const struct st_field *field = value->field;
	if (field->map && render_mapped(out, value))
		return ST_RENDERED_WORD;
	if (field->style == ST_STYLE_HEX || field->type == ST_TYPE_POINTER) {
		st_buf_hex(out, stored_bits(value));
		return ST_RENDERED_WORD;
	}
	if (field->style == ST_STYLE_OCTAL) {
		st_buf_printf(out, "%#04llo", (unsigned long long)stored_bits(value));
		return ST_RENDERED_WORD;
	}
	if (field->style == ST_STYLE_BOOLEAN)
		st_buf_str(out, value->number ? ST_STR("true") : ST_STR("false"));
	else
		st_render_decimal(out, value);
	return ST_RENDERED_LITERAL;
}

// With the fewest digits that give the same number back.
static enum st_rendering render_real(struct st_buf *out, const struct st_value *value)
{
	bool narrow = value->field->type == ST_TYPE_F32;
	if (!isfinite(value->real)) {
		st_buf_str(out, st_str_of(isnan(value->real) ? "NaN"
					  : value->real < 0  ? "-Infinity"
							     : "Infinity"));
		return ST_RENDERED_WORD;
	}
	for (int digits = narrow ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		out->size = 0;
		st_buf_printf(out, "%.*g", digits, value->real);
		const char *text = st_buf_c_str(out);
		if ((narrow ? (double)strtof(text, NULL) : strtod(text, NULL)) == value->real)
			break;
	}
	return ST_RENDERED_LITERAL;
}

static void render_guid(struct st_buf *out, struct st_str bytes)
{
	struct st_cursor in = { .rest = bytes };
	unsigned first = (unsigned)st_cursor_le(&in, 4), second = (unsigned)st_cursor_le(&in, 2);
	st_buf_printf(out, "%08x-%04x-%04x-", first, second, (unsigned)st_cursor_le(&in, 2));
	st_buf_hex_bytes(out, st_cursor_take(&in, 2));
	st_buf_char(out, '-');
	st_buf_hex_bytes(out, in.rest);
}

static enum st_rendering render_bytes(struct st_buf *out, const struct st_value *value)
{
	if (value->field->type == ST_TYPE_TEXT16) {
		st_text_from_utf16(out, value->bytes);
		return ST_RENDERED_TEXT;
	}
	if (value->field->type == ST_TYPE_GUID)
		render_guid(out, value->bytes);
	else
		st_buf_hex_bytes(out, value->bytes);
	return ST_RENDERED_WORD;
}

enum st_rendering st_render_scalar(struct st_view *view, const struct st_value *value,
				   struct st_str *text)
{
	if (value->field->type == ST_TYPE_TEXT) {
		*text = value->bytes;
		return value->field->style == ST_STYLE_WORD ? ST_RENDERED_WORD : ST_RENDERED_TEXT;
	}
	struct st_buf *out = &view->scratch;
	out->size = 0;
	enum st_rendering rendering = value->kind == ST_VALUE_BYTES  ? render_bytes(out, value)
				      : value->kind == ST_VALUE_REAL ? render_real(out, value)
								     : render_integer(out, value);
	*text = st_buf_view(out);
	return rendering;
}

struct st_str st_render_role(struct st_view *view, enum st_field_role role)
{
	struct st_str text = { 0 };
	const struct st_value *value = st_view_find(view, role);
	if (value && value->kind < ST_VALUE_ARRAY)
		st_render_scalar(view, value, &text);
	return text;
}

// Arguments that are empty or hold a space are quoted, so that their bounds show.
static void add_command_line(struct st_buf *out, struct st_view *view, const struct st_value *array)
{
	st_buf_char(out, '\'');
	ST_EACH_VALUE(argument, array) {
		struct st_str text;
		st_render_scalar(view, argument, &text);
		struct st_str quote =
			!text.size || memchr(text.data, ' ', text.size) ? ST_STR("\"") : ST_STR("");
		if (argument != array + 1)
			st_buf_char(out, ' ');
		st_buf_str(out, quote);
		st_text_escape(out, text);
		st_buf_str(out, quote);
	}
	st_buf_char(out, '\'');
}

static void add_container(struct st_buf *out, struct st_view *view, const struct st_value *value);

static inline void add_value(struct st_buf *out, struct st_view *view, const struct st_value *value)
{
	struct st_str text;
	if (st_render_is_decimal(value)) {
		st_render_decimal(out, value);
	} else if (value->kind >= ST_VALUE_ARRAY) {
		add_container(out, view, value);
	} else if (st_render_scalar(view, value, &text) == ST_RENDERED_TEXT) {
		st_buf_char(out, '\'');
		st_text_escape(out, text);
		st_buf_char(out, '\'');
	} else {
		st_text_escape(out, text);
	}
}

static inline void add_member(struct st_buf *out, struct st_view *view,
			      const struct st_value *value)
{
	st_text_escape(out, value->field->label.size ? value->field->label : value->field->name);
	ST_BUF_LITERAL(out, ": ");
	add_value(out, view, value);
}

static void add_container(struct st_buf *out, struct st_view *view, const struct st_value *value)
{
	bool array = value->kind == ST_VALUE_ARRAY;
	if (array && value->field->style == ST_STYLE_COMMAND_LINE &&
	    value->field->type != ST_TYPE_STRUCT) {
		add_command_line(out, view, value);
		return;
	}
	st_buf_char(out, array ? '[' : '{');
	ST_EACH_VALUE(child, value) {
		if (child != value + 1)
			ST_BUF_LITERAL(out, ", ");
		(array ? add_value : add_member)(out, view, child);
	}
	st_buf_char(out, array ? ']' : '}');
}

void st_render_details(struct st_buf *out, struct st_view *view)
{
	const struct st_schema *schema = view->event->schema;
	const struct st_value *fields = st_view_fields(view);
	size_t start = out->size;
	ST_EACH_VALUE(value, fields) {
		size_t index = (size_t)(value->field - schema->fields);
		if (index < 64 && schema->quiet_fields >> index & 1)
			continue;
		if (out->size != start)
			ST_BUF_LITERAL(out, ", ");
		add_member(out, view, value);
	}
	if (view->undecoded) {
		st_buf_printf(out, "undecoded: '%s', payload: ", view->undecoded);
		st_buf_hex_bytes(out, view->event->payload);
	}
}
