// wtrace's line: TIME PNAME (PID.TID) EVENT 'PATH' DETAILS -> RESULT
#include "sink/sink.h"

#include "base/text.h"
#include "event/render.h"

#define DIM "\033[2m"
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define BLUE "\033[34m"
#define MAGENTA "\033[35m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

static const char *const outcome_colours[] = {
	[ST_OUTCOME_FINE] = GREEN,
	[ST_OUTCOME_ROUTINE] = YELLOW,
	[ST_OUTCOME_NOT_FOUND] = RED,
	[ST_OUTCOME_FAILED] = BOLD RED,
};

static inline void paint(struct st_sink *sink, const char *colour)
{
	if (sink->colour)
		st_buf_str(&sink->out, st_str_of(colour));
}

static const char *name_colour(const struct st_schema *schema)
{
	if (schema->role == ST_ROLE_LOST)
		return BOLD RED;
	if (schema->handler == ST_HANDLER_PROCESS)
		return BOLD MAGENTA;
	return schema->handler & (ST_HANDLER_FILE | ST_HANDLER_IMAGE) ? BLUE : CYAN;
}

static void add_origin(struct st_sink *sink, const struct st_event *event)
{
	struct st_buf *out = &sink->out;
	if (sink->host.size) {
		st_text_escape(out, sink->host);
		st_buf_char(out, ' ');
	}
	if (event->pid == ST_NO_ID)
		return;
	st_text_escape(out, event->process_name);
	paint(sink, DIM);
	ST_BUF_LITERAL(out, " (");
	st_buf_unsigned(out, event->pid);
	if (event->tid != ST_NO_ID) {
		st_buf_char(out, '.');
		st_buf_unsigned(out, event->tid);
	}
	ST_BUF_LITERAL(out, ") ");
	paint(sink, PLAIN);
}

static void add_details(struct st_buf *out, struct st_view *view)
{
	size_t before = out->size;
	st_buf_char(out, ' ');
	st_render_details(out, view);
	if (out->size == before + 1)
		out->size = before;
}

// "    at FUNCTION+0xOFFSET (FILE:LINE) in MODULE+0xOFFSET", with what is known of it.
static void add_frame(struct st_buf *out, const struct st_event_frame *frame)
{
	ST_BUF_LITERAL(out, "    at ");
	st_text_escape(out, frame->function);
	if (frame->function.size && !frame->inlined) {
		st_buf_char(out, '+');
		st_buf_hex(out, frame->offset);
	} else if (frame->function.size == 0) {
		st_buf_hex(out, frame->address);
	}
	if (frame->file.size) {
		ST_BUF_LITERAL(out, " (");
		st_text_escape(out, frame->file);
		st_buf_char(out, ':');
		st_buf_unsigned(out, frame->line);
		st_buf_char(out, ')');
	}
	if (frame->inlined) {
		ST_BUF_LITERAL(out, " inlined");
	} else if (frame->module.size) {
		ST_BUF_LITERAL(out, " in ");
		st_text_escape(out, st_str_after_last(frame->module, '/'));
	}
	if (frame->module.size && !frame->function.size) {
		st_buf_char(out, '+');
		st_buf_hex(out, frame->module_offset);
	}
	st_buf_char(out, '\n');
}

static void add_stack(struct st_sink *sink, const struct st_event *event)
{
	paint(sink, DIM);
	for (size_t i = 0; i < event->frame_count; i++)
		add_frame(&sink->out, &event->frames[i]);
	if (event->stack_cut)
		ST_BUF_LITERAL(&sink->out, "    ... (the rest could not be unwound)\n");
	paint(sink, PLAIN);
}

static void add_event(struct st_sink *sink, struct st_view *view)
{
	const struct st_event *event = view->event;
	struct st_buf *out = &sink->out;
	paint(sink, DIM);
	st_timestamp_of_day(out, &sink->timestamp, event->time);
	paint(sink, PLAIN);
	st_buf_char(out, ' ');
	add_origin(sink, event);
	paint(sink, name_colour(event->schema));
	st_text_escape(out, event->schema->name);
	paint(sink, PLAIN);
	if (event->path.size) {
		ST_BUF_LITERAL(out, " '");
		st_text_escape(out, event->path);
		st_buf_char(out, '\'');
	}
	add_details(out, view);
	if (event->result.size) {
		ST_BUF_LITERAL(out, " -> ");
		paint(sink, outcome_colours[event->outcome]);
		st_text_escape(out, event->result);
		paint(sink, PLAIN);
	}
	st_buf_char(out, '\n');
	if (event->frame_count)
		add_stack(sink, event);
}

const struct st_format st_text_format = { "text", { ".txt" }, .add_event = add_event };
