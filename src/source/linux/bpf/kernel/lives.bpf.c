// Forks, execs, exits and signals.

#define MAX_ARGS_PIECES 65536
#define TICK 10000000
#define SEGMENTS_BEFORE_CODE 4

struct args_copy {
	struct st_task_state *state;
	struct scratch *scratch;
	uint64_t start, end;
	bool lost;
};

static __always_inline bool send_args_piece(struct args_copy *copy, uint32_t size, uint8_t flags)
{
	struct large_record *out = &copy->scratch->out;
	out->head = head_of(copy->state, ST_RECORD_ARGS, sizeof out->head + size);
	out->head.flags = flags;
	copy->lost = !send_large(out);
	return !copy->lost;
}

static long copy_args_piece(uint32_t index, struct args_copy *copy)
{
	uint64_t start = copy->start + (uint64_t)index * ST_PIECE;
	uint64_t size = at_most(copy->end - start, ST_PIECE);
	bool cut = size && bpf_probe_read_user(&copy->scratch->out.head + 1, size, (void *)start);
	uint8_t flags = (index ? 0 : ST_PIECE_FIRST) | (cut ? ST_PIECE_CUT : 0);
	return !send_args_piece(copy, cut ? 0 : (uint32_t)size, flags) || cut ||
	       start + size >= copy->end;
}

// The current task's own command line.
__noinline int send_command_line(struct st_task_state *state, uint32_t program)
{
	struct mm_struct *mm = GET(current_task(), mm);
	struct args_copy copy = { state, scratch_of(program), GET(mm, arg_start), GET(mm, arg_end),
				  false };
	if (!state || !copy.scratch)
		return false;
	bpf_loop(MAX_ARGS_PIECES, copy_args_piece, &copy, 0);
	return !copy.lost;
}

static __always_inline void fill_task(struct st_task_record *record,
				      const struct st_task_state *state, struct task_struct *task,
				      enum st_record_type type)
{
	struct task_struct *leader = GET(task, group_leader);
	*record = (struct st_task_record){
		.head = head_of(state, type, sizeof *record),
		.birth = GET(leader, start_boottime) / TICK,
		.duration = ST_UNKNOWN,
		.pid = state->pid,
		.ppid = process_id(GET(leader, real_parent)),
		.uid = (uint32_t)peek(&GET(task, real_cred)->uid),
		.cwd_slot = ST_NO_SLOT,
		.program_slot = ST_NO_SLOT,
	};
	bpf_probe_read_kernel(record->comm, sizeof record->comm, &leader->comm);
}

__noinline int send_introduction(struct st_task_state *state, uint32_t program)
{
	struct scratch *scratch = scratch_of(program);
	if (!state || !scratch || !send_command_line(state, program))
		return false;
	fill_task(&scratch->out.task, state, current_task(), ST_RECORD_FOUND);
	state->introduced = send_large(&scratch->out);
	return state->introduced;
}

// The decoder must know a thread before it gets any of its calls.
static __always_inline bool introduce(struct st_task_state *state, uint32_t program)
{
	return state->introduced || send_introduction(state, program);
}

static __always_inline void note_untraced_child(const struct st_task_state *parent,
						struct scratch *scratch)
{
	scratch->out.head = head_of(parent, ST_RECORD_FORKED, sizeof scratch->out.task);
	scratch->out.head.flags = ST_TASK_UNTRACED;
	send_large(&scratch->out);
}

