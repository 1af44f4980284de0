// A sink writes events in one format to one file.
#pragma once

#include "event/payload.h"
#include "os/file.h"
#include "sink/timestamp.h"

struct st_sink;

struct st_format {
	const char *name;	   // for -o
	const char *extensions[3]; // for -w
	// Whether other output in the same stream would make it unreadable.
	bool exclusive;
	bool needs_stacks;
	// These append to the sink's `out`. The second, if there is one, also frees `state`.
	void (*add_event)(struct st_sink *sink, struct st_view *view);
	void (*finish)(struct st_sink *sink);
};

extern const struct st_format st_text_format, st_json_format, st_folded_format;

struct st_sink {
	const struct st_format *format;
	struct st_file file;
	bool colour;
	struct st_str host; // added to every event, if not empty
	struct st_buf out;
	struct st_timestamp_cache timestamp;
	void *state; // the format's own
	bool failed;
};

// Sets `*format` to NULL for "none".
bool st_format_by_name(const char *name, const struct st_format **format, struct st_error *error);
const struct st_format *st_format_by_extension(const char *path, struct st_error *error);
