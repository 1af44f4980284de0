// Names for addresses in the running kernel.
#pragma once

#include "symbols/ranges.h"

// A zeroed one is ready, and reads /proc/kallsyms when it is first asked.
struct st_kernel_symbols {
	struct st_buf text;
	struct st_ranges ranges;
	bool loaded;
};

// The strings last until the table is freed.
struct st_kernel_frame {
	struct st_str function;
	struct st_str module; // "kernel" for what is built in
	uint64_t offset;      // from the function's start
};

// Has a zeroed table use `text`, in the format of /proc/kallsyms, in place of that file.
void st_kernel_symbols_parse(struct st_kernel_symbols *symbols, struct st_str text);
// False if no function covers the address, or if the kernel hides its addresses from us. A return
// address is named after the call before it, which may be the last thing in its function.
bool st_kernel_symbols_find(struct st_kernel_symbols *symbols, uint64_t address, bool is_return,
			    struct st_kernel_frame *frame);
void st_kernel_symbols_free(struct st_kernel_symbols *symbols);
