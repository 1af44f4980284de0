// The calls that threads are still in when a trace ends, which is how a hang shows.
#pragma once

#include "source/linux/backend.h"
#include "source/linux/decode/tasks.h"

struct st_waiting {
	const struct st_calls *calls;
	struct st_backend *backend;
	uint64_t trace_start;
	struct st_map groups; // threads that wait for the same thing, by its description
	struct st_buf line, scratch;
};

// Looks at every thread of a process. This must come before the back end lets go of it.
void st_waiting_add(struct st_waiting *waiting, uint32_t pid);
// A line for each group, longest wait first, escaped. Frees the groups.
void st_waiting_finish(struct st_waiting *waiting, const struct st_tasks *tasks,
		       struct st_buf *lines);
