// Finding separate debug files: where GDB looks, and in the user's folders.
#pragma once

#include "base/buf.h"
#include "symbols/elf_file.h"

struct st_debug_search {
	struct st_str folders; // separated by ':'
	uint32_t pid;	       // whose root is searched as well as ours
	struct st_str path;    // of the file that wants the debug file
	struct st_str build_id;
	struct st_str link; // the name that it gives, which may be empty
	bool has_crc;	    // which decides where there is no build id
	uint32_t crc;
};

struct st_debug_file {
	Elf *elf;
	int fd;
	char *path;
};

// Fills in `file`, whose parts the caller releases, if one matches and has symbols or DWARF.
bool st_debug_file_find(const struct st_debug_search *search, struct st_debug_file *file);
