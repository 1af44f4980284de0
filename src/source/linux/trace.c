// Runs a trace on two threads. The collector moves records from the back end to the backlog and
// does nothing else; the caller's thread decodes them and waits for the output.
#include "source/linux/trace.h"

#include "base/text.h"
#include "os/os.h"
#include "source/linux/backend.h"
#include "source/linux/bpf/deferred.h"
#include "source/linux/clock.h"
#include "source/linux/decode/decoder.h"
#include "source/linux/echo.h"
#include "source/linux/proc/rundown.h"
#include "source/linux/target.h"
#include "source/linux/waiting.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define BACKLOG_MEMORY (24 * ST_MIB)
#define BUSY_POLL_MS 10
#define IDLE_POLL_MS 50
// Ctrl-C reaches a launched command too. This is how long we stay to see it end.
#define GRACE (500 * ST_MILLISECOND)
#define NAMED_SURVIVORS 10

struct st_trace {
	const struct st_trace_options *options;
	struct st_calls calls;
	struct st_backend *backend;
	struct st_backlog *backlog;
	struct st_decoder decoder;
	struct st_deferred *deferred;
	struct st_echo echo;
	struct st_waiting waiting;
	struct st_error fallback;
	struct st_buf existing; // records of processes that may never make a call
	struct st_child child;
	uint32_t target;
	int target_fd, interrupt_fd;
	_Atomic bool abandoned; // the consumer wants no more, so there is no grace
	uint64_t end_time;
	struct st_trace_report report;
};

static bool launch(struct st_trace *trace, struct st_error *error)
{
	const struct st_trace_options *options = trace->options;
	struct st_launch launch = { options->command, options->user, options->stdout_to_stderr,
				    trace->backend->before_exec, trace->backend->context };
	if (!st_child_prepare(&trace->child, &launch, error))
		return false;
	trace->target = (uint32_t)trace->child.pid;
	trace->target_fd = pidfd_open(trace->child.pid, 0);
	return trace->target_fd >= 0 ||
	       st_fail_errno(error, "cannot watch process %d", trace->child.pid);
}

static bool open_backend(struct st_trace *trace, struct st_error *error)
{
	struct st_trace_options options = *trace->options;
	bool has_target = options.command || options.pid;
	options.pid = trace->target;
	if (options.backend == ST_BACKEND_PTRACE && !has_target)
		return st_fail(
			error, EINVAL,
			"ptrace cannot trace the whole system; name a command or a pid, or use eBPF");
	if (options.backend != ST_BACKEND_PTRACE) {
		trace->backend = st_bpf_open(&options, &trace->calls, error);
		if (trace->backend || options.backend == ST_BACKEND_BPF || !has_target)
			return trace->backend;
		trace->fallback = *error;
	}
	trace->backend = st_ptrace_open(&options, &trace->calls, error);
	return trace->backend;
}

static bool prepare(struct st_trace *trace, struct st_error *error)
{
	const struct st_trace_options *options = trace->options;
	// Unwinding needs to know the images.
	st_calls_init(&trace->calls, options->handlers | (options->stacks ? ST_HANDLER_IMAGE : 0));
	trace->interrupt_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (trace->interrupt_fd < 0)
		return st_fail_errno(error, "cannot start the trace");
	trace->backlog = st_backlog_new(BACKLOG_MEMORY, options->backlog_size);
	if (!trace->backlog)
		return st_fail_memory(error);
	trace->target = options->pid;
	if (options->pid && (trace->target_fd = st_target_open(&trace->target, error)) < 0)
		return false;
	if (!open_backend(trace, error) || (options->command && !launch(trace, error)) ||
	    (options->statistics && !(trace->deferred = st_deferred_open(error))))
		return false;
	trace->waiting = (struct st_waiting){ &trace->calls, trace->backend, st_record_time() };
	if (trace->target &&
	    !trace->backend->follow(trace->backend, trace->target, trace->target_fd, error))
		return false;
	bool images = options->stacks || (options->pid && options->handlers & ST_HANDLER_IMAGE);
	if (!options->command && st_proc_is_ours())
		st_rundown_family(&trace->existing, trace->target,
				  options->follow_children || !options->pid, images,
				  !options->pid && !options->statistics);
	return true;
}

struct st_trace *st_trace_open(const struct st_trace_options *options, struct st_error *error)
{
	struct st_trace *trace = calloc(1, sizeof *trace);
	if (!trace) {
		st_fail_memory(error);
		return NULL;
	}
	trace->options = options;
	trace->child.channel = trace->target_fd = trace->interrupt_fd = -1;
	if (prepare(trace, error))
		return trace;
	st_trace_close(trace);
	return NULL;
}

