// Finding, from outside a process, a file that it has mapped.
#pragma once

#include "symbols/files.h"

// A descriptor for the regular file at `path` in the process's view, or -1. It has that `inode`,
// unless that is 0.
int st_locate_mapped(uint32_t pid, struct st_str path, uint64_t inode, struct stat *status);
