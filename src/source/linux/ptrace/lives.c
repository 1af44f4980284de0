// Forks, execs, signals and exits under ptrace.
#include "source/linux/ptrace/tracer.h"

#include "source/linux/clock.h"
#include "source/linux/proc/collecting.h"
#include "source/linux/proc/rundown.h"
#include "source/linux/records.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct st_tracee *st_tracer_find(const struct st_tracer *tracer, uint32_t tid)
{
	return st_map_find(&tracer->tracees, ST_BYTES(tid));
}

struct st_tracee *st_tracer_add(struct st_tracer *tracer, uint32_t tid, uint32_t pid,
				enum st_tracee_mode mode)
{
	struct st_tracee *tracee = st_map_obtain(&tracer->tracees, ST_BYTES(tid), sizeof *tracee);
	if (tracee)
		*tracee = (struct st_tracee){ tid, pid, (uint8_t)mode, .call.head.tid = tid,
					      .closing = -1 };
	return tracee;
}

void st_tracer_remove(struct st_tracer *tracer, struct st_tracee *tracee)
{
	if (!tracee)
		return;
	if (tracee->closing >= 0)
		close(tracee->closing);
	st_buf_free(&tracee->exec_name);
	st_map_remove(&tracer->tracees, tracee);
}

static uint8_t name_link(struct st_tracer *tracer, struct st_tracee *tracee, const char *link,
			 uint8_t slot)
{
	int kind = st_tracee_name(tracer, tracee, st_proc_path(tracee->tid, "%s", link), -1, slot);
	return kind == ST_NOTHING_THERE ? ST_NO_SLOT : slot;
}

struct st_tracee *st_tracer_meet_child(struct st_tracer *tracer, uint32_t tid,
				       struct st_tracee *caller)
{
	struct st_task_record record;
	struct st_proc_status status;
	if (!st_rundown_task(&record, st_record_head(ST_RECORD_FORKED, 0, tid, st_record_time()),
			     &status, &tracer->scratch) ||
	    status.ended || status.tracer != (uint32_t)getpid())
		return NULL; // it stopped before its parent did, and has come and gone
	bool thread = status.pid != tid;
	if (caller && caller->mode == ST_TRACEE_TRACED)
		st_tracee_send_stack(tracer, caller, record.head.time, true);
	caller = caller ? caller : st_tracer_find(tracer, thread ? status.pid : status.ppid);
	bool watched = !caller || caller->mode == ST_TRACEE_TRACED;
	bool traced = watched && (thread || tracer->setup->follow_children);
	if (caller && traced && !thread)
		record.cwd_slot = name_link(tracer, caller, "cwd", ST_SLOT_CWD);
	record.caller = caller ? caller->tid : 0;
	record.head.flags = traced ? 0 : ST_TASK_UNTRACED;
	if (traced || (watched && caller))
		st_record_add(&tracer->out, &record.head, ST_STR(""));
	struct st_tracee *tracee = st_tracer_add(tracer, tid, status.pid,
						 traced ? ST_TRACEE_TRACED : ST_TRACEE_UNTRACED);
	if (tracee)
		tracee->nested = status.nested;
	return tracee;
}

// The name as the kernel will have it.
void st_tracee_before_exec(struct st_tracee *tracee, const struct st_call_plan *plan)
{
	struct st_call_record *call = &tracee->call;
	uint64_t name = call->args[plan->items[0].arg], argv = call->args[plan->sequel_arg],
		 word = st_word_size(call);
	uint32_t fd = (uint32_t)call->args[plan->on[0].arg];
	char first = '/';
	tracee->exec_name.size = 0;
	st_read_caller(call, &first, 1, name);
	if (first != '/' && !st_operand_is_cwd(&plan->on[0], fd))
		st_buf_printf(&tracee->exec_name, "/dev/fd/%u%s", fd, first ? "/" : "");
	st_proc_string(tracee->tid, &tracee->exec_name, ST_PATH_MAX, name);
	tracee->exec_argument_count = 0;
	while (st_read_number(call, argv + tracee->exec_argument_count * word, word, 0))
		tracee->exec_argument_count++;
}

// The kernel puts an interpreter before a script's arguments.
static bool gained_arguments(const struct st_tracee *tracee, struct st_str arguments)
{
	size_t count = 0;
	for (; arguments.size; count++)
		st_str_split(&arguments, '\0');
	return tracee->exec_name.size && count > ST_MAX(tracee->exec_argument_count, 1);
}

