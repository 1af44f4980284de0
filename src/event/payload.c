#include "event/payload.h"

#include "base/cursor.h"

struct decoder {
	struct st_cursor in;
	struct st_view *view;
	unsigned depth;
};

static bool fail(struct decoder *decoder, const char *why)
{
	decoder->view->undecoded = why;
	return false;
}

static size_t value_count(const struct decoder *decoder)
{
	return decoder->view->values.size / sizeof(struct st_value);
}

// Containers are held by index, because the array moves as it grows.
static struct st_value *value_at(const struct decoder *decoder, size_t index)
{
	return (struct st_value *)(void *)decoder->view->values.data + index;
}

static inline struct st_value *add_value(struct decoder *decoder, const struct st_field *field,
					 enum st_value_kind kind)
{
	struct st_buf *values = &decoder->view->values;
	struct st_value *value = (void *)st_buf_reserve(values, sizeof *value);
	if (!value || value_count(decoder) >= ST_MAX_VALUES(decoder->view->event->payload.size)) {
		fail(decoder, value ? "too many values" : "out of memory");
		return NULL;
	}
	values->size += sizeof *value;
	value->field = field;
	value->kind = kind;
	value->span = 1;
	return value;
}

static void close_container(struct decoder *decoder, size_t index)
{
	value_at(decoder, index)->span = (uint32_t)(value_count(decoder) - index);
}

// The value of a member that the unfinished struct at `owner` already has.
static bool earlier_number(struct decoder *decoder, size_t owner, uint16_t member, uint64_t *number)
{
	const struct st_field *siblings = owner ? value_at(decoder, owner)->field->members
						: decoder->view->event->schema->fields;
	for (size_t i = owner + 1; i < value_count(decoder); i += value_at(decoder, i)->span) {
		const struct st_value *value = value_at(decoder, i);
		if (value->span == 0) // still open, so we are inside it
			break;
		if (value->field - siblings == member && value->kind <= ST_VALUE_SIGNED) {
			*number = value->number;
			return true;
		}
	}
	return fail(decoder, "a length refers to no earlier number");
}

static inline bool read_extent(struct decoder *decoder, struct st_extent extent, size_t owner,
			       uint64_t *number)
{
	if (extent.kind == ST_EXTENT_PREFIXED)
		*number = st_cursor_le(&decoder->in, ST_MIN(extent.value, 8));
	else if (extent.kind == ST_EXTENT_FIXED)
		*number = extent.value;
	else
		return earlier_number(decoder, extent.kind == ST_EXTENT_OUTER ? 0 : owner,
				      extent.value, number);
	return true;
}

// How many bytes of `text` precede its first NUL character.
static size_t size_before_nul(struct st_str text, size_t unit)
{
	if (unit == 1)
		return st_str_split(&text, '\0').size;
	size_t size = 0;
	while (size + 2 <= text.size && (text.data[size] || text.data[size + 1]))
		size += 2;
	return size;
}

static bool read_string(struct decoder *decoder, const struct st_field *field, size_t owner,
			struct st_str *bytes)
{
	struct st_cursor *in = &decoder->in;
	size_t unit = field->type == ST_TYPE_TEXT16 ? 2 : 1;
	uint64_t length;
	if (field->length.kind == ST_EXTENT_NATURAL) {
		// Writers often leave the terminator off a string that ends the payload.
		in->failed |= in->rest.size == 0;
		*bytes = st_cursor_take(in, size_before_nul(in->rest, unit));
		st_cursor_take(in, ST_MIN(unit, in->rest.size));
	} else if (field->length.kind == ST_EXTENT_REST) {
		*bytes = st_cursor_take(in, in->rest.size);
	} else if (read_extent(decoder, field->length, owner, &length)) {
		length = ST_MIN(length, UINT32_MAX);
		*bytes = st_cursor_take(in, field->length.in_bytes ? length : length * unit);
		if (field->length.kind == ST_EXTENT_FIXED && field->type != ST_TYPE_BYTES)
			bytes->size = size_before_nul(*bytes, unit);
	} else {
		return false;
	}
	return true;
}

static inline void read_number(struct decoder *decoder, struct st_value *value)
{
	enum st_type type = value->field->type;
	size_t size = type == ST_TYPE_POINTER && decoder->view->event->narrow_pointers
			      ? 4
			      : st_type_sizes[type];
	value->number = st_cursor_le(&decoder->in, size);
	if (type >= ST_TYPE_I8 && type <= ST_TYPE_I64) {
		size_t unused = (64 - 8 * size) % 64;
		value->kind = ST_VALUE_SIGNED;
		value->number = (uint64_t)((int64_t)(value->number << unused) >> unused);
	} else if (type == ST_TYPE_F32) {
		float narrow;
		memcpy(&narrow, &value->number, sizeof narrow);
		value->kind = ST_VALUE_REAL;
		value->real = narrow;
	} else if (type == ST_TYPE_F64) {
		value->kind = ST_VALUE_REAL;
	}
}

