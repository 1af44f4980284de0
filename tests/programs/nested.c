// Usage: nested [thread|crash|generated]
// Removes a folder that is not there, from a known chain of calls. The tests find the lines by
// their comments.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static volatile int sink;
static int *volatile target = (int *)&sink;

static inline __attribute__((always_inline)) void inlined(void)
{
	sink = rmdir("absent"); // in inlined
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
	*target = 1; // the crash
}

KEPT static void inner(void)
{
	inlined(); // in inner
	sink++;
}

KEPT static void *outer(void *unused)
{
	inner(); // in outer
	sink++;
	return unused;
}

// As a JIT would: code in anonymous memory that keeps a frame pointer, named in a perf map.
static int run_generated(void)
{
#ifdef __aarch64__
	// stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret
	static const unsigned code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#else
	// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char name[64], *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	snprintf(name, sizeof name, "/tmp/perf-%d.map", getpid());
	FILE *map = page == MAP_FAILED ? NULL : fopen(name, "w");
	if (!map)
		return 1;
	fprintf(map, "%lx %zx JS:made up\n", (unsigned long)page, sizeof code);
	fclose(map);
	memcpy(page, code, sizeof code);
	__builtin___clear_cache(page, page + sizeof code);
	void (*generated)(void (*)(void));
	memcpy(&generated, &page, sizeof generated);
	generated(inner);
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;
	if (strcmp(mode, "thread") == 0)
		return pthread_create(&thread, NULL, outer, NULL) || pthread_join(thread, NULL);
	if (strcmp(mode, "generated") == 0)
		return run_generated();
	if (strcmp(mode, "crash") == 0)
		target = NULL;
	outer(NULL); // in main
	return 0;
}
