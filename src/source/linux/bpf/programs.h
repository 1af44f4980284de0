// The tracer's eBPF programs. Verifying them is most of our start-up, so they are loaded in two
// halves at once, which share the maps of a third object that has no programs.
#pragma once

#include "source/linux/bpf/config.h"
#include "source/linux/bpf/object.h"

// Starts zeroed.
struct st_bpf_programs {
	struct st_bpf_object maps, halves[2];
};

// Completes `config` with what the kernel is found to have. With no `handlers`, only the lives of
// processes are traced.
bool st_bpf_programs_load(struct st_bpf_programs *programs, struct st_bpf_config *config,
			  uint32_t handlers, struct st_error *error);
bool st_bpf_programs_attach(struct st_bpf_programs *programs, struct st_error *error);
// As st_bpf_object_detach.
uint64_t st_bpf_programs_detach(struct st_bpf_programs *programs);
void st_bpf_programs_close(struct st_bpf_programs *programs);

struct bpf_map *st_bpf_ring_map(const struct st_bpf_object *object, uint32_t index);
