// Names for generated code, from the /tmp/perf-PID.map files that runtimes write as they go.
#pragma once

#include "symbols/perf_map.h"

// A zeroed one is ready.
struct st_jit_symbols {
	struct st_map processes;
};

// The process's map, with at least what had been written by `time` (nanoseconds since 1970), unless
// that is very much at once. The file is not looked at again for times before the last look, so
// a batch of events costs one. It must belong to `uid` or to root. NULL without memory.
const struct st_perf_map *st_jit_symbols_map(struct st_jit_symbols *symbols, uint32_t pid,
					     uint32_t uid, int64_t time);
// For when the process has ended or run another program. Frees its map.
void st_jit_symbols_forget(struct st_jit_symbols *symbols, uint32_t pid);
void st_jit_symbols_free(struct st_jit_symbols *symbols);
