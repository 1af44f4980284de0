// A process to attach to, and why that may be impossible.
#pragma once

#include "base/error.h"

// Returns a pidfd, or -1. The id of a thread becomes that of its process.
int st_target_open(uint32_t *pid, struct st_error *error);
// Words the errno with which ptrace refused the process. Returns false.
bool st_target_explain_refusal(uint32_t pid, int code, struct st_error *error);
