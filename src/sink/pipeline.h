// The consumer behind every source: each event goes to the summary and, if it passes the filter,
// to every sink.
#pragma once

#include "event/filter.h"
#include "sink/sink.h"
#include "sink/summary/summary.h"

#define ST_MAX_SINKS 16

struct st_pipeline {
	struct st_consumer consumer;
	struct st_filter filter;
	struct st_summary *summary; // owned; NULL for none
	struct st_str host;	    // for sinks added from here on
	// Set from anywhere to stop writing to standard output, which may be slow or stuck.
	_Atomic bool hurry;
	uint64_t skipped; // events that standard output missed for that reason
	// Why a sink stopped, if `code` is not 0. A closed pipe is EPIPE.
	struct st_error failure;

	struct st_sink sinks[ST_MAX_SINKS];
	size_t sink_count;
	bool begun;
	struct st_view view;
};

void st_pipeline_init(struct st_pipeline *pipeline);
bool st_pipeline_add_stdout(struct st_pipeline *pipeline, const struct st_format *format,
			    struct st_error *error);
// The format follows the extension. The file keeps its contents until st_pipeline_begin.
bool st_pipeline_add_file(struct st_pipeline *pipeline, const char *path,
			  const struct st_user *owner, struct st_error *error);
// Fails if beginning would empty the file at `path`.
bool st_pipeline_spares(const struct st_pipeline *pipeline, const char *path,
			struct st_error *error);
bool st_pipeline_begin(struct st_pipeline *pipeline, struct st_error *error);
// The descriptors that the sinks write to, and then -1.
void st_pipeline_descriptors(const struct st_pipeline *pipeline, int fds[ST_MAX_SINKS + 1]);
// Writes what is buffered and closes the files; see `failure`.
void st_pipeline_finish(struct st_pipeline *pipeline);
void st_pipeline_free(struct st_pipeline *pipeline);
