// Which tasks are traced, and what their ids are in our pid namespace.

#define MAX_ANCESTORS 4096

struct id_search {
	struct pid *pid;
	uint32_t id;
};

static long try_level(uint32_t level, struct id_search *search)
{
	struct upid *upid =
		(void *)((char *)search->pid + bpf_core_field_offset(struct pid, numbers) +
			 (uint64_t)level * bpf_core_type_size(struct upid));
	if (GET(GET(upid, ns), ns.inum) != config.pid_namespace)
		return 0;
	search->id = (uint32_t)GET(upid, nr);
	return 1;
}

// 0 if our namespace cannot see the task.
__noinline uint32_t thread_id(uint64_t task)
{
	struct id_search search = { .pid = GET((struct task_struct *)task, thread_pid) };
	bpf_loop(GET(search.pid, level) + 1, try_level, &search, 0);
	return search.id;
}

static __always_inline uint32_t process_id(struct task_struct *task)
{
	return thread_id((uint64_t)GET(task, group_leader));
}

struct rule_search {
	uint64_t name[2];
	uint32_t pid;
	bool included, excluded;
};

static long try_pid_rule(uint32_t index, struct rule_search *search)
{
	const volatile struct st_pid_rule *rule =
		&config.prefilter.pids[at_most(index, ST_MAX_PID_RULES - 1)];
	bool match = search->pid >= rule->lowest && search->pid <= rule->highest;
	search->included |= match && !rule->excludes;
	search->excluded |= match && rule->excludes;
	return 0;
}

static long try_name_rule(uint32_t index, struct rule_search *search)
{
	const volatile struct st_name_rule *rule =
		&config.prefilter.names[at_most(index, ST_MAX_NAME_RULES - 1)];
	bool match = (search->name[0] & rule->mask[0]) == rule->value[0] &&
		     (search->name[1] & rule->mask[1]) == rule->value[1];
	search->included |= match && !rule->excludes;
	search->excluded |= match && rule->excludes;
	return 0;
}

__noinline int name_passes(uint64_t task)
{
	struct rule_search search = { .included = !config.prefilter.name_required };
	if (config.prefilter.name_count == 0)
		return search.included;
	bpf_probe_read_kernel_str(search.name, sizeof search.name,
				  &GET((struct task_struct *)task, group_leader)->comm);
	// A name that fills the kernel's field may have more to it.
	if (((char *)search.name)[ST_COMM_SIZE - 2])
		return true;
	bpf_loop(config.prefilter.name_count, try_name_rule, &search, 0);
	return search.included && !search.excluded;
}

// Sets the ids and the mode of a task that is within the trace.
__noinline int enrol(struct st_task_state *state, uint64_t task)
{
	if (!state)
		return 0;
	state->pid = process_id((void *)task);
	state->call.head.tid = thread_id(task);
	struct rule_search search = { .pid = state->pid,
				      .included = !config.prefilter.pid_required };
	if (config.prefilter.pid_count)
		bpf_loop(config.prefilter.pid_count, try_pid_rule, &search, 0);
	state->mode = state->name_passes && search.included && !search.excluded ? ST_MODE_TRACED
										: ST_MODE_MUTED;
	return 0;
}

// The target's descendants when the trace began, each with a time by which it had started. One
// may lose its parent before it makes a call.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 32768);
	__type(key, uint32_t);
	__type(value, uint64_t);
} family SEC(".maps");

struct lineage {
	struct task_struct *task;
	uint32_t pid;
	bool found;
};

static long try_ancestor(uint32_t generation, struct lineage *lineage)
{
	uint32_t pid = process_id(lineage->task);
	(void)generation;
	const uint64_t *listed = bpf_map_lookup_elem(&family, &pid);
	lineage->found = pid == config.target || (listed && GET(GET(lineage->task, group_leader),
								start_boottime) <= *listed);
	lineage->task = GET(lineage->task, real_parent);
	return lineage->found || pid <= 1;
}

// Decides about a task that was there before the trace, the first time that it does anything.
__noinline int adopt(struct st_task_state *state, uint64_t task)
{
	if (!state)
		return 0;
	struct lineage lineage = { .task = (void *)task, .pid = process_id((void *)task) };
	state->mode = ST_MODE_IGNORED;
	if (lineage.pid == 0 || lineage.pid == config.self || GET(lineage.task, flags) & PF_KTHREAD)
		return 0;
	if (config.scope == ST_SCOPE_ATTACHED) {
		bpf_loop(config.follow_children ? MAX_ANCESTORS : 1, try_ancestor, &lineage, 0);
		if (!lineage.found)
			return 0;
	}
	state->name_passes = name_passes(task);
	return enrol(state, task);
}

// NULL unless the task's mode is at least `least`.
static __always_inline struct st_task_state *state_of(struct task_struct *task,
						      enum st_task_mode least)
{
	bool adopting = config.scope != ST_SCOPE_LAUNCHED;
	struct st_task_state *state = bpf_task_storage_get(
		&tasks, task, NULL, adopting ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (!state)
		return NULL;
	if (adopting && state->mode == ST_MODE_UNDECIDED)
		adopt(state, address_of(task));
	return state->mode >= least ? state : NULL;
}
