// Copies of the library that the kernel maps into every process, which has no file.
#pragma once

#include "base/buf.h"

// The one at `base` in the process. False if it cannot be read.
bool st_vdso_copy(struct st_buf *image, uint32_t pid, uint64_t base);
