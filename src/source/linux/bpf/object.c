#include "source/linux/bpf/object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static ST_PRINTF(2, 0) int print_warning(enum libbpf_print_level level, const char *format,
					 va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

void st_bpf_set_verbose(bool verbose)
{
	libbpf_set_print(verbose ? print_warning : NULL);
}

bool st_bpf_object_open(struct st_bpf_object *self, struct st_str image, struct st_str config,
			struct st_error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "systrail");
	self->object = bpf_object__open_mem(image.data, image.size, &options);
	if (!self->object)
		return st_fail_errno(error, "cannot read the embedded eBPF programs");
	struct bpf_map *constants = bpf_object__find_map_by_name(self->object, ".rodata");
	return config.size == 0 ||
	       bpf_map__set_initial_value(constants, config.data, config.size) == 0 ||
	       st_fail_errno(error, "cannot configure the eBPF programs");
}

static bool explain_refusal(const char *step, struct st_error *error)
{
	int code = errno;
	if (code == EPERM || code == ENOSYS)
		return st_fail(
			error, EPERM, "eBPF is not permitted; %s",
			geteuid()
				? "run systrail with sudo"
				: "root needs CAP_BPF and CAP_PERFMON (for a container: --privileged) and a kernel that is not locked down");
	if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
		return st_fail(
			error, ENOTSUP,
			"eBPF needs /sys/kernel/btf/vmlinux; mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
	return st_fail(
		error, ENOTSUP,
		"the kernel would not %s the eBPF programs: %s; they need Linux 5.17 or later, and -v shows its reasons",
		step, strerror(code));
}

bool st_bpf_object_load(struct st_bpf_object *self, struct st_error *error)
{
	return bpf_object__load(self->object) == 0 || explain_refusal("load", error);
}

bool st_bpf_object_attach(struct st_bpf_object *self, struct st_error *error)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, self->object)
	{
		if (!bpf_program__autoload(program))
			continue;
		if (self->link_count == ST_MAX_LINKS ||
		    !(self->links[self->link_count] = bpf_program__attach(program)))
			return explain_refusal("attach", error);
		self->link_count++;
	}
	return true;
}

uint64_t st_bpf_object_detach(struct st_bpf_object *self)
{
	uint64_t skipped = 0;
	struct bpf_program *program;
	if (self->link_count == 0)
		return 0;
	while (self->link_count)
		bpf_link__destroy(self->links[--self->link_count]);
	bpf_object__for_each_program(program, self->object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof info;
		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			skipped += info.recursion_misses;
	}
	return skipped;
}

void st_bpf_object_close(struct st_bpf_object *self)
{
	st_bpf_object_detach(self);
	bpf_object__close(self->object);
	self->object = NULL;
}
