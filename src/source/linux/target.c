#include "source/linux/target.h"

#include "source/linux/proc/proc.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

// A process lives on after its first thread has ended.
static bool has_ended(uint32_t pid, const struct st_proc_status *status, struct st_buf *scratch)
{
	return status->ended && (!st_proc_list(st_proc_path(pid, "task").text, scratch) ||
				 scratch->size <= sizeof pid);
}

static bool check(uint32_t *pid, struct st_buf *scratch, struct st_error *error)
{
	struct st_proc_status status;
	if (!st_proc_is_ours() || !st_proc_status(*pid, &status, scratch))
		return true; // pidfd_open will say
	*pid = status.pid;
	if (status.kernel_thread)
		return st_fail(
			error, EINVAL,
			"process %u is a kernel thread, which makes no system calls; -s shows the kernel's work",
			*pid);
	if (has_ended(*pid, &status, scratch))
		return st_fail(
			error, ESRCH,
			"process %u has already ended; its parent, %u, has yet to collect it", *pid,
			status.ppid);
	return true;
}

int st_target_open(uint32_t *pid, struct st_error *error)
{
	struct st_buf scratch = { 0 };
	bool plausible = check(pid, &scratch, error);
	st_buf_free(&scratch);
	if (!plausible || (*pid == (uint32_t)getpid() &&
			   !st_fail(error, EINVAL, "process %u is systrail itself", *pid)))
		return -1;
	int fd = pidfd_open((pid_t)*pid, 0);
	if (fd < 0 && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
		st_fail(error, ESRCH,
			"there is no process %u; find its pid with ps or pgrep, or put -- before a command that is named like a number",
			*pid);
	else if (fd < 0)
		st_fail_errno(error, "cannot watch process %u", *pid);
	return fd;
}

static long yama_scope(struct st_buf *scratch)
{
	st_proc_read((struct st_proc_path){ "/proc/sys/kernel/yama/ptrace_scope" }, scratch);
	return strtol(st_buf_c_str(scratch), NULL, 10);
}

bool st_target_explain_refusal(uint32_t pid, int code, struct st_error *error)
{
	struct st_buf scratch = { 0 };
	struct st_proc_status status;
	char debugger[ST_COMM_SIZE];
	long scope = yama_scope(&scratch);
	st_proc_status(pid, &status, &scratch);
	st_proc_comm(status.tracer, debugger, &scratch);
	st_buf_free(&scratch);
	const struct passwd *owner = getpwuid(status.uid);
	if (code != EPERM)
		return st_fail(error, code, "cannot trace process %u: %s", pid, strerror(code));
	if (status.tracer)
		return st_fail(
			error, code,
			"process %u is already being debugged by %s (%u); detach that, or use eBPF (as root), which works alongside it",
			pid, debugger, status.tracer);
	if (geteuid() != 0 && status.uid != geteuid())
		return st_fail(error, code,
			       "process %u belongs to another user (%s); run systrail with sudo",
			       pid, owner ? owner->pw_name : "unnamed");
	if (scope > 0 && geteuid() != 0)
		return st_fail(
			error, code,
			"the kernel does not let us trace process %u, because kernel.yama.ptrace_scope is %ld; run systrail with sudo, or start the program under it",
			pid, scope);
	return st_fail(
		error, code,
		"the kernel does not let us trace process %u, which may be privileged or in a sandbox; %s",
		pid,
		geteuid() ? "run systrail with sudo" : "in a container, add --cap-add SYS_PTRACE");
}
