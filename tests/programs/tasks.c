// Processes, threads, signals and libraries.
#include "expect.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void await(pid_t child)
{
	must(waitpid(child, NULL, 0));
	expect("Process/Signal|||signal=SIGCHLD;sender=%d", child);
}

static void children(void)
{
	pid_t child = must(fork());
	if (child == 0)
		_exit(3);
	expect("Process/Start|||ppid=%d;uid=%d;cwd=~;argv=[*, 'children']", getpid(),
	       (int)getuid());
	expect("Process/Stop|||exit_code=3;signal=None");
	await(child);
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): the tracer must cope with it
	if ((child = vfork()) == 0) {
		execl("missing", "zero", "one two", "", NULL);
		execl("/proc/self/exe", "other", "--exit", NULL);
		_exit(1);
	}
	expect("Process/Start|||ppid=%d", getpid());
	expect("Process/Exec|~/missing|ENOENT|given=missing;argv=['zero', 'one two', ''];cwd=~");
	expect("Process/Exec|*/tasks*|SUCCESS|given=/proc/self/exe;argv=['other', '--exit'];cwd=~");
	expect("Process/Stop||SUCCESS|exit_code=0;argv=['other', '--exit']");
	await(child);
}

static void on_signal(int number)
{
	(void)number;
}

static void signals(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	expect("Process/Signal|||signal=SIGUSR1;sender=%d", getpid());
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	pid_t child = must(fork());
	if (child == 0)
		__builtin_trap();
	expect("Process/Start|||");
	expect("Process/Signal|||signal=SIG[IT]*;sender=None");
	expect("Process/Stop|||signal=SIG[IT]*;exit_code=None");
	await(child);
}

static void *name_self(void *name)
{
	prctl(PR_SET_NAME, name);
	return NULL;
}

static void *exec_self(void *unused)
{
	execl("/proc/self/exe", "from-thread", "--exit", NULL);
	return unused;
}

static void threads(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, name_self, "worker");
	pthread_join(thread, NULL);
	usleep(200000); // the join returns a moment before the thread is gone
	expect("Thread/Start|||");
	expect("Thread/Stop|||name=worker");
	pid_t child = must(fork());
	if (child == 0 && pthread_create(&thread, NULL, exec_self, NULL) == 0)
		pause();
	expect("Process/Start|||");
	expect("Thread/Start|||");
	expect("Thread/Stop|||");
	expect("Process/Exec|*|SUCCESS|argv=['from-thread', '--exit']");
	expect("Process/Stop||SUCCESS|");
	await(child);
}

static void libraries(void)
{
	struct link_map *map = NULL;
	void *library = dlopen("libresolv.so.2", RTLD_NOW);
	must(library ? dlinfo(library, RTLD_DI_LINKMAP, &map) : -1);
	unsigned long base = map ? map->l_addr : 0;
	expect("Image/Load|/*/libresolv*||base=%#lx", base);
	must(library ? dlclose(library) : -1);
	expect("Image/Unload|/*/libresolv*||base=%#lx", base);
}

// A call that a sandbox refuses never reaches the kernel's tracepoint for entries.
static void refusals(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mkdirat, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, rules }));
	must_fail(syscall(SYS_sched_yield));
	expect("Process/CallFailed||EPERM|syscall=sched_yield");
	must_fail(syscall(SYS_mkdirat, -100, "refused", 0700));
	expect("FileIO/Create|~/refused|EPERM|");
	must_fail(syscall(600));
	expect("Process/CallFailed||ENOSYS|syscall=syscall_600");
	must_fail(kill(0x3fffffff, 0));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "children", children },   { "signals", signals },   { "threads", threads },
		{ "libraries", libraries }, { "refusals", refusals }, { 0 },
	};
	return argc < 2 ? 2 : strcmp(argv[1], "--exit") == 0 ? 0 : run_scenario(argv, scenarios);
}
