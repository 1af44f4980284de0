// The one event model: a fixed header, a schema and payload bytes. An event and all that it
// points to are borrowed, and last only for the call that delivers it.
#pragma once

#include "event/schema.h"

#define ST_NO_ID UINT32_MAX
#define ST_NO_DURATION INT64_C(-1)

enum st_level {
	ST_LEVEL_CRITICAL = 1,
	ST_LEVEL_ERROR,
	ST_LEVEL_WARNING,
	ST_LEVEL_INFO,
	ST_LEVEL_DEBUG,
};

enum st_outcome {
	ST_OUTCOME_FINE,
	ST_OUTCOME_ROUTINE, // an error that programs provoke on purpose, such as EAGAIN
	ST_OUTCOME_NOT_FOUND,
	ST_OUTCOME_FAILED,
};

// What is not known is empty or 0.
struct st_event_frame {
	uint64_t address;
	struct st_str function, file, module;
	uint64_t offset, module_offset; // from the start of the function and of the module
	uint32_t line;
	bool inlined; // into the next frame
	bool kernel;
};

struct st_event {
	const struct st_schema *schema;
	int64_t time;	      // when the operation ended, in nanoseconds since 1970
	int64_t duration;     // in nanoseconds, or ST_NO_DURATION
	uint32_t pid, tid;    // or ST_NO_ID
	uint8_t level;	      // enum st_level
	uint8_t outcome;      // enum st_outcome
	bool narrow_pointers; // the payload's pointers have 32 bits
	// Empty where there is none.
	struct st_str process_name, path, result;
	struct st_str payload;
	const struct st_event_frame *frames; // innermost first
	size_t frame_count;
	bool stack_cut; // its outermost frames are missing
	bool repeats;	// it shows the operation of the event before it in another way
};

// A process that was there before the trace, and so has no start event.
struct st_known_process {
	uint32_t pid, ppid;
	struct st_str name;
	bool in_background; // of no interest unless it or a descendant does something
};

// Where a source delivers. The first two return false to end the trace.
struct st_consumer {
	bool (*event)(struct st_consumer *self, const struct st_event *event);
	// The source has nothing more for now, so whatever is buffered should be shown.
	bool (*idle)(struct st_consumer *self);
	// One line that the user should read, such as a limit that applies to this trace.
	void (*notice)(struct st_consumer *self, const char *line);
	void (*process)(struct st_consumer *self, const struct st_known_process *process);
};
