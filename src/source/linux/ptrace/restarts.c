// Hides from a program the interruptions that ptrace causes; see BUGS in ptrace(2).
#include "source/linux/ptrace/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/user.h>

#define ERESTARTNOHAND 514
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
#define IGNORED_BY_DEFAULT (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

// The call that has just failed with EINTR, and its fourth argument. On arm64 the kernel has
// decided against a restart, and overwritten the first argument, before we get to look.
static bool interrupted_call(uint32_t tid, uint32_t *call, int *fourth)
{
#ifdef __x86_64__
	enum {
		USER32_CS = 0x23
	};
	struct user_regs_struct regs;
	if (ptrace(PTRACE_GETREGS, tid, 0, &regs) != 0 || regs.orig_rax >= ST_CALLS_PER_ABI ||
	    (int)regs.rax != -EINTR)
		return false;
	*call = (uint32_t)regs.orig_rax +
		(regs.cs == USER32_CS ? ST_CALLS_32_BIT : ST_CALLS_NATIVE);
	*fourth = (int)(regs.cs == USER32_CS ? regs.rsi : regs.r10);
	return true;
#else
	(void)tid, (void)call, (void)fourth;
	return false;
#endif
}

// If a handler runs after all, the kernel turns this back into EINTR.
static void restart(uint32_t tid)
{
#ifdef __x86_64__
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-ERESTARTNOHAND);
#else
	(void)tid;
#endif
}

void st_tracee_undo_attach(const struct st_tracer *tracer, const struct st_tracee *tracee)
{
	uint32_t call;
	int unused;
	if (interrupted_call(tracee->tid, &call, &unused) &&
	    !st_call_is(tracer->setup->calls, call, "close"))
		restart(tracee->tid);
}

// A time-out would start again too, and frequent signals would then keep it from ever expiring.
void st_tracee_undo_signal(struct st_tracer *tracer, uint32_t tid, int signal)
{
	const struct st_calls *calls = tracer->setup->calls;
	struct st_proc_status status;
	uint32_t call;
	int timeout;
	if (interrupted_call(tid, &call, &timeout) && timeout < 0 &&
	    (st_call_is(calls, call, "epoll_wait") || st_call_is(calls, call, "epoll_pwait")) &&
	    st_proc_status(tid, &status, &tracer->scratch) &&
	    (status.ignored | (IGNORED_BY_DEFAULT & ~status.caught)) & SIGNAL_BIT(signal))
		restart(tid);
}

bool st_tracee_restarts_unseen(struct st_tracer *tracer, const struct st_tracee *tracee,
			       int64_t result)
{
	struct st_proc_status status;
	return st_is_restart_code(-result) &&
	       st_proc_status(tracee->tid, &status, &tracer->scratch) &&
	       !(status.pending & ~(status.ignored | (IGNORED_BY_DEFAULT & ~status.caught)));
}
