#include "cli/output.h"

#include "cli/cli.h"
#include "os/os.h"

#include <errno.h>
#include <inttypes.h>

static bool parse_filter(void *member, const char *text, struct st_error *error)
{
	return st_filter_add(member, text, error);
}

static bool parse_handlers(void *member, const char *text, struct st_error *error)
{
	uint32_t handlers;
	if (!st_handlers_parse(text, &handlers, error))
		return false;
	*(uint32_t *)member |= handlers;
	return true;
}

static bool parse_format(void *member, const char *text, struct st_error *error)
{
	struct st_stdout_choice *choice = member;
	choice->given = true;
	return st_format_by_name(text, &choice->format, error);
}

static bool parse_save(void *member, const char *text, struct st_error *error)
{
	struct st_paths *paths = member;
	if (paths->count == ST_COUNT(paths->each))
		return st_fail(error, E2BIG, "at most %zu files can be saved at once",
			       paths->count);
	paths->each[paths->count++] = text;
	return st_format_by_extension(text, error);
}

#define IN(member) offsetof(struct st_output, member)
const struct st_option st_output_options[] = {
	{ "filter", 'f', "FILTER",
	  "show only matching events; repeatable. KEYWORD OP VALUE, with\n"
	  "pid, tid, pname, name, level, path, details, result, duration,\n"
	  "provider or fields.NAME, and =, <>, ~ (contains), !~,\n"
	  ">= (at least; starts with) or <= (at most; ends with)",
	  parse_filter, IN(pipeline.filter) },
	{ "failed", 0, NULL, "show only what failed", st_option_flag,
	  IN(pipeline.filter.failures_only) },
	{ "handlers", 0, "LIST",
	  "what to collect: process (always), file, image, tcp, udp, rpc,\nregistry; by default, all but registry",
	  parse_handlers, IN(handlers) },
	{ "output", 'o', "FORMAT", "on standard output: text (the default), json, folded or none",
	  parse_format, IN(stdout_choice) },
	{ "save", 'w', "FILE",
	  "write events to a .txt, .json, .jsonl or .folded file, and not\n"
	  "to standard output unless -o is given; repeatable",
	  parse_save, IN(saves) },
	{ "with-host", 0, NULL, "add this machine's name to every event", st_option_flag,
	  IN(with_host) },
	{ "nosummary", 0, NULL, "print no summary (also --no-summary)", st_option_flag,
	  IN(no_summary) },
	{ "no-summary", 0, NULL, NULL, st_option_flag, IN(no_summary) },
	{ "verbose", 'v', NULL, "print every row of the summary, and diagnostics", st_option_flag,
	  IN(verbose) },
	{ 0 },
};

static void print_notice(struct st_consumer *consumer, const char *line)
{
	(void)consumer;
	st_say("%s", line);
}

void st_output_init(struct st_output *output)
{
	*output = (struct st_output){ 0 };
	st_pipeline_init(&output->pipeline);
	output->pipeline.consumer.notice = print_notice;
}

const struct st_format *st_output_stdout_format(const struct st_output *output)
{
	if (output->stdout_choice.given)
		return output->stdout_choice.format;
	return output->saves.count ? NULL : &st_text_format;
}

bool st_output_needs_stacks(const struct st_output *output)
{
	struct st_error unused; // the names were checked as they were parsed
	const struct st_format *format = st_output_stdout_format(output);
	bool needed = format && format->needs_stacks;
	for (size_t i = 0; i < output->saves.count; i++)
		needed |= st_format_by_extension(output->saves.each[i], &unused)->needs_stacks;
	return needed;
}

bool st_output_open(struct st_output *output, const struct st_user *owner, struct st_error *error)
{
	struct st_pipeline *pipeline = &output->pipeline;
	const struct st_format *format = st_output_stdout_format(output);
	if (output->with_host) {
		st_os_host_name(output->host, sizeof output->host);
		pipeline->host = st_str_of(output->host);
	}
	if (!output->no_summary && !(pipeline->summary = st_summary_new()))
		return st_fail_memory(error);
	if (format && !st_pipeline_add_stdout(pipeline, format, error))
		return false;
	for (size_t i = 0; i < output->saves.count; i++)
		if (!st_pipeline_add_file(pipeline, output->saves.each[i], owner, error))
			return false;
	return true;
}

bool st_output_begin(struct st_output *output, struct st_error *error)
{
	struct st_buf filters = { 0 };
	st_filter_describe(&output->pipeline.filter, &filters);
	if (filters.size)
		st_say("filters: %s", st_buf_c_str(&filters));
	st_buf_free(&filters);
	return st_pipeline_begin(&output->pipeline, error);
}

void st_output_finish(struct st_output *output)
{
	struct st_buf summary = { 0 };
	st_pipeline_finish(&output->pipeline);
	if (output->pipeline.summary)
		st_summary_format(output->pipeline.summary, output->verbose, &summary);
	st_print(ST_STDERR, &summary);
}

bool st_output_report(const struct st_output *output)
{
	const struct st_pipeline *pipeline = &output->pipeline;
	if (pipeline->skipped)
		st_say("interrupted again, so the last %" PRIu64 " events or more were not printed",
		       pipeline->skipped);
	// A reader that has seen enough, such as head, is no failure.
	if (pipeline->failure.code == 0 || pipeline->failure.code == EPIPE)
		return true;
	st_say("%s; the trace ended there", pipeline->failure.message);
	return false;
}