static __always_inline bool send_fork(struct st_task_state *parent, struct task_struct *task,
				      struct scratch *scratch)
{
	struct st_task_state *child =
		bpf_task_storage_get(&tasks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!child)
		return false;
	child->name_passes = parent->name_passes;
	child->call.head.time = parent->call.head.time;
	enrol(child, address_of(task));
	if (!introduce(parent, ON_FORK))
		return false;
	int cwd = child->pid == parent->pid ? ST_NOTHING_THERE : name_cwd(parent, ON_FORK);
	if (config.want_stacks && parent->mode == ST_MODE_TRACED)
		send_stack(ON_FORK, parent->call.head.tid, parent->call.head.time,
			   ST_REGISTERS_IN_CALL);
	fill_task(&scratch->out.task, child, task, ST_RECORD_FORKED);
	scratch->out.task.caller = parent->call.head.tid;
	scratch->out.task.cwd_slot = slot_if_named(cwd, ST_SLOT_CWD);
	child->introduced = send_large(&scratch->out);
	return child->introduced;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *caller, struct task_struct *task)
{
	struct st_task_state *parent = state_of(caller, ST_MODE_MUTED);
	struct scratch *scratch = scratch_of(ON_FORK);
	if (!parent || !scratch)
		return 0;
	uint64_t entered = parent->call.head.time;
	parent->call.head.time = bpf_ktime_get_boot_ns();
	if (task->tgid != caller->tgid && !config.follow_children)
		note_untraced_child(parent, scratch);
	else if (!send_fork(parent, task, scratch))
		count_loss();
	parent->call.head.time = entered;
	return 0;
}

struct mapping {
	struct file *file;
	uint64_t start;
};

static long read_mapping(struct task_struct *task, struct vm_area_struct *area,
			 struct mapping *mapping)
{
	(void)task;
	*mapping = (struct mapping){ GET(area, vm_file), GET(area, vm_start) };
	return 0;
}

// Sends the image that has code at `address`, unless it is `known`. Returns its struct file.
__noinline uint64_t send_image(struct st_task_state *state, uint64_t address, uint64_t known)
{
	struct mapping image = { 0 }, below = { 0 };
	struct task_struct *task = bpf_get_current_task_btf();
	if (!state || bpf_find_vma(task, address, read_mapping, &image, 0) || !image.file ||
	    (uint64_t)image.file == known)
		return 0;
	for (int i = 0; i < SEGMENTS_BEFORE_CODE; i++) {
		if (bpf_find_vma(task, image.start - 1, read_mapping, &below, 0) ||
		    below.file != image.file)
			break;
		image.start = below.start;
	}
	struct scratch *scratch = scratch_of(ON_EXEC);
	if (!scratch)
		return 0;
	scratch->out.image = (struct st_image_record){ head_of(state, ST_RECORD_IMAGE,
							       sizeof scratch->out.image),
						       image.start, ST_SLOT_SPARE };
	if (name_path(state, ON_EXEC, ST_SLOT_SPARE, (uint64_t)&image.file->f_path, 0) ==
		    NAME_LOST ||
	    !send_large(&scratch->out))
		count_loss();
	return (uint64_t)image.file;
}

static __always_inline uint64_t instruction_pointer(struct task_struct *task)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
#ifdef __TARGET_ARCH_x86
	return regs->ip;
#else
	return regs->pc;
#endif
}

struct exec {
	uint64_t duration, given;
	uint32_t caller, flags;
};