const char *st_trace_backend_name(const struct st_trace *trace)
{
	return trace->backend->name;
}

const char *st_trace_fallback_reason(const struct st_trace *trace)
{
	return trace->fallback.code ? trace->fallback.message : NULL;
}

uint32_t st_trace_target(const struct st_trace *trace)
{
	return trace->target;
}

void st_trace_interrupt(struct st_trace *trace)
{
	eventfd_write(trace->interrupt_fd, 1);
}

static void collect_until_end(struct st_trace *trace)
{
	enum {
		RECORDS,
		TARGET,
		INTERRUPT
	};
	struct pollfd waits[] = { [RECORDS] = { trace->backend->fd, POLLIN, 0 },
				  [TARGET] = { trace->target_fd, POLLIN, 0 },
				  [INTERRUPT] = { trace->interrupt_fd, POLLIN, 0 } };
	int64_t now = st_os_steady_time();
	int64_t deadline = trace->options->duration ? now + trace->options->duration : INT64_MAX;
	for (; now < deadline && !waits[TARGET].revents && !trace->abandoned;
	     now = st_os_steady_time()) {
		if (waits[INTERRUPT].revents) {
			waits[INTERRUPT].fd = -1;
			deadline = ST_MIN(deadline, now + (trace->options->command ? GRACE : 0));
		}
		enum st_drained drained = trace->backend->drain(trace->backend, trace->backlog);
		if (drained == ST_DRAINED_ALL)
			break;
		int64_t timeout = drained == ST_DRAINED_NOTHING ? IDLE_POLL_MS
				  : drained == ST_DRAINED_SOME	? BUSY_POLL_MS
								: 1;
		waits[RECORDS].events = drained == ST_DRAINED_BLOCKED ? 0 : POLLIN;
		poll(waits, ST_COUNT(waits),
		     (int)ST_MIN(timeout, (deadline - now) / ST_MILLISECOND + 1));
	}
	trace->report.target_ended = poll(&waits[TARGET], 1, 0) > 0;
}

static void look_for_waits(struct st_trace *trace)
{
	struct st_buf pids = { 0 };
	if (trace->target && !trace->report.target_ended && !trace->abandoned && st_proc_is_ours())
		st_proc_family(trace->target, trace->options->follow_children, &pids);
	ST_EACH_ID(pid, &pids) {
		st_waiting_add(&trace->waiting, *pid);
		trace->backend->drain(trace->backend, trace->backlog);
	}
	st_buf_free(&pids);
}

static void *collect(void *context)
{
	struct st_trace *trace = context;
	// The programs that we trace must not keep us from the processor. This needs privilege.
	setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
	collect_until_end(trace);
	look_for_waits(trace);
	if (trace->deferred)
		st_deferred_halt(trace->deferred);
	trace->backend->halt(trace->backend, &trace->report);
	trace->end_time = st_record_time();
	for (enum st_drained drained;
	     (drained = trace->backend->drain(trace->backend, trace->backlog)) != ST_DRAINED_ALL;)
		if (drained == ST_DRAINED_BLOCKED)
			usleep(1000);
	st_backlog_close(trace->backlog);
	return NULL;
}

// Signals are for the thread that may be stuck in a write.
static bool start_collector(struct st_trace *trace, pthread_t *thread, struct st_error *error)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(thread, NULL, collect, trace);
	bool started = errno == 0 || st_fail_errno(error, "cannot start a thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return started;
}

// What was collected before the consumer gave up is still delivered: another sink may want it.
static bool deliver(struct st_trace *trace, struct st_error *error)
{
	struct st_decoder *decoder = &trace->decoder;
	struct st_str records;
	bool whole = true;
	for (enum st_backlog_state state;
	     (state = st_backlog_peek(trace->backlog, &records)) != ST_BACKLOG_CLOSED;) {
		if (state == ST_BACKLOG_BROKEN)
			whole = st_fail_errno(error, "cannot read the backlog's temporary file");
		if (state == ST_BACKLOG_EMPTY)
			decoder->refused |= !decoder->consumer->idle(decoder->consumer);
		else
			st_backlog_consume(trace->backlog, whole ? st_decoder_feed(decoder, records)
								 : records.size);
		if (!trace->abandoned && (decoder->refused || decoder->out_of_memory || !whole)) {
			trace->abandoned = true;
			st_trace_interrupt(trace);
		}
		if (state == ST_BACKLOG_EMPTY)
			st_backlog_wait(trace->backlog);
	}
	return whole && (!decoder->out_of_memory || st_fail_memory(error));
}

