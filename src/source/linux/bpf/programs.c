#include "source/linux/bpf/programs.h"

#include "event/schema.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

// The same programs twice: with loads that need Linux 6.2, and with helper calls in their place.
extern const struct st_str st_tracer_direct, st_tracer_portable;

#define TRANSFERS (ST_HANDLER_FILE | ST_HANDLER_TCP | ST_HANDLER_UDP)

// By the start of a program's name. The halves take about equally long. The first is attached
// first, so no fork goes unseen once calls are.
static const struct purpose {
	const char *prefix;
	int half;
	uint32_t handlers; // any of which needs it; 0 if it is always needed
	bool optional;	   // a kernel may lack its tracepoint
} purposes[] = {
	{ "on_uring", 0, TRANSFERS, true },
	{ "on_tcp", 1, ST_HANDLER_TCP, false },
	{ "on_enter", 1, ST_HANDLER_PROCESS, false },
	{ "on_exit", 1, ST_HANDLER_PROCESS, false },
	{ "on_signal", 1, ST_HANDLER_PROCESS, false },
	{ "", 0, 0, false },
};

struct loading {
	struct st_bpf_object *object;
	const struct st_bpf_programs *programs;
	const struct btf *kernel;
	struct st_str image;
	uint32_t handlers;
	bool loaded;
	struct st_error error;
};

struct bpf_map *st_bpf_ring_map(const struct st_bpf_object *object, uint32_t index)
{
	char name[16];
	snprintf(name, sizeof name, "ring%u", index);
	return bpf_object__find_map_by_name(object->object, name);
}

static bool is_needed(const struct loading *loading, const struct bpf_program *program)
{
	const struct purpose *purpose = purposes;
	while (!st_str_starts(st_str_of(bpf_program__name(program)), st_str_of(purpose->prefix)))
		purpose++;
	return loading->object == &loading->programs->halves[purpose->half] &&
	       (!purpose->handlers || purpose->handlers & loading->handlers) &&
	       (!purpose->optional || st_bpf_tracepoint_arguments(loading->kernel, program) >= 0);
}

static bool open_object(struct loading *loading)
{
	struct bpf_program *program;
	if (!st_bpf_object_open(loading->object, loading->image, loading->kernel, &loading->error))
		return false;
	bpf_object__for_each_program(program, loading->object->object)
		bpf_program__set_autoload(program, is_needed(loading, program));
	return true;
}

static bool make_maps(struct loading *loading, struct st_bpf_config *config)
{
	struct st_bpf_object *maps = loading->object;
	if (!open_object(loading))
		return false;
	const struct bpf_program *completion =
		bpf_object__find_program_by_name(maps->object, "on_uring_complete");
	config->completion_by_pointer =
		st_bpf_tracepoint_arguments(loading->kernel, completion) == 3;
	for (uint32_t i = 0; i < ST_MAX_RINGS; i++)
		bpf_map__set_max_entries(st_bpf_ring_map(maps, i),
					 i < config->ring_count ? config->ring_size
								: (uint32_t)getpagesize());
	return st_bpf_object_configure(maps, ST_BYTES(*config), &loading->error) &&
	       st_bpf_object_load(maps, &loading->error);
}

static bool share_maps(struct loading *loading)
{
	struct bpf_map *map = NULL, *original = NULL;
	while ((map = bpf_object__next_map(loading->object->object, map))) {
		original = bpf_object__next_map(loading->programs->maps.object, original);
		if (bpf_map__reuse_fd(map, bpf_map__fd(original)) != 0)
			return st_fail_errno(&loading->error, "cannot share the eBPF maps");
	}
	return true;
}

static void *load_half(void *context)
{
	struct loading *loading = context;
	loading->loaded = open_object(loading) && share_maps(loading) &&
			  st_bpf_object_load(loading->object, &loading->error);
	return NULL;
}

static bool load_halves(struct st_bpf_programs *programs, struct loading *first)
{
	struct loading second = *first;
	pthread_t thread;
	first->object = &programs->halves[0];
	second.object = &programs->halves[1];
	if (pthread_create(&thread, NULL, load_half, &second) != 0)
		return st_fail_memory(&first->error);
	load_half(first);
	pthread_join(thread, NULL);
	if (!second.loaded)
		first->error = second.error;
	return first->loaded && second.loaded;
}

bool st_bpf_programs_load(struct st_bpf_programs *programs, struct st_bpf_config *config,
			  uint32_t handlers, struct st_error *error)
{
	struct btf *kernel = st_bpf_kernel_types(error);
	if (!kernel)
		return false;
	bool direct = btf__find_by_name_kind(kernel, "bpf_rdonly_cast", BTF_KIND_FUNC) >= 0;
	struct loading loading = { &programs->maps, programs, kernel,
				   direct ? st_tracer_direct : st_tracer_portable, handlers };
	config->word_type = (uint32_t)btf__find_by_name_kind(kernel, "timespec64", BTF_KIND_STRUCT);
	bool loaded = make_maps(&loading, config) && load_halves(programs, &loading);
	*error = loading.error;
	btf__free(kernel);
	return loaded;
}

bool st_bpf_programs_attach(struct st_bpf_programs *programs, struct st_error *error)
{
	return st_bpf_object_attach(&programs->halves[0], error) &&
	       st_bpf_object_attach(&programs->halves[1], error);
}

uint64_t st_bpf_programs_detach(struct st_bpf_programs *programs)
{
	uint64_t skipped = st_bpf_object_detach(&programs->halves[1]);
	return skipped + st_bpf_object_detach(&programs->halves[0]);
}

void st_bpf_programs_close(struct st_bpf_programs *programs)
{
	st_bpf_object_close(&programs->halves[1]);
	st_bpf_object_close(&programs->halves[0]);
	st_bpf_object_close(&programs->maps);
}
