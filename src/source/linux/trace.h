// A live trace on Linux.
#pragma once

#include "base/buf.h"
#include "event/filter.h"
#include "source/linux/launch.h"

enum st_backend_choice {
	ST_BACKEND_AUTO, // eBPF or, where that is refused, ptrace
	ST_BACKEND_BPF,
	ST_BACKEND_PTRACE,
};

// With neither a command nor a pid, the target is every process in our pid namespace.
struct st_trace_options {
	char *const *command;
	uint32_t pid;
	enum st_backend_choice backend;
	bool statistics; // only the lives of processes, and the time of interrupts and deferred
			 // work
	// If nothing needs the events that this filter rejects, the kernel drops what it can of
	// them.
	const struct st_filter *prefilter;
	const struct st_user *user; // who runs it; NULL for ourselves
	bool stdout_to_stderr;	    // the command's
	bool follow_children;
	uint32_t handlers;     // enum st_handler
	int64_t duration;      // in nanoseconds; 0 for as long as the target runs
	uint64_t buffer_size;  // of each kernel ring; 0 for the default
	uint64_t backlog_size; // of the temporary file
	bool stacks;
	const char *symbols; // folders of debug files, or NULL
	bool verbose;	     // let the libraries explain themselves on standard error
};

#define ST_DEFAULT_BACKLOG (UINT64_C(4) << 30)

struct st_trace_report {
	bool target_ended;
	int wait_status; // of a launched command that has ended
	uint64_t lost, clamped, cut_stacks;
	uint64_t rpc_troubles; // times that calls on some socket could not be followed
	uint64_t skipped_runs; // times that the kernel did not run one of our programs
	uint64_t untraced_children;
	int backlog_error;     // why the temporary file could not be used, as an errno
	struct st_buf waiting; // a line for each call in flight, escaped
	size_t running_count;
	struct st_buf running; // the first few traced processes that are left, escaped
};

// Makes all ready, but holds the command back. `options` must outlast the trace.
struct st_trace *st_trace_open(const struct st_trace_options *options, struct st_error *error);
const char *st_trace_backend_name(const struct st_trace *trace);
// Why eBPF was not used, if it was tried first; else NULL.
const char *st_trace_fallback_reason(const struct st_trace *trace);
uint32_t st_trace_target(const struct st_trace *trace);
// Delivers events on this thread until the trace ends. `outputs` are the descriptors that the
// consumer writes them to, ending with -1: the processes that read those are left out.
bool st_trace_run(struct st_trace *trace, struct st_consumer *consumer, const int *outputs,
		  struct st_error *error);
// Ends the trace soon. Safe in a signal handler and on any thread.
void st_trace_interrupt(struct st_trace *trace);
// After st_trace_run.
const struct st_trace_report *st_trace_report(const struct st_trace *trace);
void st_trace_close(struct st_trace *trace);
