// The eBPF back end.
#include "source/linux/backend.h"

#include "source/linux/bpf/programs.h"
#include "source/linux/bpf/prefilter.h"
#include "source/linux/bpf/rings.h"
#include "source/linux/clock.h"
#include "source/linux/proc/proc.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BUDGET (32 * ST_MIB)
#define SMALLEST_DEFAULT_RING (4 * ST_MIB)
#define LARGEST_DEFAULT_RING (16 * ST_MIB)
// A record is stamped a moment before it is in its ring. Waiting this long keeps it in order.
#define SETTLING_TIME ((uint64_t)ST_MILLISECOND)

struct bpf_backend {
	struct st_backend backend;
	struct st_bpf_programs programs;
	struct st_rings rings;
	struct st_bpf_config config;

	int counters_fd;
	uint64_t reported_losses;
	bool halted;
};

static bool configure(struct bpf_backend *self, const struct st_trace_options *options,
		      const struct st_calls *calls, struct st_error *error)
{
	struct st_bpf_config *config = &self->config;
	struct stat namespace;
	if (stat("/proc/self/ns/pid", &namespace) != 0)
		return st_fail_errno(error, "cannot tell our pid namespace; mount /proc");
	config->pid_namespace = (uint32_t) namespace.st_ino;
	config->scope = options->command ? ST_SCOPE_LAUNCHED
			: options->pid	 ? ST_SCOPE_ATTACHED
					 : ST_SCOPE_EVERYTHING;
	config->target = options->pid;
	config->self = (uint32_t)getpid();
	config->follow_children = options->follow_children || config->scope == ST_SCOPE_EVERYTHING;
	st_prefilter_build(&config->prefilter, options->prefilter);
	config->want_images = options->handlers & ST_HANDLER_IMAGE || options->stacks;
	config->want_tcp = options->handlers & ST_HANDLER_TCP;
	config->want_stacks = options->stacks;
	config->listening = calls->listening;
	config->ring_count =
		(uint32_t)ST_MIN(ST_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), ST_MAX_RINGS);
	memcpy(config->plans, calls->plans, sizeof config->plans);

	uint64_t size = ST_MIN(ST_MAX(BUFFER_BUDGET / config->ring_count, SMALLEST_DEFAULT_RING),
			       LARGEST_DEFAULT_RING);
	size = options->buffer_size ? options->buffer_size : size;
	config->ring_size = 1U << (63 - __builtin_clzll(size));
	return true;
}

static bool map_rings(struct bpf_backend *self, struct st_error *error)
{
	self->counters_fd = bpf_object__find_map_fd_by_name(self->programs.maps.object, ".bss");
	self->backend.fd = epoll_create1(EPOLL_CLOEXEC);
	for (uint32_t i = 0; i < self->config.ring_count; i++) {
		int fd = bpf_map__fd(st_bpf_ring_map(&self->programs.maps, i));
		// Edge-triggered, because the newest records stay in the ring while they settle.
		if (epoll_ctl(self->backend.fd, EPOLL_CTL_ADD, fd,
			      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) != 0)
			return st_fail_errno(error, "cannot wait for the kernel's buffer");
		if (!st_rings_add(&self->rings, fd, self->config.ring_size, error))
			return false;
	}
	return true;
}

static bool list_family(const struct bpf_backend *self)
{
	struct st_buf pids = { 0 };
	int family = bpf_object__find_map_fd_by_name(self->programs.maps.object, "family");
	if (self->config.scope == ST_SCOPE_ATTACHED && self->config.follow_children &&
	    st_proc_is_ours())
		st_proc_family(self->config.target, true, &pids);
	uint64_t now = st_record_time();
	ST_EACH_ID(pid, &pids)
		if (*pid != self->config.self)
			bpf_map_update_elem(family, pid, &now, BPF_ANY);
	st_buf_free(&pids);
	return true;
}

