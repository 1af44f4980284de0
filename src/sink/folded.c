// Input for flame graphs: each distinct stack, outermost first, with how many events had it.
#include "sink/sink.h"

#include "base/map.h"
#include "base/text.h"

#include <stdlib.h>

struct folded {
	struct st_map counts; // by line
	struct st_buf line;
};

// A semicolon would split the frame in two.
static void add_name(struct st_buf *line, struct st_str name)
{
	size_t start = line->size;
	st_text_escape(line, name);
	for (size_t i = start; i < line->size; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

static void add_frame(struct st_buf *line, const struct st_event_frame *frame)
{
	if (frame->function.size) {
		add_name(line, frame->function);
	} else {
		st_buf_char(line, '[');
		add_name(line, frame->module.size ? st_str_after_last(frame->module, '/')
						  : ST_STR("unknown"));
		st_buf_char(line, ']');
	}
	// The marks by which flamegraph.pl picks a colour.
	st_buf_str(line, frame->kernel	  ? ST_STR("_[k];")
			 : frame->inlined ? ST_STR("_[i];")
					  : ST_STR(";"));
}

static void add_event(struct st_sink *sink, struct st_view *view)
{
	const struct st_event *event = view->event;
	if (event->frame_count == 0)
		return;
	struct folded *folded = sink->state = sink->state ? sink->state : calloc(1, sizeof *folded);
	uint64_t *count = NULL;
	if (folded) {
		folded->line.size = 0;
		add_name(&folded->line, event->process_name);
		st_buf_str(&folded->line, event->stack_cut ? ST_STR(";[cut];") : ST_STR(";"));
		for (size_t i = event->frame_count; i--;)
			add_frame(&folded->line, &event->frames[i]);
		add_name(&folded->line, event->schema->name);
		count = st_map_obtain(&folded->counts, st_buf_view(&folded->line), sizeof *count);
	}
	if (count)
		++*count;
	sink->out.failed |= !count;
}

static int by_line(const void *first, const void *second)
{
	return st_str_order(st_map_key(*(void *const *)first), st_map_key(*(void *const *)second));
}

static void finish(struct st_sink *sink)
{
	struct folded *folded = sink->state;
	if (!folded)
		return;
	uint64_t **counts = (uint64_t **)st_map_sorted(&folded->counts, by_line, SIZE_MAX);
	sink->out.failed |= !counts;
	for (uint64_t **count = counts; count && *count; count++) {
		st_buf_str(&sink->out, st_map_key(*count));
		st_buf_char(&sink->out, ' ');
		st_buf_unsigned(&sink->out, **count);
		st_buf_char(&sink->out, '\n');
	}
	free(counts);
	st_map_free(&folded->counts, NULL);
	st_buf_free(&folded->line);
	free(folded);
}

const struct st_format st_folded_format = {
	"folded",
	{ ".folded" },
	.exclusive = true,
	.needs_stacks = true,
	.add_event = add_event,
	.finish = finish,
};
