// systrail trace
#include "cli/cli.h"

#include "base/text.h"
#include "cli/output.h"
#include "os/os.h"
#include "source/linux/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_HANDLERS                                                            \
	(ST_HANDLER_PROCESS | ST_HANDLER_FILE | ST_HANDLER_IMAGE | ST_HANDLER_TCP | \
	 ST_HANDLER_UDP | ST_HANDLER_RPC)
#define SMALLEST_BUFFER (64 * ST_KIB)
#define LARGEST_BUFFER (1024 * ST_MIB)

struct command {
	struct st_trace_options options;
	struct st_output output;
	const char *user_name;
	bool new_console;
	struct st_user *invoker, *named_user; // the first is whoever ran sudo
};

static bool parse_buffer(void *member, const char *text, struct st_error *error)
{
	const uint64_t *size = member;
	return st_option_size(member, text, error) &&
	       ((*size >= SMALLEST_BUFFER && *size <= LARGEST_BUFFER) ||
		st_fail(error, EINVAL, "'%s' is out of range; give a size from 64K to 1G", text));
}

static bool parse_backend(void *member, const char *text, struct st_error *error)
{
	static const char *const names[] = {
		[ST_BACKEND_AUTO] = "auto", [ST_BACKEND_BPF] = "bpf", [ST_BACKEND_PTRACE] = "ptrace"
	};
	enum st_backend_choice *choice = member;
	for (*choice = 0; *choice < ST_COUNT(names); ++*choice)
		if (st_text_is(st_str_of(text), names[*choice]))
			return true;
	return st_fail(error, EINVAL, "unknown back end '%s'; choose from auto, bpf, ptrace", text);
}

static const char usage[] =
	"Usage: systrail [trace] [OPTIONS] [PID | [--] COMMAND [ARG...]]\n"
	"\n"
	"Shows what programs do with processes, files and the network, as it happens.\n"
	"With no PID and no COMMAND, it traces the whole system.\n"
	"\n"
	"  systrail -c make                    a build and all that it starts\n"
	"  systrail --failed nginx -t          only what goes wrong\n"
	"  systrail 812                        a running process; Ctrl-C shows what it waits for\n"
	"  systrail -f 'path ~ resolv.conf'    whoever touches a file\n";

#define IN(member) offsetof(struct command, member)
static const struct st_option trace_options[] = {
	{ "children", 'c', NULL, "follow the target's descendants", st_option_flag,
	  IN(options.follow_children) },
	{ "system", 's', NULL, "statistics only: processes, interrupts and deferred work",
	  st_option_flag, IN(options.statistics) },
	{ "stacks", 0, NULL, "show the call stack of each event", st_option_flag,
	  IN(options.stacks) },
	{ "symbols", 0, "PATH", "more folders of debug files, separated by ':'", st_option_text,
	  IN(options.symbols) },
	{ "duration", 0, "SECONDS", "end the trace after this long; the target runs on",
	  st_option_seconds, IN(options.duration) },
	{ "user", 0, "NAME", "run the command as NAME (under sudo the default is you)",
	  st_option_text, IN(user_name) },
	{ "backend", 0, "NAME", "bpf, ptrace (needs no root) or auto (the default)", parse_backend,
	  IN(options.backend) },
	{ "buffer", 0, "SIZE", "the kernel's buffer for each processor (default 4M to 16M)",
	  parse_buffer, IN(options.buffer_size) },
	{ "backlog", 0, "SIZE", "the most disk space for events that wait for output (4G)",
	  st_option_size, IN(options.backlog_size) },
	{ "newconsole", 0, NULL, "accepted as in wtrace; it has no effect on Linux", st_option_flag,
	  IN(new_console) },
	{ 0 },
};

static struct st_trace *_Atomic running_trace;
static struct st_pipeline *running_pipeline;
static _Atomic int interrupted_by;

// The first request ends the trace, the second stops printing its backlog, the third ends us.
static void on_interrupt(int number)
{
	static _Atomic int count;
	int before = count++;
	interrupted_by = number;
	if (!running_trace || before >= 2)
		_exit(ST_EXIT_SIGNAL_BASE + number);
	running_pipeline->hurry = before > 0;
	st_trace_interrupt(running_trace);
}

static bool choose_user(struct command *command, struct st_error *error)
{
	if (!st_user_behind_sudo(&command->invoker, error))
		return false;
	if (command->user_name && !(command->named_user = st_user_find(command->user_name, error)))
		return false;
	command->options.user = command->named_user ? command->named_user : command->invoker;
	return true;
}

