// Reading files whose names or contents a traced program controls.
#pragma once

#include "base/buf.h"

#include <sys/stat.h>

// Opens `path` for reading if it is a regular file, else gives -1. Anything else is never opened,
// since that alone can block on a FIFO or set a device going. `flags` is 0 or O_NOFOLLOW.
int st_open_regular(const char *path, int flags, struct stat *status);
// Appends the text of a file under /proc, as far as it can be read.
void st_read_proc(struct st_buf *out, const char *format, ...) ST_PRINTF(2, 3);
// Takes a hexadecimal number, with or without "0x", and the `separator` after it.
bool st_take_hex(struct st_str *line, char separator, uint64_t *value);