static bool decode_struct(struct decoder *decoder, const struct st_field *field);

static inline bool decode_element(struct decoder *decoder, const struct st_field *field,
				  size_t owner)
{
	if (field->type == ST_TYPE_STRUCT)
		return decode_struct(decoder, field);
	struct st_value *value = add_value(decoder, field, ST_VALUE_BYTES);
	if (!value)
		return false;
	if (field->type < ST_TYPE_GUID) {
		value->kind = ST_VALUE_UNSIGNED;
		read_number(decoder, value);
	} else if (field->type == ST_TYPE_GUID) {
		value->bytes = st_cursor_take(&decoder->in, st_type_sizes[ST_TYPE_GUID]);
	} else if (!read_string(decoder, field, owner, &value->bytes)) {
		return false;
	}
	return !decoder->in.failed || fail(decoder, "the payload is shorter than its schema");
}

static bool decode_array(struct decoder *decoder, const struct st_field *field, size_t owner)
{
	bool to_the_end = field->count.kind == ST_EXTENT_REST;
	uint64_t count = UINT64_MAX;
	if (!to_the_end && !read_extent(decoder, field->count, owner, &count))
		return false;
	size_t index = value_count(decoder);
	struct st_value *array = add_value(decoder, field, ST_VALUE_ARRAY);
	if (!array)
		return false;
	array->span = 0;
	for (; count && (!to_the_end || decoder->in.rest.size); count--)
		if (!decode_element(decoder, field, owner))
			return false;
	close_container(decoder, index);
	return !decoder->in.failed || fail(decoder, "the payload is shorter than its schema");
}

static inline bool decode_field(struct decoder *decoder, const struct st_field *field, size_t owner)
{
	return field->count.kind == ST_EXTENT_NATURAL ? decode_element(decoder, field, owner)
						      : decode_array(decoder, field, owner);
}

static bool decode_struct(struct decoder *decoder, const struct st_field *field)
{
	size_t index = value_count(decoder);
	struct st_value *value = add_value(decoder, field, ST_VALUE_STRUCT);
	if (!value)
		return false;
	if (++decoder->depth > ST_MAX_NESTING)
		return fail(decoder, "structs are nested too deeply");
	value->span = 0;
	for (size_t i = 0; i < field->member_count; i++)
		if (!decode_field(decoder, &field->members[i], index))
			return false;
	decoder->depth--;
	close_container(decoder, index);
	return true;
}

static bool decode_top_level(struct decoder *decoder, const struct st_schema *schema)
{
	if (!schema->sparse) {
		for (size_t i = 0; i < schema->field_count; i++)
			if (!decode_field(decoder, &schema->fields[i], 0))
				return false;
		return true;
	}
	for (uint64_t present = st_cursor_le(&decoder->in, 8); present; present &= present - 1) {
		unsigned index = (unsigned)__builtin_ctzll(present);
		if (index >= schema->field_count)
			return fail(decoder, "the payload has a field that its schema lacks");
		if (!decode_field(decoder, &schema->fields[index], 0))
			return false;
	}
	return !decoder->in.failed || fail(decoder, "the payload is shorter than its schema");
}

const struct st_value *st_view_decode(struct st_view *view)
{
	static const struct st_value nothing = { .kind = ST_VALUE_STRUCT, .span = 1 };
	struct decoder decoder = { .in.rest = view->event->payload, .view = view };
	view->values.size = 0;
	view->undecoded = NULL;
	view->root = &nothing;
	if (add_value(&decoder, NULL, ST_VALUE_STRUCT) &&
	    decode_top_level(&decoder, view->event->schema)) {
		close_container(&decoder, 0);
		view->root = value_at(&decoder, 0);
	}
	return view->root;
}

const struct st_value *st_view_find(struct st_view *view, enum st_field_role role)
{
	const struct st_value *fields = st_view_fields(view);
	ST_EACH_VALUE(value, fields)
		if (value->field->role == role)
			return value;
	return NULL;
}

uint64_t st_view_number(struct st_view *view, enum st_field_role role, uint64_t otherwise)
{
	const struct st_value *value = st_view_find(view, role);
	return value && value->kind <= ST_VALUE_SIGNED ? value->number : otherwise;
}

void st_view_free(struct st_view *view)
{
	st_buf_free(&view->values);
	st_buf_free(&view->scratch);
}
