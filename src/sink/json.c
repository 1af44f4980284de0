// JSON Lines: one object an event.
#include "sink/sink.h"

#include "base/text.h"
#include "event/render.h"

// What a value's strings are written as. Where one is not UTF-8, the value is written a second
// time as KEY_hex, with the same shape.
enum encoding {
	AS_TEXT,
	AS_HEX
};

static void add_hex_string(struct st_buf *out, struct st_str bytes)
{
	st_buf_char(out, '"');
	st_buf_hex_bytes(out, bytes);
	st_buf_char(out, '"');
}

static void add_hex_key(struct st_buf *out, struct st_str key)
{
	st_buf_char(out, ',');
	st_text_json(out, key);
	out->size -= !out->failed; // reopens the string
	ST_BUF_LITERAL(out, "_hex\":");
}

#define ADD_TEXT(out, key, text) add_text(out, ST_STR(",\"" key "\":"), ST_STR(key), text)
static inline void add_text(struct st_buf *out, struct st_str lead, struct st_str key,
			    struct st_str text)
{
	if (text.size == 0)
		return;
	st_buf_str(out, lead);
	if (!st_text_json(out, text)) {
		add_hex_key(out, key);
		add_hex_string(out, text);
	}
}

#define ADD_NUMBER(out, key, number) add_number(out, ST_STR(",\"" key "\":"), number)
static inline void add_number(struct st_buf *out, struct st_str lead, uint64_t number)
{
	st_buf_str(out, lead);
	st_buf_unsigned(out, number);
}

static void add_struct(struct st_buf *out, struct st_view *view, const struct st_value *value);
static bool add_array(struct st_buf *out, struct st_view *view, const struct st_value *array,
		      enum encoding encoding);

// Returns whether the value was written without loss.
static inline bool add_value(struct st_buf *out, struct st_view *view, const struct st_value *value,
			     enum encoding encoding)
{
	struct st_str text;
	if (st_render_is_decimal(value))
		st_render_decimal(out, value);
	else if (value->kind == ST_VALUE_STRUCT)
		add_struct(out, view, value);
	else if (value->kind == ST_VALUE_ARRAY)
		return add_array(out, view, value, encoding);
	else if (st_render_scalar(view, value, &text) == ST_RENDERED_LITERAL)
		st_buf_str(out, text);
	else if (encoding == AS_HEX)
		add_hex_string(out, text);
	else
		return st_text_json(out, text);
	return true;
}

static bool add_array(struct st_buf *out, struct st_view *view, const struct st_value *array,
		      enum encoding encoding)
{
	bool whole = true;
	st_buf_char(out, '[');
	ST_EACH_VALUE(element, array) {
		if (element != array + 1)
			st_buf_char(out, ',');
		whole &= add_value(out, view, element, encoding);
	}
	st_buf_char(out, ']');
	return whole;
}

static void add_struct(struct st_buf *out, struct st_view *view, const struct st_value *value)
{
	st_buf_char(out, '{');
	ST_EACH_VALUE(member, value) {
		if (member != value + 1)
			st_buf_char(out, ',');
		st_text_json(out, member->field->name);
		st_buf_char(out, ':');
		if (!add_value(out, view, member, AS_TEXT)) {
			add_hex_key(out, member->field->name);
			add_value(out, view, member, AS_HEX);
		}
	}
	st_buf_char(out, '}');
}

static void add_payload(struct st_buf *out, struct st_view *view)
{
	const struct st_value *fields = st_view_fields(view);
	if (view->undecoded) {
		ADD_TEXT(out, "undecoded", st_str_of(view->undecoded));
		ST_BUF_LITERAL(out, ",\"payload\":");
		add_hex_string(out, view->event->payload);
	} else if (fields->span > 1) {
		ST_BUF_LITERAL(out, ",\"fields\":");
		add_struct(out, view, fields);
	}
}

#define ADD_ADDRESS(out, key, address) add_address(out, ST_STR(",\"" key "\":\""), address)
static void add_address(struct st_buf *out, struct st_str lead, uint64_t address)
{
	st_buf_str(out, lead);
	st_buf_hex(out, address);
	st_buf_char(out, '"');
}

// Every member is written with a comma before it, and the first comma becomes the brace.
static void add_frame(struct st_buf *out, const struct st_event_frame *frame)
{
	size_t start = out->size;
	ADD_TEXT(out, "function", frame->function);
	if (frame->function.size && !frame->inlined)
		ADD_ADDRESS(out, "offset", frame->offset);
	ADD_TEXT(out, "file", frame->file);
	if (frame->line)
		ADD_NUMBER(out, "line", frame->line);
	ADD_TEXT(out, "module", frame->module);
	if (frame->module.size && !frame->kernel)
		ADD_ADDRESS(out, "module_offset", frame->module_offset);
	if (frame->inlined)
		ST_BUF_LITERAL(out, ",\"inlined\":true");
	if (frame->kernel)
		ST_BUF_LITERAL(out, ",\"kernel\":true");
	else
		ADD_ADDRESS(out, "address", frame->address);
	if (!out->failed)
		out->data[start] = '{';
	st_buf_char(out, '}');
}

static void add_stack(struct st_buf *out, const struct st_event *event)
{
	for (size_t i = 0; i < event->frame_count; i++) {
		st_buf_str(out, i ? ST_STR(",") : ST_STR(",\"stack\":["));
		add_frame(out, &event->frames[i]);
	}
	st_buf_str(out, event->stack_cut ? ST_STR("],\"stack_cut\":true") : ST_STR("]"));
}

static void add_event(struct st_sink *sink, struct st_view *view)
{
	const struct st_event *event = view->event;
	struct st_buf *out = &sink->out;
	ST_BUF_LITERAL(out, "{\"time\":\"");
	st_timestamp_utc(out, &sink->timestamp, event->time);
	st_buf_char(out, '"');
	ADD_TEXT(out, "host", sink->host);
	if (event->pid != ST_NO_ID)
		ADD_NUMBER(out, "pid", event->pid);
	if (event->tid != ST_NO_ID)
		ADD_NUMBER(out, "tid", event->tid);
	ADD_TEXT(out, "pname", event->process_name);
	ADD_TEXT(out, "name", event->schema->name);
	ADD_NUMBER(out, "level", event->level);
	ADD_TEXT(out, "path", event->path);
	ADD_TEXT(out, "result", event->result);
	if (event->duration != ST_NO_DURATION)
		ADD_NUMBER(out, "duration_ns", (uint64_t)event->duration);
	ADD_TEXT(out, "provider", event->schema->provider);
	add_payload(out, view);
	if (event->frame_count)
		add_stack(out, event);
	ST_BUF_LITERAL(out, "}\n");
}

const struct st_format st_json_format = {
	"json", { ".json", ".jsonl" }, .exclusive = true, .add_event = add_event
};
