// libbpf searches all of the kernel's types, by name, for each structure that a program reads.
// That would be a quarter of our start-up. Given just those structures, it takes no time.
#pragma once

#include "base/str.h"

#include <bpf/btf.h>

// Writes the kernel's versions of the structures that `programs` declare, as BTF.
bool st_few_types_write(int fd, const struct btf *kernel, const struct btf *programs);
