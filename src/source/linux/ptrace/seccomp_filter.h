// The seccomp filter that stops a launched command at just the calls that we want.
#pragma once

#include "source/linux/ptrace/tracer.h"

// Fills `program` with struct sock_filter. libseccomp cannot do this: it must know a call by
// name to filter it for 32-bit programs, and takes longer than a short command runs.
void st_seccomp_build(struct st_buf *program, const struct st_tracer_setup *setup);
// For st_launch's `before_exec`, with that buffer as the context.
bool st_seccomp_install(const void *program);
