// One program or library. Its parts are read when they are first needed.
#pragma once

#include "symbols/debug_info.h"
#include "symbols/symbols.h"

// What all modules share.
struct st_module_context {
	struct st_buf folders; // of debug files, separated by ':'
	size_t dwarf_budget;   // bytes of DWARF that may still be read
	struct st_map frames, strings;
	size_t inlined_bytes; // held by the frames outside their map
};

struct st_module {
	struct st_module_context *context;
	struct st_str path;
	uint32_t pid; // the last process known to have it
	Elf *elf;
	int fd; // -1 once everything has been read
	uint16_t machine;
	uint64_t origin; // the address that the linker gave to file offset 0
	uint64_t extent;

	bool has_read_file, has_searched;
	Dwarf_CFI *eh_frame;
	struct st_ranges functions;
	struct st_str build_id, debug_link;
	uint32_t debug_crc;
	Elf *debug_elf, *shared_elf;
	struct st_debug_info info, shared_info;
	struct st_debug_info own_info; // set aside when `info` comes from a debug file
};

// Reads the layout from `elf`. False if it is not something that a process can run.
bool st_module_measure(struct st_module *module);
// Reads all that will ever be wanted from the module's own file, and closes that.
void st_module_read_file(struct st_module *module);
// Does that, and adds what separate debug files have.
void st_module_read_debug(struct st_module *module);
// The call frame information for a link-time address, which the caller frees; or NULL.
Dwarf_Frame *st_module_call_frame(struct st_module *module, uint64_t address);
void st_module_close(struct st_module *module);

// Frees the frames that st_module_frames has made.
void st_module_free_frames(struct st_module_context *context);