static bool choose_target(struct command *command, const struct st_command_line *line,
			  struct st_error *error)
{
	struct st_trace_options *options = &command->options;
	const char *first = line->operands[0];
	if (first && (line->after_dashes || !*first || first[strspn(first, "0123456789")])) {
		options->command = line->operands;
		return true;
	}
	if (command->user_name)
		return st_fail(
			error, EINVAL,
			"--user says who runs a command, and there is none; to pick processes, use -f 'pname = NAME'");
	if (!first)
		return true;
	if (line->operands[1])
		return st_fail(error, EINVAL,
			       "'%s' follows the pid; put options first, and give one pid",
			       line->operands[1]);
	unsigned long long pid = strtoull(first, NULL, 10);
	options->pid = (uint32_t)pid;
	return (pid > 0 && pid <= INT32_MAX) ||
	       st_fail(error, EINVAL, "there is no process %s; find its pid with ps or pgrep",
		       first);
}

static bool check_statistics(struct command *command, const struct st_command_line *line,
			     struct st_error *error)
{
	struct st_output *output = &command->output;
	if (line->operands[0] || output->handlers || output->pipeline.filter.clauses ||
	    output->pipeline.filter.failures_only)
		return st_fail(
			error, EINVAL,
			"-s gives statistics of the whole system, so it takes no target, filter or handler");
	output->handlers = ST_HANDLER_PROCESS;
	output->stdout_choice.given = true; // so by default, none
	if (output->no_summary && !output->stdout_choice.format && !output->saves.count)
		return st_fail(
			error, EINVAL,
			"-s with --nosummary would show nothing; drop --nosummary, or add -o json");
	return true;
}

static bool complete_options(struct command *command, const struct st_command_line *line,
			     struct st_error *error)
{
	struct st_trace_options *options = &command->options;
	const struct st_output *output = &command->output;
	if (options->statistics && !check_statistics(command, line, error))
		return false;
	const struct st_format *format = st_output_stdout_format(output);
	options->handlers = output->handlers ? output->handlers : DEFAULT_HANDLERS;
	options->stdout_to_stderr = format && format->exclusive;
	options->verbose = output->verbose;
	options->stacks |= st_output_needs_stacks(output);
	options->prefilter = output->no_summary ? &output->pipeline.filter : NULL;
	return choose_target(command, line, error) && choose_user(command, error);
}

static void describe_target(struct st_buf *line, const struct command *command, uint32_t pid)
{
	const struct st_trace_options *options = &command->options;
	if (!pid) {
		st_buf_str(line, options->statistics ? ST_STR("the whole system for statistics")
						     : ST_STR("the whole system"));
		return;
	}
	if (options->command)
		st_buf_printf(line, "%s (%u)", options->command[0], pid);
	else
		st_buf_printf(line, "process %u", pid);
	if (options->follow_children)
		ST_BUF_LITERAL(line, " and its descendants");
	if (options->command && options->user)
		st_buf_printf(line, " as user %s%s", options->user->name,
			      command->named_user ? "" : " (--user root keeps root)");
}

static void print_banner(const struct command *command, const struct st_trace *trace)
{
	struct st_buf line = { 0 };
	const char *reason = st_trace_fallback_reason(trace);
	if (reason)
		st_say("using ptrace, which is slower, because %s", reason);
	describe_target(&line, command, st_trace_target(trace));
	st_buf_printf(&line, " with %s; handlers: ", st_trace_backend_name(trace));
	st_handlers_format(&line, command->options.handlers);
	st_say("tracing %s%s", st_buf_c_str(&line),
	       command->options.command ? "" : "; Ctrl-C ends the trace");
	st_buf_free(&line);
}

static void print_what_is_left(const struct st_trace_report *report)
{
	uint64_t children = report->untraced_children;
	if (children)
		st_say("%" PRIu64 " child process%s not traced; -c follows children", children,
		       children == 1 ? " was" : "es were");
	if (report->running_count)
		st_say("still running: %.*s", (int)report->running.size, report->running.data);
	for (struct st_str rest = st_buf_view(&report->waiting); rest.size;) {
		struct st_str line = st_str_split(&rest, '\n');
		st_say("%.*s", (int)line.size, line.data);
	}
}

