// A file's DWARF: which function, inlined where, and which line an address belongs to.
#pragma once

#include "base/map.h"
#include "symbols/elf_file.h"
#include "symbols/ranges.h"

#include <elfutils/libdw.h>

#define ST_MAX_INLINED 64

// A zeroed one knows nothing.
struct st_debug_info {
	Dwarf *dwarf;
	Dwarf_CFI *frames; // .debug_frame
	// The file in which dwz put what this one shares with others.
	struct st_str shared_link, shared_build_id;
	bool indexed, out_of_memory;
	struct st_ranges units;
	struct st_map functions; // from a unit's offset to its struct st_ranges
};

// The strings may be NULL.
struct st_source_place {
	const char *function, *file;
	const char *folder; // where the compiler ran
	uint32_t line;
};

struct st_source_places {
	struct st_source_place at[ST_MAX_INLINED]; // innermost first
	size_t count;
	uint64_t function_start; // of the outermost, if that has a name
};

// Reads all that will be needed from `elf`, unless that is more than `*budget`, which it reduces.
bool st_debug_info_open(struct st_debug_info *info, Elf *elf, size_t *budget);
void st_debug_info_find(struct st_debug_info *info, uint64_t address,
			struct st_source_places *places);
void st_debug_info_close(struct st_debug_info *info);
