#include "source/linux/launch.h"

#include "base/buf.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

enum step {
	STEP_READY,
	STEP_BECOME_USER,
	STEP_FIND,
	STEP_PREPARE,
	STEP_EXEC,
};

// What the child tells us.
struct report {
	enum step step;
	int code;
};

struct environment {
	char **variables;
	struct st_buf own; // the user's, each ending in a NUL
};

static bool describes_the_user(const char *variable)
{
	static const char *const prefixes[] = { "HOME=",  "USER=", "LOGNAME=",
						"SHELL=", "MAIL=", "SUDO_" };
	for (size_t i = 0; i < ST_COUNT(prefixes); i++)
		if (st_str_starts(st_str_of(variable), st_str_of(prefixes[i])))
			return true;
	return false;
}

// Made before the fork, after which a program with threads may not allocate.
static bool make_environment(struct environment *environment, const struct st_user *user)
{
	enum {
		OWN_VARIABLES = 4
	};
	size_t count = 0;
	while (environ[count])
		count++;
	char **next = environment->variables = calloc(count + OWN_VARIABLES + 1, sizeof(char *));
	if (!next)
		return false;
	for (char **each = environ; *each; each++)
		if (!user || !describes_the_user(*each))
			*next++ = *each;
	if (user)
		st_buf_printf(&environment->own, "HOME=%s%cUSER=%s%cLOGNAME=%s%cSHELL=%s%c",
			      user->home, 0, user->name, 0, user->name, 0, user->shell, 0);
	for (struct st_str rest = st_buf_view(&environment->own); rest.size;)
		*next++ = (char *)st_str_split(&rest, '\0').data;
	return !environment->own.failed;
}

static int why_not_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : access(path, X_OK) != 0 ? errno : 0;
}

// The search that execvp makes, done early so that a missing command is known before any file
// is emptied. Returns an errno.
static int find_program(const char *name, char program[PATH_MAX])
{
	const char *path = getenv("PATH");
	struct st_str folders = st_str_of(path ? path : DEFAULT_PATH);
	size_t size = strlen(name) + 1;
	int code = ENOENT;
	if (strchr(name, '/') && size <= PATH_MAX)
		return why_not_runnable(memcpy(program, name, size));
	do {
		struct st_str folder = st_str_split(&folders, ':');
		folder = folder.size ? folder : ST_STR(".");
		if (folder.size + 1 + size > PATH_MAX)
			continue;
		memcpy(program, folder.data, folder.size);
		program[folder.size] = '/';
		memcpy(program + folder.size + 1, name, size);
		int refusal = why_not_runnable(program);
		if (refusal == 0)
			return 0;
		if (refusal == EACCES && access(program, F_OK) == 0)
			code = EACCES;
	} while (folders.size);
	return code;
}

static void tell(int channel, enum step step, int code)
{
	struct report report = { step, code };
	if (send(channel, &report, sizeof report, MSG_NOSIGNAL) < 0 || step != STEP_READY)
		_exit(EXIT_FAILURE);
}

// Our handlers would swallow a Ctrl-C that is meant to end the command too.
static void reset_handlers(void)
{
	struct sigaction action;
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
}

static _Noreturn void run_child(const struct st_launch *launch, int channel,
				char *const *environment, bool ignores_children)
{
	char program[PATH_MAX], go;
	reset_handlers();
	if (ignores_children)
		signal(SIGCHLD, SIG_IGN);
	if (launch->user && !st_user_become(launch->user))
		tell(channel, STEP_BECOME_USER, errno);
	// Yama lets only an ancestor trace a process, unless it is told otherwise.
	prctl(PR_SET_PTRACER, (long)getppid());
	int code = find_program(launch->command[0], program);
	tell(channel, code ? STEP_FIND : STEP_READY, code);
	if (read(channel, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	prctl(PR_SET_PTRACER, 0L);
	if ((launch->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0) ||
	    (launch->before_exec && !launch->before_exec(launch->context)))
		tell(channel, STEP_PREPARE, errno);
	execvpe(program, launch->command, environment);
	tell(channel, STEP_EXEC, errno);
	_exit(EXIT_FAILURE);
}

static bool explain(const struct st_child *child, struct report report, struct st_error *error)
{
	const char *name = child->name, *cause = strerror(report.code);
	if (report.step == STEP_BECOME_USER)
		return st_fail(error, report.code,
			       "cannot run '%s' as another user: %s; --user needs root", name,
			       cause);
	if (report.step == STEP_PREPARE)
		return st_fail(error, report.code, "cannot prepare '%s' for tracing: %s", name,
			       cause);
	if (report.code == ENOENT)
		return st_fail(
			error, ST_COMMAND_NOT_FOUND, "cannot run '%s': %s", name,
			report.step == STEP_EXEC
				? "its interpreter or loader is missing; check its #! line or its architecture"
			: strchr(name, '/')
				? "no such file; check the path"
				: "command not found; check its spelling and PATH, or give its path");
	return st_fail(error, ST_COMMAND_NOT_RUNNABLE, "cannot run '%s': %s%s", name, cause,
		       report.code == EACCES
			       ? "; check that it is executable (chmod +x) for the user who runs it"
			       : "");
}

// A successful exec closes the channel, which counts as no complaint.
static bool hear(struct st_child *child, struct st_error *error)
{
	struct report report = { STEP_READY, 0 };
	TEMP_FAILURE_RETRY(read(child->channel, &report, sizeof report));
	return report.step == STEP_READY || explain(child, report, error);
}

static bool fork_child(struct st_child *child, const struct st_launch *launch,
		       char *const *environment, struct st_error *error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return st_fail_errno(error, "cannot start '%s'", child->name);
	child->channel = ends[0];
	// With SIGCHLD ignored, the kernel would throw the command's exit status away.
	struct sigaction inherited;
	bool ignores_children =
		sigaction(SIGCHLD, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
	if (ignores_children)
		signal(SIGCHLD, SIG_DFL);
	child->pid = fork();
	if (child->pid == 0) {
		close(ends[0]);
		run_child(launch, ends[1], environment, ignores_children);
	}
	bool forked = child->pid > 0 || st_fail_errno(error, "cannot start '%s'", child->name);
	close(ends[1]);
	return forked;
}

bool st_child_prepare(struct st_child *child, const struct st_launch *launch,
		      struct st_error *error)
{
	struct environment environment = { 0 };
	*child = (struct st_child){ .channel = -1, .name = launch->command[0] };
	bool ready = (make_environment(&environment, launch->user) || st_fail_memory(error)) &&
		     fork_child(child, launch, environment.variables, error) && hear(child, error);
	free(environment.variables);
	st_buf_free(&environment.own);
	if (!ready)
		st_child_cancel(child);
	return ready;
}

void st_child_release(struct st_child *child)
{
	send(child->channel, "", 1, MSG_NOSIGNAL);
}

bool st_child_confirm(struct st_child *child, struct st_error *error)
{
	bool started = hear(child, error);
	close(child->channel);
	child->channel = -1;
	return started;
}

void st_child_cancel(struct st_child *child)
{
	if (child->channel < 0)
		return;
	shutdown(child->channel, SHUT_RDWR);
	close(child->channel);
	if (child->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
	*child = (struct st_child){ .channel = -1 };
}
