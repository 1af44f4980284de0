// The ptrace back end, as systrail sees it: a process that sends records.
#include "source/linux/backend.h"

#include "source/linux/ptrace/seccomp_filter.h"
#include "source/linux/target.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct {
	const char *name;
	enum st_special_call special;
} special_calls[] = {
	{ "getsockopt", ST_ASKS_SOCKET },
	{ "chroot", ST_CHANGES_ROOT },
	{ "pivot_root", ST_CHANGES_ROOT },
	{ "setns", ST_CHANGES_ROOT },
	{ "io_uring_setup", ST_MAKES_URING },
	{ "restart_syscall", ST_RESTARTS },
	{ "clone", ST_CLONES },
	{ "clone3", ST_USES_AFFINITY },
	{ "fork", ST_USES_AFFINITY },
	{ "vfork", ST_USES_AFFINITY },
	{ "sched_getaffinity", ST_USES_AFFINITY },
	{ "sched_setaffinity", ST_USES_AFFINITY },
};

struct ptrace_backend {
	struct st_backend backend;
	struct st_tracer_setup setup;
	struct st_buf filter;
	pid_t tracer;
	bool halted;
};

static bool follow(struct st_backend *backend, uint32_t pid, int pidfd, struct st_error *error)
{
	struct ptrace_backend *self = (struct ptrace_backend *)backend;
	int ends[2], code = ECHILD;
	(void)pidfd;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return st_fail_errno(error, "cannot start the tracer");
	backend->fd = ends[0];
	self->setup.target = pid;
	self->setup.channel = ends[1];
	self->tracer = fork();
	if (self->tracer == 0)
		st_tracer_main(&self->setup);
	bool forked = self->tracer > 0 || st_fail_errno(error, "cannot start the tracer");
	close(ends[1]);
	if (forked)
		TEMP_FAILURE_RETRY(recv(backend->fd, &code, sizeof code, 0));
	return forked && (code == 0 || st_target_explain_refusal(pid, code, error));
}

static enum st_drained drain(struct st_backend *backend, struct st_backlog *backlog)
{
	const struct ptrace_backend *self = (struct ptrace_backend *)backend;
	char *batch = st_backlog_reserve(backlog);
	if (!batch)
		return ST_DRAINED_BLOCKED;
	ssize_t size =
		recv(backend->fd, batch, ST_TRACER_MESSAGE_MAX, self->halted ? 0 : MSG_DONTWAIT);
	if (size > 0)
		st_backlog_commit(backlog, (size_t)size);
	return size > 0			     ? ST_DRAINED_SOME
	       : size < 0 && errno == EAGAIN ? ST_DRAINED_NOTHING
					     : ST_DRAINED_ALL;
}

static struct st_entry entry(struct st_backend *backend, uint32_t tid)
{
	const struct ptrace_backend *self = (struct ptrace_backend *)backend;
	struct st_entry found = self->setup.shared->entries[tid % ST_ENTRIES];
	// Under the filter we see few calls, so an empty entry says nothing about when one began.
	found.tid = found.tid || !self->setup.launched ? found.tid : ST_NO_ID;
	return found;
}

static void ignore_socket(struct st_backend *backend, uint64_t inode)
{
	((struct ptrace_backend *)backend)->setup.shared->ignored[inode % ST_IGNORED_SOCKETS] =
		inode;
}

static void halt(struct st_backend *backend, struct st_trace_report *report)
{
	struct ptrace_backend *self = (struct ptrace_backend *)backend;
	kill(self->tracer, ST_TRACER_HALT);
	self->halted = true;
	(void)report;
}

static void close_backend(struct st_backend *backend)
{
	struct ptrace_backend *self = (struct ptrace_backend *)backend;
	if (backend->fd >= 0)
		close(backend->fd);
	if (self->tracer > 0) {
		kill(self->tracer, ST_TRACER_HALT);
		TEMP_FAILURE_RETRY(waitpid(self->tracer, NULL, self->setup.launched ? WNOHANG : 0));
	}
	if (self->setup.shared != MAP_FAILED)
		munmap(self->setup.shared, sizeof(struct st_tracer_shared));
	st_buf_free(&self->filter);
	free(self);
}

static bool set_up(struct ptrace_backend *self, const struct st_trace_options *options,
		   struct st_error *error)
{
	struct st_tracer_setup *setup = &self->setup;
	setup->shared = mmap(NULL, sizeof(struct st_tracer_shared), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	setup->launched = options->command;
	setup->follow_children = options->follow_children;
	setup->want_images = options->handlers & ST_HANDLER_IMAGE || options->stacks;
	setup->want_stacks = options->stacks;
	for (uint32_t call = 0; call < ST_CALL_COUNT; call++)
		for (size_t i = 0; i < ST_COUNT(special_calls); i++)
			if (st_call_is(setup->calls, call, special_calls[i].name))
				setup->specials[call] = (uint8_t)special_calls[i].special;
	st_seccomp_build(&self->filter, setup);
	if (!st_proc_is_ours())
		return st_fail(
			error, ENOENT,
			"ptrace needs a /proc of this pid namespace; mount one, as unshare --mount-proc does");
	return (setup->shared != MAP_FAILED && !self->filter.failed) || st_fail_memory(error);
}

struct st_backend *st_ptrace_open(const struct st_trace_options *options,
				  const struct st_calls *calls, struct st_error *error)
{
	struct ptrace_backend *self = calloc(1, sizeof *self);
	if (!self) {
		st_fail_memory(error);
		return NULL;
	}
	self->backend = (struct st_backend){ "ptrace",
					     -1,
					     follow,
					     drain,
					     entry,
					     ignore_socket,
					     halt,
					     close_backend,
					     st_seccomp_install,
					     &self->filter };
	self->setup.calls = calls;
	if (set_up(self, options, error))
		return &self->backend;
	close_backend(&self->backend);
	return NULL;
}
