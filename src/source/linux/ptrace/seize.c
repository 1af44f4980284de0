// Takes hold of the threads to trace.
#include "source/linux/ptrace/tracer.h"

#include "source/linux/clock.h"
#include "source/linux/proc/collecting.h"
#include "source/linux/proc/rundown.h"

#include <errno.h>
#include <unistd.h>

#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | \
	 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

// Without a tracer, every call that the filter picks would fail. Better to die than to run on so.
static int seize_command(struct st_tracer *tracer)
{
	uint32_t pid = tracer->setup->target;
	if (ptrace(PTRACE_SEIZE, pid, 0, OPTIONS | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL) != 0)
		return errno;
	return st_tracer_add(tracer, pid, pid, ST_TRACEE_ARMED) ? 0 : ENOMEM;
}

// Stopping a thread interrupts its call, so we note beforehand which one that is.
static void note_interrupted_call(struct st_tracer *tracer, struct st_tracee *tracee)
{
	struct st_call_record call;
	tracee->resuming = st_proc_current_call(tracee->tid, &call, &tracer->scratch);
	if (tracee->resuming && st_call_is_32_bit(call.call))
		st_normalise_32_bit_call(&call, tracer->setup->calls->plans);
	if (tracee->resuming)
		tracer->setup->shared->entries[tracee->tid % ST_ENTRIES] =
			(struct st_entry){ 0, tracee->tid, call.call };
}

// Returns an errno. A thread that has ended, or that the kernel has handed us already, is no error.
static int seize_thread(struct st_tracer *tracer, uint32_t tid)
{
	struct st_proc_status status;
	struct st_record head = { .tid = tid, .time = st_record_time() };
	if (ptrace(PTRACE_SEIZE, tid, 0, OPTIONS) != 0) {
		int code = errno;
		bool gone = !st_proc_status(tid, &status, &tracer->scratch) || status.ended;
		return gone || status.tracer == (uint32_t)getpid() ? 0 : code;
	}
	st_rundown_introduce(&tracer->out, head, &status, &tracer->scratch);
	struct st_tracee *tracee = st_tracer_add(tracer, tid, status.pid, ST_TRACEE_TRACED);
	if (!tracee)
		return ENOMEM;
	tracee->nested = status.nested;
	note_interrupted_call(tracer, tracee);
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	return 0;
}

static int seize_process(struct st_tracer *tracer, uint32_t pid, struct st_map *refused)
{
	struct st_buf tids = { 0 };
	int code = 0;
	if (pid == (uint32_t)getpid() || pid == (uint32_t)getppid() ||
	    st_map_find(refused, ST_BYTES(pid)))
		return 0;
	st_proc_list(st_proc_path(pid, "task").text, &tids);
	ST_EACH_ID(tid, &tids)
		if (code == 0 && !st_tracer_find(tracer, *tid))
			code = seize_thread(tracer, *tid);
	st_buf_free(&tids);
	if (code == 0 || pid == tracer->setup->target)
		return code;
	st_map_obtain(refused, ST_BYTES(pid), 0);
	st_tracer_notice(tracer, "cannot trace process %u, a descendant: %s", pid, strerror(code));
	return 0;
}

// A thread that we do not hold yet can make another, so we look until there is nothing new.
int st_tracer_seize(struct st_tracer *tracer)
{
	if (tracer->setup->launched)
		return seize_command(tracer);
	struct st_buf pids = { 0 };
	struct st_map refused = { 0 };
	int code = 0;
	for (size_t held = SIZE_MAX; code == 0 && held != tracer->tracees.count;) {
		held = tracer->tracees.count;
		st_proc_family(tracer->setup->target, tracer->setup->follow_children, &pids);
		ST_EACH_ID(pid, &pids)
			code = code ? code : seize_process(tracer, *pid, &refused);
	}
	st_buf_free(&pids);
	st_map_free(&refused, NULL);
	return code || tracer->tracees.count ? code : ESRCH;
}
