// Many threads or processes. Usage: crowd threads|storm|reuse COUNT
// It prints a line when it is ready, and starts when it reads one.
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t start;
static int sink;

static void write_one(void)
{
	if (write(sink, "x", 1) != 1)
		err(1, "write");
}

static void pause_for_test(void)
{
	char byte;
	if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
		err(1, "pause");
}

static void *write_once(void *unused)
{
	pthread_barrier_wait(&start);
	write_one();
	return unused;
}

static void threads(unsigned count)
{
	static pthread_t all[4096];
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * 1024);
	pthread_barrier_init(&start, NULL, count + 1);
	for (unsigned i = 0; i < count; i++)
		if (pthread_create(&all[i], &small, write_once, NULL) != 0)
			errx(1, "pthread_create");
	pause_for_test();
	pthread_barrier_wait(&start);
	for (unsigned i = 0; i < count; i++)
		pthread_join(all[i], NULL);
}

static void run_child(const char *program)
{
	pid_t child = fork();
	if (child == 0) {
		write_one();
		_exit(program ? execl(program, program, NULL) : 0);
	}
	if (child < 0)
		err(1, "fork");
}

// In two halves, so that a test can compare the tracer's memory after each.
static void storm(unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		if (i % (count / 2) == 0)
			pause_for_test();
		run_child(NULL);
		while (i % 10 == 9 && wait(NULL) > 0)
			continue;
	}
	pause_for_test();
}

// Only in a pid namespace of the test's own.
static void reuse(unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		int last = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
		if (getppid() > 10 || write(last, "499", 3) != 3 || close(last) != 0)
			err(1, "ns_last_pid");
		run_child(i % 2 ? "/bin/false" : "/bin/true");
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3 || (sink = open("/dev/null", O_WRONLY)) < 0)
		return 2;
	unsigned count = (unsigned)strtoul(argv[2], NULL, 10);
	(strcmp(argv[1], "threads") == 0 ? threads
	 : strcmp(argv[1], "storm") == 0 ? storm
					 : reuse)(count);
	return 0;
}
