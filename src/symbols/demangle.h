// C++ names as they were written.
#pragma once

#include "base/buf.h"

// Sets `out` to the readable form of `name`, or to `name` itself if it has none.
void st_demangle(struct st_buf *out, struct st_str name);
