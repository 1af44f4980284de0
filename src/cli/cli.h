// What the subcommands share.
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum st_exit_status {
	ST_EXIT_ERROR = 2,
	ST_EXIT_TRACING_FAILED = 125,
	ST_EXIT_SIGNAL_BASE = 128,
};

// One line on standard error, after "systrail: ". Whatever it quotes is made safe for a terminal.
void st_say(const char *format, ...) ST_PRINTF(1, 2);
// Writes text that is safe already, and frees it. False if the stream would not take it.
bool st_print(int fd, struct st_buf *text);

// Each takes the words after its own name, and returns the exit status.
int st_command_trace(char **arguments);
