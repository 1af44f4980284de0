// What a way of tracing has to offer. Each one fills the same records; see wire.h.
#pragma once

#include "source/linux/backlog.h"
#include "source/linux/calls.h"
#include "source/linux/trace.h"

enum st_drained {
	ST_DRAINED_NOTHING,
	ST_DRAINED_SOME,
	ST_DRAINED_BLOCKED, // the backlog is full
};

struct st_backend {
	const char *name;
	int fd; // readable when draining should not wait for its next turn
	// Traces a prepared child from its exec on.
	bool (*follow)(struct st_backend *self, const struct st_child *child, int pidfd,
		       struct st_error *error);
	// Moves records to the backlog, in time order.
	enum st_drained (*drain)(struct st_backend *self, struct st_backlog *backlog);
	// Makes no more records. Draining then comes to an end.
	void (*halt)(struct st_backend *self, struct st_trace_report *report);
	void (*close)(struct st_backend *self);
};

struct st_backend *st_bpf_open(const struct st_trace_options *options, const struct st_calls *calls,
			       struct st_error *error);