static void print_shortcomings(const struct st_trace_report *report)
{
	if (report->lost && report->backlog_error)
		st_say("%" PRIu64
		       " events were lost, because the backlog's temporary file failed: %s; set TMPDIR to a folder with room",
		       report->lost, strerror(report->backlog_error));
	else if (report->lost)
		st_say("%" PRIu64
		       " events were lost; collect less with --handlers, or raise --buffer and --backlog",
		       report->lost);
	if (report->skipped_runs)
		st_say("the kernel skipped our programs %" PRIu64
		       " times, for any process; events may be missing",
		       report->skipped_runs);
	if (report->rpc_troubles)
		st_say("RPC calls may be missing: a socket could not be followed in %" PRIu64
		       " case%s",
		       report->rpc_troubles, report->rpc_troubles == 1 ? "" : "s");
	if (report->cut_stacks)
		st_say("%" PRIu64 " stack%s could not be unwound to the end", report->cut_stacks,
		       report->cut_stacks == 1 ? "" : "s");
	if (report->clamped)
		st_say("%" PRIu64 " event%s arrived late and took the time of the one before",
		       report->clamped, report->clamped == 1 ? "" : "s");
}

static int status_of_failure(const struct st_error *error)
{
	st_say("%s", error->message);
	return error->code == ST_COMMAND_NOT_FOUND || error->code == ST_COMMAND_NOT_RUNNABLE
		       ? -error->code
		       : ST_EXIT_TRACING_FAILED;
}

static bool open_output(struct command *command, struct st_error *error)
{
	const struct st_pipeline *pipeline = &command->output.pipeline;
	bool spared = st_output_open(&command->output, command->invoker, error) &&
		      st_pipeline_spares(pipeline, "/dev/stdin", error);
	for (char *const *word = command->options.command; spared && word && *word; word++)
		spared = st_pipeline_spares(pipeline, *word, error);
	return spared;
}

// A command that we leave running has not succeeded, which whoever interrupted us should know.
static int status_of_target(const struct command *command, const struct st_trace_report *report)
{
	if (command->options.command && !report->target_ended && interrupted_by)
		return ST_EXIT_SIGNAL_BASE + interrupted_by;
	return WIFSIGNALED(report->wait_status)
		       ? ST_EXIT_SIGNAL_BASE + WTERMSIG(report->wait_status)
		       : WEXITSTATUS(report->wait_status);
}

static int run_opened(struct command *command, struct st_trace *trace)
{
	struct st_output *output = &command->output;
	struct st_error error;
	if (!open_output(command, &error)) {
		st_say("%s", error.message);
		return ST_EXIT_ERROR;
	}
	running_pipeline = &output->pipeline;
	running_trace = trace;
	st_os_on_interrupt(on_interrupt);
	print_banner(command, trace);
	if (!st_output_begin(output, &error))
		return status_of_failure(&error);

	int outputs[ST_MAX_SINKS + 1];
	st_pipeline_descriptors(&output->pipeline, outputs);
	bool traced = st_trace_run(trace, &output->pipeline.consumer, outputs, &error);
	const struct st_trace_report *report = st_trace_report(trace);
	st_output_finish(output);
	print_what_is_left(report);
	print_shortcomings(report);
	if (!st_output_report(output))
		return ST_EXIT_TRACING_FAILED;
	if (!traced)
		return status_of_failure(&error);
	return status_of_target(command, report);
}

static int run(struct command *command, const struct st_command_line *line)
{
	struct st_error error;
	if (!complete_options(command, line, &error)) {
		st_say("%s", error.message);
		return ST_EXIT_ERROR;
	}
	struct st_trace *trace = st_trace_open(&command->options, &error);
	int status = trace ? run_opened(command, trace) : status_of_failure(&error);
	running_trace = NULL;
	st_trace_close(trace);
	return status;
}

int st_command_trace(char **arguments)
{
	struct command command = { .options.backlog_size = ST_DEFAULT_BACKLOG };
	const struct st_option_group groups[] = {
		{ "What to trace", trace_options, &command },
		{ "What to show", st_output_options, &command.output },
	};
	struct st_command_line line = { usage, groups, ST_COUNT(groups), .stop_at_operand = true };
	int status;
	st_output_init(&command.output);
	if (st_options_parse(&line, arguments, &status))
		status = run(&command, &line);
	st_pipeline_free(&command.output.pipeline);
	st_user_free(command.invoker);
	st_user_free(command.named_user);
	return status;
}
