#include "source/linux/bpf/object.h"

#include "source/linux/bpf/few_types.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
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

struct btf *st_bpf_kernel_types(struct st_error *error)
{
	struct btf *kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!kernel)
		st_fail(error, ENOTSUP,
			"eBPF needs /sys/kernel/btf/vmlinux; mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF");
	return kernel;
}

int st_bpf_tracepoint_arguments(const struct btf *kernel, const struct bpf_program *program)
{
	char name[128];
	snprintf(name, sizeof name, "btf_trace_%s",
		 strchr(bpf_program__section_name(program), '/') + 1);
	int id = btf__find_by_name_kind(kernel, name, BTF_KIND_TYPEDEF);
	if (id < 0)
		return -1;
	const struct btf_type *pointer =
		btf__type_by_id(kernel, btf__type_by_id(kernel, (uint32_t)id)->type);
	return btf_vlen(btf__type_by_id(kernel, pointer->type)) - 1;
}

bool st_bpf_object_open(struct st_bpf_object *self, struct st_str image, const struct btf *kernel,
			struct st_error *error)
{
	// The path must be given now, but is read only at loading. So we can fill the file once
	// libbpf has told us which structures the programs declare.
	char path[32];
	self->types_fd = memfd_create("types", MFD_CLOEXEC);
	snprintf(path, sizeof path, "/proc/self/fd/%d", self->types_fd);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "systrail",
		    .btf_custom_path = path);
	self->object = bpf_object__open_mem(image.data, image.size, &options);
	if (!self->object)
		close(self->types_fd);
	return (self->object &&
		st_few_types_write(self->types_fd, kernel, bpf_object__btf(self->object))) ||
	       st_fail_errno(error, "cannot read the embedded eBPF programs");
}

bool st_bpf_object_configure(struct st_bpf_object *self, struct st_str config,
			     struct st_error *error)
{
	struct bpf_map *constants = bpf_object__find_map_by_name(self->object, ".rodata");
	return bpf_map__set_initial_value(constants, config.data, config.size) == 0 ||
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
	return st_fail(
		error, ENOTSUP,
		"the kernel would not %s the eBPF programs: %s; they need Linux 5.17 or later, and -v shows its reasons",
		step, strerror(code));
}

bool st_bpf_object_load(struct st_bpf_object *self, struct st_error *error)
{
	return bpf_object__load(self->object) == 0 || explain_refusal("load", error);
}

static bool attach_some(struct st_bpf_object *self, bool entries)
{
	struct bpf_program *program;
	bpf_object__for_each_program(program, self->object) {
		if (!bpf_program__autoload(program) || (strcmp(bpf_program__section_name(program),
							       "tp_btf/sys_enter") == 0) != entries)
			continue;
		if (self->link_count == ST_MAX_LINKS ||
		    !(self->links[self->link_count] = bpf_program__attach(program)))
			return false;
		self->link_count++;
	}
	return true;
}

// Entries come last, and so go first: a call whose entry is seen but not its exit counts as lost.
bool st_bpf_object_attach(struct st_bpf_object *self, struct st_error *error)
{
	return (attach_some(self, false) && attach_some(self, true)) ||
	       explain_refusal("attach", error);
}

uint64_t st_bpf_object_detach(struct st_bpf_object *self)
{
	uint64_t skipped = 0;
	struct bpf_program *program;
	if (self->link_count == 0)
		return 0;
	while (self->link_count)
		bpf_link__destroy(self->links[--self->link_count]);
	bpf_object__for_each_program(program, self->object) {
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
	if (self->object)
		close(self->types_fd);
	bpf_object__close(self->object);
	self->object = NULL;
}
