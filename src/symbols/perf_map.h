// The text in which a JIT compiler names the code that it makes: "START SIZE name" a line.
#pragma once

#include "base/buf.h"
#include "base/map.h"

// A zeroed one is empty.
struct st_perf_map {
	struct st_map blocks;	      // from a block of addresses to the newest entry in it
	struct st_perf_entry *newest; // of all
	uint64_t count;
	size_t bytes;
	uint32_t levels;    // a bit for each size of block in use
	struct st_buf line; // the start of one whose end has not come
};

struct st_jit_frame {
	struct st_str function; // lasts as long as the map
	uint64_t offset;	// from the function's start
};

// Takes the next piece of the text, which may be split anywhere.
void st_perf_map_add(struct st_perf_map *map, struct st_str text);
// Starts on a new text. Names that were handed out stay valid.
void st_perf_map_restart(struct st_perf_map *map);
// The latest entry that covers the address, since compilers reuse their memory.
bool st_perf_map_find(const struct st_perf_map *map, uint64_t address, bool is_return,
		      struct st_jit_frame *frame);
void st_perf_map_free(struct st_perf_map *map);