static __always_inline bool send_exec(struct st_task_state *state, struct exec *exec)
{
	struct scratch *scratch = scratch_of(ON_EXEC);
	if (!scratch || !send_command_line(state, ON_EXEC))
		return false;
	struct file *file = GET(GET(current_task(), mm), exe_file);
	int cwd = name_cwd(state, ON_EXEC);
	int program = name_path(state, ON_EXEC, ST_SLOT_SPARE, (uint64_t)&file->f_path, 0);
	if (cwd == NAME_LOST || program == NAME_LOST)
		return false;
	struct st_task_record *record = &scratch->out.task;
	fill_task(record, state, current_task(), ST_RECORD_EXECED);
	record->head.flags = (uint8_t)exec->flags;
	record->duration = exec->duration;
	record->caller = exec->caller;
	record->cwd_slot = slot_if_named(cwd, ST_SLOT_CWD);
	record->program_slot = ST_SLOT_SPARE;
	long size = bpf_probe_read_kernel_str(record + 1, ST_PATH_MAX, (void *)exec->given);
	record->head.size += size > 0 ? (uint16_t)(size - 1) : 0;
	return send_large(&scratch->out);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *binary)
{
	struct st_task_state *state = state_of(task, ST_MODE_ARMED);
	if (!state)
		return 0;
	uint64_t now = bpf_ktime_get_boot_ns();
	struct exec exec = {
		.duration =
			state->phase == ST_PHASE_OUTSIDE ? ST_UNKNOWN : now - state->call.head.time,
		.given = (uint64_t)GET(binary, filename),
		.caller = state->call.head.tid,
		.flags = state->mode == ST_MODE_ARMED ? ST_TASK_LAUNCHED : 0,
	};
	if ((uint64_t)GET(binary, interp) != exec.given)
		exec.flags |= ST_TASK_SCRIPT;
	// Under a new id the decoder has other slots for this thread.
	if (old_pid != task->pid)
		__builtin_memset(state->fingerprints, 0, sizeof state->fingerprints);
	state->phase = ST_PHASE_SKIPPING;
	state->call.head.time = now;
	state->name_passes = name_passes((uint64_t)current_task());
	enrol(state, (uint64_t)current_task());
	state->introduced = send_exec(state, &exec);

	if (!state->introduced)
		count_loss();
	if (config.want_images && state->introduced && state->mode == ST_MODE_TRACED)
		send_image(state, instruction_pointer(task),
			   send_image(state, GET(GET(task, mm), start_code), 0));
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_task_exit, struct task_struct *task)
{
	struct st_task_state *state = state_of(task, ST_MODE_MUTED);
	if (!state)
		return 0;
	struct signal_struct *group = GET(task, signal);
	struct small_record record = { 0 };
	state->call.head.time = bpf_ktime_get_boot_ns();
	record.head = head_of(state, ST_RECORD_EXITED, sizeof record.exit);
	record.head.flags = (int)peek(&group->live) == 0 ? ST_EXIT_LAST : 0;
	record.exit.status =
		(uint32_t)(GET(group, flags) & SIGNAL_GROUP_EXIT ? GET(group, group_exit_code)
								 : task->exit_code);
	bpf_get_current_comm(record.exit.comm, sizeof record.exit.comm);
	if (!introduce(state, ON_TASK_EXIT) || !send_small(&record))
		count_loss();
	state->mode = ST_MODE_IGNORED;
	return 0;
}

enum {
	SIGNAL_QUEUED = 0,
	SIGNAL_IGNORED = 1,
	SIGNAL_QUEUED_WITHOUT_INFO = 4,
	SEND_SIG_PRIV = 1,
	SI_USER = 0,
	SI_QUEUE = -1,
	SI_TKILL = -6,
	SIGCHLD = 17,
};

// Whether the current task asked for the signal. A child counts as the sender of its SIGCHLD.
static __always_inline bool is_sent_by_current(int signal, struct kernel_siginfo *info)
{
	uint64_t address = address_of(info);
	if (address <= SEND_SIG_PRIV)
		return address != SEND_SIG_PRIV;
	int code = GET((struct kernel_siginfo *)address, si_code);
	return code == SI_USER || code == SI_QUEUE || code == SI_TKILL || signal == SIGCHLD;
}

// Caught when it is sent: by the time of delivery, any fatal signal has become SIGKILL.
SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal, struct kernel_siginfo *info, struct task_struct *task,
	     int group, int fate)
{
	(void)group;
	if (fate != SIGNAL_QUEUED && fate != SIGNAL_IGNORED && fate != SIGNAL_QUEUED_WITHOUT_INFO)
		return 0;
	struct st_task_state *state = state_of(task, ST_MODE_TRACED);
	if (!state)
		return 0;
	struct small_record record = { 0 };
	record.head = head_of(state, ST_RECORD_SIGNAL, sizeof record.signal);
	record.head.time = bpf_ktime_get_boot_ns();
	record.signal.pid = state->pid;
	record.signal.signal = (uint32_t)signal;
	record.signal.sender = is_sent_by_current(signal, info) ? process_id(current_task()) : 0;
	bpf_probe_read_kernel(record.signal.comm, ST_COMM_SIZE, &GET(task, group_leader)->comm);
	bool own_doing =
		st_signal_is_own_doing(signal) && task->pid == bpf_get_current_task_btf()->pid;
	if (!record.signal.sender)
		send_kernel_stack(ctx, ON_SIGNAL, record.head);
	if (config.want_stacks && own_doing)
		send_stack(ON_SIGNAL, record.head.tid, record.head.time,
			   record.signal.sender ? ST_REGISTERS_IN_CALL : 0);
	if (!send_small(&record))
		count_loss();
	return 0;
}
