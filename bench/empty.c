// Keeps two empty programs on the system-call tracepoints until its standard input ends.
#include "source/linux/bpf/object.h"

#include <err.h>
#include <stdio.h>

extern const struct st_str st_empty;

int main(void)
{
	struct st_bpf_object programs = { 0 };
	struct st_error error;
	if (!st_bpf_object_open(&programs, st_empty, &error) ||
	    !st_bpf_object_load(&programs, &error) || !st_bpf_object_attach(&programs, &error))
		errx(1, "%s", error.message);
	puts("ready");
	fflush(stdout);
	getchar();
	st_bpf_object_close(&programs);
	return 0;
}
