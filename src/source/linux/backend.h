// What a way of tracing has to offer. Each one fills the same records; see wire.h.
#pragma once

#include "source/linux/backlog.h"
#include "source/linux/calls.h"
#include "source/linux/trace.h"

enum st_drained {
	ST_DRAINED_NOTHING,
	ST_DRAINED_SOME,
	ST_DRAINED_BLOCKED, // the backlog is full
	ST_DRAINED_ALL,	    // there will be no more
};

struct st_backend {
	const char *name;
	int fd; // readable when draining should not wait for its next turn
	// Traces a running process, or a prepared child from its exec on.
	bool (*follow)(struct st_backend *self, uint32_t pid, int pidfd, struct st_error *error);
	// Moves records to the backlog, in time order.
	enum st_drained (*drain)(struct st_backend *self, struct st_backlog *backlog);
	struct st_entry (*entry)(struct st_backend *self, uint32_t tid);
	// Stops copying a socket's bytes. This is called on the decoder's thread.
	void (*ignore_socket)(struct st_backend *self, uint64_t inode);
	// Makes no more records. Draining then comes to an end.
	void (*halt)(struct st_backend *self, struct st_trace_report *report);
	void (*close)(struct st_backend *self);
	// For struct st_launch.
	bool (*before_exec)(const void *context);
	const void *context;
};

struct st_backend *st_bpf_open(const struct st_trace_options *options, const struct st_calls *calls,
			       struct st_error *error);
struct st_backend *st_ptrace_open(const struct st_trace_options *options,
				  const struct st_calls *calls, struct st_error *error);
