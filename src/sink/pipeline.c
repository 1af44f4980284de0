#include "sink/pipeline.h"

#include "os/os.h"

#include <errno.h>

// Large enough to make the system call cheap, small enough to stay in the processor's cache.
#define WRITE_SIZE (256 * ST_KIB)

static void note_failure(struct st_pipeline *pipeline, const struct st_error *error)
{
	if (pipeline->failure.code == 0 || pipeline->failure.code == EPIPE)
		pipeline->failure = *error;
}

// A sink that fails takes no more events. The others keep all that the source still delivers.
static void flush(struct st_pipeline *pipeline, struct st_sink *sink)
{
	struct st_error error;
	const _Atomic bool *give_up = sink->file.path ? NULL : &pipeline->hurry;
	bool written = sink->out.failed ? st_fail_memory(&error)
					: st_file_write(&sink->file, st_buf_view(&sink->out),
							give_up, &error);
	sink->out.size = 0;
	if (!written && error.code != EINTR) {
		note_failure(pipeline, &error);
		sink->failed = true;
	}
}

static bool on_event(struct st_consumer *consumer, const struct st_event *event)
{
	struct st_pipeline *pipeline = (struct st_pipeline *)consumer;
	struct st_view *view = &pipeline->view;
	st_view_set(view, event);
	if (pipeline->summary)
		st_summary_add(pipeline->summary, view);
	if (!st_filter_passes(&pipeline->filter, view))
		return true;
	for (size_t i = 0; i < pipeline->sink_count; i++) {
		struct st_sink *sink = &pipeline->sinks[i];
		if (sink->failed)
			continue;
		if (!sink->file.path && pipeline->hurry) {
			pipeline->skipped++;
			continue;
		}
		sink->format->add_event(sink, view);
		if (sink->out.size >= WRITE_SIZE)
			flush(pipeline, sink);
	}
	return pipeline->failure.code == 0;
}

static bool on_idle(struct st_consumer *consumer)
{
	struct st_pipeline *pipeline = (struct st_pipeline *)consumer;
	for (size_t i = 0; i < pipeline->sink_count; i++)
		if (!pipeline->sinks[i].failed)
			flush(pipeline, &pipeline->sinks[i]);
	return pipeline->failure.code == 0;
}

static void on_process(struct st_consumer *consumer, const struct st_known_process *process)
{
	struct st_pipeline *pipeline = (struct st_pipeline *)consumer;
	if (pipeline->summary)
		st_summary_add_process(pipeline->summary, process);
}

static void ignore_notice(struct st_consumer *consumer, const char *line)
{
	(void)consumer, (void)line;
}

void st_pipeline_init(struct st_pipeline *pipeline)
{
	*pipeline = (struct st_pipeline){ .consumer = { on_event, on_idle, ignore_notice,
							on_process } };
}

static bool add_sink(struct st_pipeline *pipeline, const struct st_format *format,
		     const struct st_file *file, struct st_error *error)
{
	if (pipeline->sink_count == ST_MAX_SINKS)
		return st_fail(error, E2BIG, "too many outputs; the limit is %d", ST_MAX_SINKS);
	for (size_t i = 0; i < pipeline->sink_count; i++)
		if (st_file_same(&pipeline->sinks[i].file, file))
			return st_fail(error, EEXIST,
				       "two outputs go to '%s'; give each its own file",
				       file->path ? file->path : pipeline->sinks[i].file.path);
	pipeline->sinks[pipeline->sink_count++] = (struct st_sink){
		.format = format,
		.file = *file,
		.colour = st_os_wants_colour(file->fd),
		.host = pipeline->host,
	};
	return true;
}

bool st_pipeline_add_stdout(struct st_pipeline *pipeline, const struct st_format *format,
			    struct st_error *error)
{
	return add_sink(pipeline, format, &(struct st_file){ .fd = ST_STDOUT }, error);
}

bool st_pipeline_add_file(struct st_pipeline *pipeline, const char *path,
			  const struct st_user *owner, struct st_error *error)
{
	struct st_file file;
	const struct st_format *format = st_format_by_extension(path, error);
	if (!format || !st_file_open(&file, path, owner, error))
		return false;
	if (add_sink(pipeline, format, &file, error))
		return true;
	st_file_abandon(&file);
	return false;
}

bool st_pipeline_spares(const struct st_pipeline *pipeline, const char *path,
			struct st_error *error)
{
	for (const struct st_sink *sink = pipeline->sinks;
	     sink < pipeline->sinks + pipeline->sink_count; sink++)
		if (sink->file.path && st_file_was_at(&sink->file, path))
			return st_fail(
				error, EEXIST,
				"'%s' is an input too, so it is not overwritten; save under another name",
				sink->file.path);
	return true;
}

bool st_pipeline_begin(struct st_pipeline *pipeline, struct st_error *error)
{
	for (size_t i = 0; i < pipeline->sink_count; i++)
		if (!st_file_claim(&pipeline->sinks[i].file, error))
			return false;
	pipeline->begun = true;
	return true;
}

void st_pipeline_descriptors(const struct st_pipeline *pipeline, int fds[ST_MAX_SINKS + 1])
{
	for (size_t i = 0; i < pipeline->sink_count; i++)
		fds[i] = pipeline->sinks[i].file.fd;
	fds[pipeline->sink_count] = -1;
}

void st_pipeline_finish(struct st_pipeline *pipeline)
{
	struct st_error error;
	for (size_t i = 0; i < pipeline->sink_count; i++)
		if (pipeline->sinks[i].format->finish)
			pipeline->sinks[i].format->finish(&pipeline->sinks[i]);
	if (pipeline->begun)
		on_idle(&pipeline->consumer);
	for (size_t i = 0; i < pipeline->sink_count; i++) {
		struct st_sink *sink = &pipeline->sinks[i];
		if (!pipeline->begun)
			st_file_abandon(&sink->file);
		else if (!st_file_close(&sink->file, &error))
			note_failure(pipeline, &error);
		st_buf_free(&sink->out);
	}
	pipeline->sink_count = 0;
}

void st_pipeline_free(struct st_pipeline *pipeline)
{
	st_pipeline_finish(pipeline);
	st_filter_free(&pipeline->filter);
	st_summary_free(pipeline->summary);
	st_view_free(&pipeline->view);
}
