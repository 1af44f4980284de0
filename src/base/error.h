// The library never prints: a call that fails returns false and leaves its cause here.
#pragma once

#include "base/str.h"

struct st_error {
	int code;	   // an errno value
	char message[768]; // one line with the cause and, where there is one, the remedy
};

// Both return false, so that a caller can write `return st_fail(...)`.
bool st_fail(struct st_error *error, int code, const char *format, ...) ST_PRINTF(3, 4);
// Takes the code from errno and appends its description.
bool st_fail_errno(struct st_error *error, const char *format, ...) ST_PRINTF(2, 3);
bool st_fail_memory(struct st_error *error);
