// The tracer's loop: waits for stops, has each one recorded, and lets the thread go on.
#include "source/linux/ptrace/tracer.h"

#include "base/units.h"
#include "source/linux/clock.h"
#include "source/linux/records.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Waking a sleeping processor costs several times what the rest of a stop does. So after a stop
// we look for the next one for a while before we sleep.
#define SPIN_TIME ((uint64_t)(150 * ST_MICROSECOND))
// On a busy machine no processor sleeps, and giving ours up costs a whole time slice.
#define SLOW_YIELD ((uint64_t)(500 * ST_MICROSECOND))
#define SPIN_PAUSE ((uint64_t)(100 * ST_MILLISECOND))
#define SEND_EVERY ((uint64_t)(10 * ST_MILLISECOND))
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define MAX_BATCH 4096

struct stop {
	pid_t tid;
	int status;
};

void st_tracer_notice(struct st_tracer *tracer, const char *format, ...)
{
	char line[ST_PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);
	struct st_record head = st_record_head(ST_RECORD_NOTICE, sizeof head, 0, 0);
	st_record_add(&tracer->out, &head, st_str_of(line));
}

// Each message holds whole records. Waiting for room holds the traced program up, and loses
// nothing.
static void send_records(struct st_tracer *tracer)
{
	for (struct st_str rest = st_buf_view(&tracer->out); rest.size && !tracer->halted;) {
		size_t size = 0;
		while (size < rest.size && size + ST_PADDED(ST_RECORD_MAX) <= ST_TRACER_MESSAGE_MAX)
			size += ST_PADDED(
				((const struct st_record *)(const void *)(rest.data + size))->size);
		if (send(tracer->setup->channel, rest.data, size, MSG_NOSIGNAL) < 0)
			break;
		rest = st_str_from(rest, size);
	}
	tracer->out.size = 0;
}

static bool is_traced(const struct st_tracer *tracer, const struct st_tracee *tracee)
{
	return tracee && tracee->mode == ST_TRACEE_TRACED && !tracer->halted;
}

static void resume(struct st_tracer *tracer, struct st_tracee *tracee, pid_t tid, int signal)
{
	// Under the filter, the kernel stops a thread by itself at the calls that we want.
	bool every_call =
		!tracer->setup->launched || (is_traced(tracer, tracee) && tracee->in_call);
	bool let_go = !tracer->setup->launched && !is_traced(tracer, tracee);
	ptrace(let_go	    ? PTRACE_DETACH
	       : every_call ? PTRACE_SYSCALL
			    : PTRACE_CONT,
	       tid, 0, (long)signal);
	if (let_go)
		st_tracer_remove(tracer, tracee);
}

static void on_call(struct st_tracer *tracer, struct st_tracee *tracee)
{
	struct __ptrace_syscall_info info;
	if (tracer->halted || tracee->mode == ST_TRACEE_UNTRACED ||
	    ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof info, &info) < 0)
		return;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		st_tracee_leave(tracer, tracee, info.exit.rval);
	else if (info.op != PTRACE_SYSCALL_INFO_NONE)
		st_tracee_enter(tracer, tracee, &info);
}

// The sender's pid is as the receiver's namespace has it.
static void on_signal(struct st_tracer *tracer, struct st_tracee *tracee, int signal)
{
	siginfo_t info = { 0 };
	if (!tracee || !is_traced(tracer, tracee) ||
	    ptrace(PTRACE_GETSIGINFO, tracee->tid, 0, &info) < 0)
		return;
	bool sent = info.si_code == SI_USER || info.si_code == SI_QUEUE ||
		    info.si_code == SI_TKILL || signal == SIGCHLD;
	st_tracee_signal(tracer, tracee, signal,
			 sent && !tracee->nested ? (uint32_t)info.si_pid : 0);
}

static uint32_t event_message(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (uint32_t)message;
}

static struct st_tracee *on_event(struct st_tracer *tracer, struct st_tracee *tracee, int event)
{
	pid_t tid = (pid_t)tracee->tid;
	if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK ||
	    event == PTRACE_EVENT_CLONE) {
		uint32_t child = event_message(tid);
		if (child && !st_tracer_find(tracer, child))
			st_tracer_meet_child(tracer, child, tracee);
	} else if (event == PTRACE_EVENT_EXEC) {
		return st_tracer_exec(tracer, tracee->tid, event_message(tid));
	} else if (event == PTRACE_EVENT_EXIT && tracee->tid != tracee->pid) {
		st_proc_comm(tracee->tid, tracee->comm, &tracer->scratch);
	} else if (event == PTRACE_EVENT_STOP && tracee->resuming) {
		st_tracee_undo_attach(tracer, tracee);
	} else if (event == PTRACE_EVENT_SECCOMP) {
		on_call(tracer, tracee);
	}
	return tracee;
}

