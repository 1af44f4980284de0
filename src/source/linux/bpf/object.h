// Loads and attaches eBPF programs that are embedded in ours.
#pragma once

#include "base/error.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#define ST_MAX_LINKS 32

// Starts zeroed.
struct st_bpf_object {
	struct bpf_object *object;
	struct bpf_link *links[ST_MAX_LINKS];
	size_t link_count;
	int types_fd; // while there is an object
};

// Whether libbpf explains itself on standard error.
void st_bpf_set_verbose(bool verbose);
// For asking what the kernel has. The caller frees it with btf__free.
struct btf *st_bpf_kernel_types(struct st_error *error);
// How many arguments the program's tracepoint has, or -1 if this kernel lacks it.
int st_bpf_tracepoint_arguments(const struct btf *kernel, const struct bpf_program *program);

bool st_bpf_object_open(struct st_bpf_object *self, struct st_str image, const struct btf *kernel,
			struct st_error *error);
// `config` becomes the programs' read-only data.
bool st_bpf_object_configure(struct st_bpf_object *self, struct st_str config,
			     struct st_error *error);
bool st_bpf_object_load(struct st_bpf_object *self, struct st_error *error);
bool st_bpf_object_attach(struct st_bpf_object *self, struct st_error *error);
// Returns how often the kernel did not run a program because it was running already.
uint64_t st_bpf_object_detach(struct st_bpf_object *self);
void st_bpf_object_close(struct st_bpf_object *self);
