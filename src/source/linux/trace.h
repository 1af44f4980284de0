// A live trace on Linux.
#pragma once

#include "base/buf.h"
#include "event/event.h"
#include "source/linux/launch.h"

struct st_trace_options {
	char *const *command;
	const struct st_user *user; // who runs it; NULL for ourselves
	bool stdout_to_stderr;	    // the command's
	bool follow_children;
	uint32_t handlers;     // enum st_handler
	int64_t duration;      // in nanoseconds; 0 for as long as the target runs
	uint64_t buffer_size;  // of each kernel ring; 0 for the default
	uint64_t backlog_size; // of the temporary file
	bool verbose;	       // let the libraries explain themselves on standard error
};

#define ST_DEFAULT_BACKLOG (UINT64_C(4) << 30)

struct st_trace_report {
	bool target_ended;
	int wait_status; // of a launched command that has ended
	uint64_t lost, clamped;
	uint64_t skipped_runs; // times that the kernel did not run one of our programs
	uint64_t untraced_children;
	int backlog_error; // why the temporary file could not be used, as an errno
	size_t running_count;
	struct st_buf running; // the first few traced processes that are left, escaped
};

// Makes all ready, but holds the command back. `options` must outlast the trace.
struct st_trace *st_trace_open(const struct st_trace_options *options, struct st_error *error);
const char *st_trace_backend_name(const struct st_trace *trace);
uint32_t st_trace_target(const struct st_trace *trace);
// Delivers events on this thread until the trace ends.
bool st_trace_run(struct st_trace *trace, struct st_consumer *consumer, struct st_error *error);
// Ends the trace soon. Safe in a signal handler and on any thread.
void st_trace_interrupt(struct st_trace *trace);
// After st_trace_run.
const struct st_trace_report *st_trace_report(const struct st_trace *trace);
void st_trace_close(struct st_trace *trace);