// This befalls children that we do not follow too, since they have the filter.
static void warn_of_lost_privilege(struct st_tracer *tracer, uint32_t tid)
{
	struct stat program;
	struct st_proc_status status;
	char name[ST_COMM_SIZE];
	if (stat(st_proc_path(tid, "exe").text, &program) != 0 ||
	    !(program.st_mode & (S_ISUID | S_ISGID)) ||
	    !st_proc_status(tid, &status, &tracer->scratch))
		return;
	bool user = program.st_mode & S_ISUID && program.st_uid != status.effective_uid;
	st_proc_comm(tid, name, &tracer->scratch);
	if (user || (program.st_mode & S_ISGID && program.st_gid != status.effective_gid))
		st_tracer_notice(
			tracer,
			"'%s' is %s, but under ptrace it runs without that privilege; use eBPF, with sudo",
			name, user ? "setuid" : "setgid");
}

static void record_exec(struct st_tracer *tracer, struct st_tracee *tracee, uint32_t former)
{
	struct st_task_record record;
	struct st_proc_status status;
	struct st_record head = st_record_head(ST_RECORD_EXECED, 0, tracee->tid, st_record_time());
	if (!st_rundown_task(&record, head, &status, &tracer->scratch))
		return;

	st_rundown_arguments(&tracer->out, head, &tracer->scratch);
	record.head.flags =
		(gained_arguments(tracee, st_buf_view(&tracer->scratch)) ? ST_TASK_SCRIPT : 0) |
		(tracee->mode == ST_TRACEE_ARMED ? ST_TASK_LAUNCHED : 0);
	record.caller = former;
	record.duration = tracee->in_call ? head.time - tracee->call.head.time : ST_UNKNOWN;
	record.cwd_slot = name_link(tracer, tracee, "cwd", ST_SLOT_CWD);
	record.program_slot = name_link(tracer, tracee, "exe", ST_SLOT_SPARE);
	st_record_add(&tracer->out, &record.head, st_buf_view(&tracee->exec_name));
	if (tracer->setup->want_images)
		st_rundown_images(&tracer->out, head, tracee->pid, &tracer->probe);
	tracee->slots[ST_SLOT_SPARE].fingerprint = 0;
	tracee->first_stack = tracee->vdso = 0;
	tracee->mode = ST_TRACEE_TRACED;
}

struct st_tracee *st_tracer_exec(struct st_tracer *tracer, uint32_t tid, uint32_t former)
{
	struct st_tracee *tracee = st_tracer_find(tracer, tid),
			 *caller = st_tracer_find(tracer, former);
	if (caller && caller != tracee) {
		struct st_tracee leader = *tracee;
		*tracee = *caller;
		*caller = leader;
		tracee->tid = tracee->call.head.tid = tid;
		memset(tracee->slots, 0, sizeof tracee->slots);
		st_tracer_remove(tracer, caller);
	}
	warn_of_lost_privilege(tracer, tid);
	if (tracee->mode != ST_TRACEE_UNTRACED && !tracer->halted)
		record_exec(tracer, tracee, former);
	tracee->in_call = tracee->collecting = false;
	return tracee;
}

void st_tracee_signal(struct st_tracer *tracer, struct st_tracee *tracee, int signal,
		      uint32_t sender)
{
	struct st_signal_record record = { st_record_head(ST_RECORD_SIGNAL, sizeof record,
							  tracee->tid, st_record_time()),
					   tracee->pid, (uint32_t)signal, sender, "" };
	if (st_signal_is_own_doing(signal))
		st_tracee_send_stack(tracer, tracee, record.head.time, sender);
	st_record_add(&tracer->out, &record.head, ST_STR(""));
}

// The first thread can have ended before we attached, and then we never held it.
static bool is_last_thread(const struct st_tracer *tracer, const struct st_tracee *tracee)
{
	if (tracee->tid == tracee->pid || st_tracer_find(tracer, tracee->pid))
		return tracee->tid == tracee->pid;
	ST_MAP_EACH(const struct st_tracee, other, &tracer->tracees)
		if (other != tracee && other->pid == tracee->pid)
			return false;
	return true;
}

// A process's first thread is reported last, with the status of the whole.
void st_tracee_exit(struct st_tracer *tracer, struct st_tracee *tracee, int status)
{
	bool last = is_last_thread(tracer, tracee);
	if (tracee->mode == ST_TRACEE_TRACED) {
		if (last && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
			st_tracee_signal(tracer, tracee, SIGKILL,
					 0); // the one signal that does not stop for us
		struct st_exit_record record = { st_record_head(ST_RECORD_EXITED, sizeof record,
								tracee->tid, st_record_time()),
						 (uint32_t)status, "" };
		memcpy(record.comm, tracee->comm, sizeof record.comm);
		record.head.flags = last ? ST_EXIT_LAST : 0;
		st_record_add(&tracer->out, &record.head, ST_STR(""));
	}
	st_tracer_remove(tracer, tracee);
}