static void handle(struct st_tracer *tracer, struct stop stop)
{
	struct st_tracee *tracee = st_tracer_find(tracer, (uint32_t)stop.tid);
	int signal = WSTOPSIG(stop.status), event = stop.status >> 16;
	// Only a launched command: one that we attach to would stay moved if we were killed.
	if (tracer->setup->launched && is_traced(tracer, tracee) && WIFSTOPPED(stop.status) &&
	    (signal == SYSCALL_STOP || event == PTRACE_EVENT_SECCOMP))
		st_company_note_stop(&tracer->company, tracee->tid);
	else
		st_company_part(&tracer->company);
	if (!WIFSTOPPED(stop.status)) {
		if (tracee)
			st_tracee_exit(tracer, tracee, stop.status);
		return;
	}
	if (!tracee && !tracer->halted)
		tracee = st_tracer_meet_child(tracer, (uint32_t)stop.tid, NULL);
	// Job control: the thread stays stopped, and we hear when it is continued.
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP &&
	    (tracer->setup->launched || is_traced(tracer, tracee))) {
		ptrace(PTRACE_LISTEN, stop.tid, 0, 0);
		return;
	}
	if (tracee && event)
		tracee = on_event(tracer, tracee, event);
	else if (tracee && signal == SYSCALL_STOP)
		on_call(tracer, tracee);
	else
		on_signal(tracer, tracee, signal);
	if (!event && signal != SYSCALL_STOP)
		st_tracee_undo_signal(tracer, (uint32_t)stop.tid, signal);
	resume(tracer, tracee, stop.tid, event || signal == SYSCALL_STOP ? 0 : signal);
}

// Takes every stop before it handles any: the kernel always reports the same thread first, so a
// busy one would starve the rest. Returns how many there were, or -1 if no thread is left.
static int handle_stops(struct st_tracer *tracer)
{
	static struct stop stops[MAX_BATCH];
	int count = 0, limit = tracer->tracees.count == 1 ? 1 : MAX_BATCH;
	while (count < limit &&
	       (stops[count].tid = waitpid(-1, &stops[count].status, __WALL | WNOHANG)) > 0)
		count++;
	if (count == 0)
		return stops[0].tid < 0 ? -1 : 0;
	for (int i = 0; i < count; i++)
		handle(tracer, stops[i]);
	return count;
}

// Sending wakes systrail, so between stops that follow each other we sleep without it.
static bool wait_for_stop(uint64_t nanoseconds)
{
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	return sigtimedwait(&wanted, NULL, &(struct timespec){ .tv_nsec = (long)nanoseconds }) > 0;
}

// Returns whether we have been told to halt.
static bool take_signal(bool wait)
{
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, ST_TRACER_HALT);
	if (wait)
		sigaddset(&wanted, SIGCHLD);
	return sigtimedwait(&wanted, NULL, wait ? NULL : &(struct timespec){ 0 }) == ST_TRACER_HALT;
}

static void record_until_halted(struct st_tracer *tracer)
{
	cpu_set_t processors;
	bool can_spin = sched_getaffinity(0, sizeof processors, &processors) != 0 ||
			CPU_COUNT(&processors) > 1;
	uint64_t last_stop = 0, last_send = 0, spin_from = 0;
	for (int count; (count = handle_stops(tracer)) >= 0;) {
		uint64_t now = st_record_time();
		last_stop = count ? now : last_stop;
		bool idle = !count && (!can_spin || tracer->company.guest || now < spin_from ||
				       now - last_stop > SPIN_TIME);
		if (idle && now - last_send < SEND_EVERY && wait_for_stop(SEND_EVERY))
			continue;
		// It has paused, or shares a processor with something else.
		if (idle && (now - last_send < SEND_EVERY || now - last_stop > SLOW_YIELD))
			st_company_part(&tracer->company);
		if (idle || now - last_send > SEND_EVERY ||
		    tracer->out.size > ST_TRACER_MESSAGE_MAX) {
			send_records(tracer);
			last_send = now;
			if (take_signal(idle && !tracer->company.guest))
				break;
		} else if (!count) {
			sched_yield();
			spin_from =
				st_record_time() - now > SLOW_YIELD ? now + SPIN_PAUSE : spin_from;
		}
	}
	// The target's own exit may be what ended the trace, and be behind its threads'.
	for (int turn = 0; turn < 4 && handle_stops(tracer) > 0; turn++)
		continue;
	st_company_part(&tracer->company);
	if (tracer->setup->launched && tracer->tracees.count)
		st_tracer_notice(
			tracer,
			"systrail-keeper (%d) stays until the command's processes end; killing it kills them",
			getpid());
	send_records(tracer);
}

static void keep_command_running(struct st_tracer *tracer)
{
	struct stop stop;
	prctl(PR_SET_NAME, "systrail-keeper");
	ST_MAP_EACH(struct st_tracee, tracee, &tracer->tracees)
		if (tracee->closing >= 0)
			close(tracee->closing);
	st_map_free(&tracer->tracees, NULL);
	while ((stop.tid = waitpid(-1, &stop.status, __WALL)) > 0)
		handle(tracer, stop);
}

// We hold on to nothing of systrail's: no terminal, no folder, and no pipe that a reader waits on.
static void stand_apart(int channel)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigaddset(&blocked, ST_TRACER_HALT);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, ST_TRACER_HALT);
	prctl(PR_SET_NAME, "systrail-ptrace");
	setsid();
	if (chdir("/") != 0)
		_exit(1);
	for (int fd = 0; fd < channel; fd++)
		close(fd);
	closefrom(channel + 1);
}

_Noreturn void st_tracer_main(const struct st_tracer_setup *setup)
{
	struct st_tracer tracer = { .setup = setup };
	stand_apart(setup->channel);
	int code = st_tracer_seize(&tracer);
	if (send(setup->channel, &code, sizeof code, MSG_NOSIGNAL) > 0 && code == 0)
		record_until_halted(&tracer);
	tracer.halted = true;
	// Our exit lets go of whatever we attached to. Closing first would announce it too early.
	if (setup->launched && handle_stops(&tracer) >= 0) {
		close(setup->channel);
		keep_command_running(&tracer);
	}
	_exit(0);
}
