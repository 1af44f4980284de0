// Programs and libraries, shared between the processes that map them, and the names and lines of
// their code. Everything that is returned lasts until st_symbols_free. For one thread at a time.
#pragma once

#include "base/str.h"

enum st_abi {
	ST_ABI_X86_64,
	ST_ABI_I386,
	ST_ABI_ARM64
};

struct st_symbols;
struct st_module;

// What is not known is empty or 0.
struct st_frame {
	struct st_str function, file, module;
	uint64_t offset;	// from the function's start; 0 in an inlined one
	uint64_t module_offset; // from the module's base
	uint32_t line;
	const struct st_frame *inlined_into; // the next frame at the same address, or NULL
};

// `search_path`, which may be NULL, lists folders of debug files, separated by ':' or ';'.
struct st_symbols *st_symbols_new(const char *search_path);
void st_symbols_free(struct st_symbols *symbols);

// The file that process `pid` has, or had, mapped from `path`; NULL if it cannot be found or is not
// an ELF program or library. An `inode` of 0 matches any. Each call looks at the file again, since
// a rebuilt program often gets its old inode back: keep the result for as long as the mapping.
struct st_module *st_symbols_open(struct st_symbols *symbols, uint32_t pid, struct st_str path,
				  uint64_t inode);
// Our own vDSO for our own ABI. Another is copied from `base` in the process or, if that has gone,
// is the last one so copied. NULL if there is none.
struct st_module *st_symbols_vdso(struct st_symbols *symbols, enum st_abi abi, uint32_t pid,
				  uint64_t base);

// How far the module reaches in memory from its base, which is where file offset 0 is mapped.
uint64_t st_module_extent(const struct st_module *module);
// The innermost frame at `offset` from the base. A return address is named after the call before
// it. NULL only when memory, or the budget for names, has run out.
const struct st_frame *st_module_frames(struct st_module *module, uint64_t offset, bool is_return);
