// Keeps two empty programs on the system-call tracepoints until its standard input ends.
#include "source/linux/bpf/object.h"

#include <err.h>
#include <stdio.h>

extern const struct st_str st_empty;

int main(void)
{
	struct st_bpf_object programs = { 0 };
	struct st_error error;
	const struct btf *kernel = st_bpf_kernel_types(&error);
	if (!kernel || !st_bpf_object_open(&programs, st_empty, kernel, &error) ||
	    !st_bpf_object_load(&programs, &error) || !st_bpf_object_attach(&programs, &error))
		errx(1, "%s", error.message);
	puts("ready");
	fflush(stdout);
	getchar();
	st_bpf_object_close(&programs);
	return 0;
}
