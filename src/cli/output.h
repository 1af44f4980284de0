// The options that choose events and where they go, and the pipeline that they build.
#pragma once

#include "cli/options.h"
#include "sink/pipeline.h"

struct st_output {
	struct st_pipeline pipeline;
	uint32_t handlers; // 0 if not given
	struct st_stdout_choice {
		bool given;
		const struct st_format *format;
	} stdout_choice;
	struct st_paths {
		const char *each[ST_MAX_SINKS - 1];
		size_t count;
	} saves;
	bool no_summary, with_host, verbose;
	char host[256];
};

extern const struct st_option st_output_options[];

void st_output_init(struct st_output *output);
// The format of standard output, or NULL if no events go there.
const struct st_format *st_output_stdout_format(const struct st_output *output);
bool st_output_needs_stacks(const struct st_output *output);
// Opens the files, which keep their contents until st_output_begin.
bool st_output_open(struct st_output *output, const struct st_user *owner, struct st_error *error);
bool st_output_begin(struct st_output *output, struct st_error *error);
// Closes the files and prints the summary.
void st_output_finish(struct st_output *output);
// Says what was not written, and returns false if that is a failure.
bool st_output_report(const struct st_output *output);