static int by_pid(const void *first, const void *second)
{
	const struct st_process *a = *(void *const *)first, *b = *(void *const *)second;
	return ST_ORDER(a->pid, b->pid);
}

// An exit that was lost must not pass for a process that is still there.
static void list_survivors(const struct st_map *processes, struct st_trace_report *report)
{
	void **sorted = st_map_sorted(processes, by_pid, SIZE_MAX);
	for (size_t i = 0; sorted && i < processes->count; i++) {
		const struct st_process *process = sorted[i];
		if (process->stopped || (kill((pid_t)process->pid, 0) != 0 && errno == ESRCH) ||
		    report->running_count++ >= NAMED_SURVIVORS)
			continue;
		st_buf_str(&report->running, report->running.size ? ST_STR(", ") : ST_STR(""));
		st_text_escape(&report->running, st_buf_view(&process->name));
		st_buf_printf(&report->running, " (%u)", process->pid);
	}
	if (report->running_count > NAMED_SURVIVORS)
		st_buf_printf(&report->running, " and %zu more",
			      report->running_count - NAMED_SURVIVORS);
	free(sorted);
}

static void complete_report(struct st_trace *trace)
{
	struct st_trace_report *report = &trace->report;
	int flags = report->target_ended ? 0 : WNOHANG;
	if (trace->options->command)
		report->target_ended = TEMP_FAILURE_RETRY(waitpid(trace->child.pid,
								  &report->wait_status, flags)) > 0;
	report->lost = trace->decoder.lost;
	report->clamped = trace->decoder.clamped;
	report->cut_stacks = trace->decoder.stacks ? trace->decoder.stacks->cut_count : 0;
	report->rpc_troubles = trace->decoder.streams.notices;
	report->untraced_children = trace->decoder.untraced_children;
	report->backlog_error = st_backlog_file_error(trace->backlog);
	if (trace->target)
		list_survivors(&trace->decoder.tasks.processes, report);
	st_waiting_finish(&trace->waiting, &trace->decoder.tasks, &report->waiting);
}

static bool start_target(struct st_trace *trace, const int *outputs, struct st_error *error)
{
	if (trace->options->command) {
		st_child_release(&trace->child);
		return st_child_confirm(&trace->child, error);
	}
	st_echo_init(&trace->echo, outputs, trace->decoder.consumer);
	if (trace->echo.channels.count)
		trace->decoder.consumer = &trace->echo.consumer;
	st_decoder_feed(&trace->decoder, st_buf_view(&trace->existing));
	st_buf_free(&trace->existing);
	return true;
}

bool st_trace_run(struct st_trace *trace, struct st_consumer *consumer, const int *outputs,
		  struct st_error *error)
{
	pthread_t collector;
	trace->decoder = (struct st_decoder){
		.consumer = consumer,
		.calls = &trace->calls,
		.handlers = trace->options->handlers,
		.wall_clock_offset = st_os_wall_time() - (int64_t)st_record_time(),
		.config_home = getenv("XDG_CONFIG_HOME"),
		.config_folders = getenv("XDG_CONFIG_DIRS"),
		.ignore_socket = trace->backend->ignore_socket,
		.backend = trace->backend,
	};
	if (trace->options->stacks &&
	    !(trace->decoder.stacks = st_stacks_new(trace->options->symbols)))
		return st_fail_memory(error);
	if (!start_collector(trace, &collector, error))
		return false;
	bool started = start_target(trace, outputs, error);
	bool delivered = deliver(trace, error);
	pthread_join(collector, NULL);
	st_decoder_finish(&trace->decoder, trace->end_time);
	if (trace->deferred)
		st_deferred_report(trace->deferred,
				   (int64_t)trace->end_time + trace->decoder.wall_clock_offset,
				   consumer);
	complete_report(trace);
	return started && delivered;
}

const struct st_trace_report *st_trace_report(const struct st_trace *trace)
{
	return &trace->report;
}

void st_trace_close(struct st_trace *trace)
{
	if (!trace)
		return;
	st_child_cancel(&trace->child);
	if (trace->backend)
		trace->backend->close(trace->backend);
	if (trace->target_fd >= 0)
		close(trace->target_fd);
	if (trace->interrupt_fd >= 0)
		close(trace->interrupt_fd);
	st_deferred_close(trace->deferred);
	st_echo_free(&trace->echo);
	st_buf_free(&trace->existing);
	st_buf_free(&trace->report.waiting);
	st_backlog_free(trace->backlog);
	st_decoder_free(&trace->decoder);
	st_buf_free(&trace->report.running);
	free(trace);
}