// The programs find a running process by themselves.
static bool follow(struct st_backend *backend, uint32_t pid, int pidfd, struct st_error *error)
{
	struct bpf_backend *self = (struct bpf_backend *)backend;
	struct st_task_state state = { .mode = ST_MODE_ARMED };
	int tasks = bpf_object__find_map_fd_by_name(self->programs.maps.object, "tasks");
	return self->config.scope != ST_SCOPE_LAUNCHED ||
	       bpf_map_update_elem(tasks, &pidfd, &state, BPF_ANY) == 0 ||
	       st_fail_errno(error, "cannot mark process %u for tracing", pid);
}

static struct st_entry entry(struct st_backend *backend, uint32_t tid)
{
	const struct bpf_backend *self = (struct bpf_backend *)backend;
	struct st_entry found = { 0 };
	int entries = bpf_object__find_map_fd_by_name(self->programs.maps.object, "entries");
	bpf_map_lookup_elem(entries, &(uint32_t){ tid % ST_ENTRIES }, &found);
	return found;
}

static void ignore_socket(struct st_backend *backend, uint64_t inode)
{
	const struct bpf_backend *self = (struct bpf_backend *)backend;
	int interests = bpf_object__find_map_fd_by_name(self->programs.maps.object, "interests");
	bpf_map_update_elem(interests, &inode,
			    &(struct st_interest){ .carries = ST_CARRIES_NOTHING }, BPF_EXIST);
}

// Losses happen when a ring is full, so their place is after what has just been drained.
static enum st_drained report_losses(struct bpf_backend *self, uint64_t lost,
				     struct st_backlog *backlog)
{
	struct st_lost_record record = { { .size = sizeof record, .type = ST_RECORD_LOST },
					 lost - self->reported_losses };
	char *room = st_backlog_reserve(backlog);
	if (!room)
		return ST_DRAINED_BLOCKED;
	memcpy(room, &record, sizeof record);
	st_backlog_commit(backlog, sizeof record);
	self->reported_losses = lost;
	return ST_DRAINED_SOME;
}

static enum st_drained drain(struct st_backend *backend, struct st_backlog *backlog)
{
	struct bpf_backend *self = (struct bpf_backend *)backend;
	struct epoll_event wakeups[ST_MAX_RINGS];
	struct st_bpf_counters counters = { .lost = self->reported_losses };
	epoll_wait(backend->fd, wakeups, ST_MAX_RINGS, 0);
	bpf_map_lookup_elem(self->counters_fd, &(uint32_t){ 0 }, &counters);
	uint64_t until = st_record_time() - (self->halted ? 0 : SETTLING_TIME);
	enum st_drained drained = st_rings_drain(&self->rings, until, backlog);
	if (drained != ST_DRAINED_BLOCKED && counters.lost != self->reported_losses)
		return report_losses(self, counters.lost, backlog);
	return drained == ST_DRAINED_NOTHING && self->halted ? ST_DRAINED_ALL : drained;
}

static void halt(struct st_backend *backend, struct st_trace_report *report)
{
	struct bpf_backend *self = (struct bpf_backend *)backend;
	report->skipped_runs = st_bpf_programs_detach(&self->programs);
	self->halted = true;
}

static void close_backend(struct st_backend *backend)
{
	struct bpf_backend *self = (struct bpf_backend *)backend;
	st_rings_free(&self->rings);
	st_bpf_programs_close(&self->programs);
	if (backend->fd >= 0)
		close(backend->fd);
	free(self);
}

struct st_backend *st_bpf_open(const struct st_trace_options *options, const struct st_calls *calls,
			       struct st_error *error)
{
	struct bpf_backend *self = calloc(1, sizeof *self);
	if (!self) {
		st_fail_memory(error);
		return NULL;
	}
	self->backend = (struct st_backend){ "eBPF",	    -1,	  follow,	drain, entry,
					     ignore_socket, halt, close_backend };
	st_bpf_set_verbose(options->verbose);
	if (configure(self, options, calls, error) &&
	    st_bpf_programs_load(&self->programs, &self->config,
				 options->statistics ? 0 : options->handlers, error) &&
	    map_rings(self, error) && list_family(self) &&
	    st_bpf_programs_attach(&self->programs, error))
		return &self->backend;
	close_backend(&self->backend);
	return NULL;
}
