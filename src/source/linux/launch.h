// Starts a command in two steps, so that tracing is in place before its first instruction.
#pragma once

#include "os/user.h"

#include <sys/types.h>

struct st_launch {
	char *const *command;
	const struct st_user *user; // NULL to run it as ourselves
	bool stdout_to_stderr;
	// Runs in the child just before exec, and must be async-signal-safe. Sets errno if it
	// fails.
	bool (*before_exec)(const void *context);
	const void *context;
};

struct st_child {
	pid_t pid;
	int channel;
	const char *name;
};

// These fail with these codes where the fault is the command's, as a shell tells them apart.
#define ST_COMMAND_NOT_FOUND (-127)
#define ST_COMMAND_NOT_RUNNABLE (-126)

// Forks a child that finds the program and then waits. If we die first, it exits.
bool st_child_prepare(struct st_child *child, const struct st_launch *launch,
		      struct st_error *error);
void st_child_release(struct st_child *child);
// After st_child_release: waits until the child has become the command, or has failed to.
bool st_child_confirm(struct st_child *child, struct st_error *error);
// Ends a child that was never released.
void st_child_cancel(struct st_child *child);
