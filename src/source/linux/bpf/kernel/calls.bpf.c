// System calls, each collected as its plan says.

#define MAX_EXEC_ARGS (1 << 20)

__noinline int normalise_32_bit_call(struct st_task_state *state)
{
	if (state)
		st_normalise_32_bit_call(&state->call, PLANS);
	return 0;
}

static __always_inline void read_registers(struct st_task_state *state, struct task_struct *task,
					   struct pt_regs *regs)
{
	uint64_t *args = state->call.args;
#ifdef __TARGET_ARCH_x86
	uint32_t number = (uint32_t)regs->orig_ax;
	bool narrow = task->thread_info.status & TS_COMPAT;
	const uint64_t values[] = { regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9 };
	const uint64_t narrow_values[] = { regs->bx, regs->cx, regs->dx,
					   regs->si, regs->di, regs->bp };
#else
	uint32_t number = (uint32_t)regs->syscallno;
	bool narrow = task->thread_info.flags >> TIF_32BIT & 1;
	const uint64_t values[] = { regs->orig_x0, regs->regs[1], regs->regs[2],
				    regs->regs[3], regs->regs[4], regs->regs[5] };
	const uint64_t *narrow_values = values;
#endif
	state->call.call = (uint16_t)at_most(number, ST_CALLS_PER_ABI - 1);
	if (!narrow) {
		for (int i = 0; i < ST_CALL_ARGS; i++)
			args[i] = values[i];
		return;
	}
	state->call.call += ST_CALLS_32_BIT;
	for (int i = 0; i < ST_CALL_ARGS; i++)
		args[i] = (uint32_t)narrow_values[i];
	normalise_32_bit_call(state);
}

// `moved` is how far the call has moved the file on already.
static __always_inline void note_position(struct st_call_record *call,
					  const struct st_operand_plan *plan, struct file *file,
					  uint64_t moved)
{
	struct inode *inode = GET(file, f_inode);
	uint32_t type = GET(inode, i_mode) & S_IFMT;
	uint64_t position = ST_UNKNOWN;
	if (type == S_IFREG || type == S_IFBLK) {
		uint64_t end = GET(file, f_flags) & O_APPEND ? (uint64_t)GET(inode, i_size) - moved
							     : ST_UNKNOWN;
		position = st_position_of(call, plan, (uint64_t)GET(file, f_pos) - moved, end);
	}
	// After the call, a position in the program's memory has moved too.
	*st_argument(call, plan->position_arg) =
		moved && plan->position >= ST_POSITION_POINTER ? ST_UNKNOWN : position;
}

static __always_inline uint8_t effects_of_close(struct file *file, int kind)
{
	uint8_t tcp_state = GET(sock_of(file), __sk_common.skc_state);
	bool last = bpf_core_field_exists(file->f_ref) ? peek(&file->f_ref) == 0
						       : peek(&file->f_count) == 1;
	bool live = kind == ST_OBJECT_TCP &&
		    (tcp_state == BPF_TCP_ESTABLISHED || tcp_state == BPF_TCP_CLOSE_WAIT);
	return last ? ST_CALL_RELEASES | (live ? ST_CALL_DISCONNECTS : 0) : 0;
}

// Names an operand and notes its position. Returns its kind.
static __always_inline int collect_operand_inline(struct st_task_state *state, uint32_t program,
						  uint32_t which)
{
	const struct st_operand_plan *plan = &plan_of(state)->on[which & 1];
	uint8_t *slot = &state->call.slots[which & 1];
	uint32_t fd = (uint32_t)*st_argument(&state->call, plan->arg);
	if (st_operand_is_cwd(plan, fd)) {
		int kind = name_cwd(state, program);
		*slot = slot_if_named(kind, ST_SLOT_CWD);
		return kind;
	}
	struct file *file = file_of(fd);
	uint32_t wanted = st_slot_for(fd, which ? state->call.slots[0] : ST_NO_SLOT);
	int kind = name_file(state, program, wanted, file);
	*slot = slot_if_named(kind, wanted);
	if (plan->position)
		note_position(&state->call, plan, file,
			      state->call.result > 0 ? (uint64_t)state->call.result : 0);
	if (kind >= ST_OBJECT_UNIX && kind <= ST_OBJECT_UDP &&
	    plan_of(state)->sequel == ST_THEN_CLOSED)
		state->call.head.flags |= effects_of_close(file, kind);
	return kind;
}

__noinline int collect_operand(struct st_task_state *state, uint32_t program, uint32_t which)
{
	return state ? collect_operand_inline(state, program, which) : NAME_LOST;
}

// Descriptors are looked at on entry: by the time a call returns, one may mean something else.
// Returns the phase that the thread is now in.
static __always_inline int begin_call(struct st_task_state *state, uint32_t program,
				      const bool usual)
{
	const struct st_call_plan *plan = plan_of(state);
	struct st_call_record *call = &state->call;
	call->head.flags = 0;
	call->slots[0] = call->slots[1] = call->new_slot = ST_NO_SLOT;
	if (!st_call_is_collected(plan, call->args))
		return plan->action == ST_IGNORE ? ST_PHASE_SKIPPING : ST_PHASE_WATCHING;
	int first = ST_NOTHING_THERE;
	if (plan->on[0].kind && !st_opens_by_path(plan))
		first = usual ? collect_operand_inline(state, program, 0)
			      : collect_operand(state, program, 0);
	int second = plan->on[1].kind ? collect_operand(state, program, 1) : ST_NOTHING_THERE;
	if (!st_call_is_wanted(plan, first, second))
		return ST_PHASE_SKIPPING;
	if (first != NAME_LOST && second != NAME_LOST)
		return ST_PHASE_COLLECTING;
	count_loss();
	return ST_PHASE_SKIPPING;
}

static __always_inline void note_entry(const struct st_call_record *call)
{
	uint32_t index = call->head.tid % ST_ENTRIES;
	struct st_entry *entry = bpf_map_lookup_elem(&entries, &index);
	if (entry)
		*entry = (struct st_entry){ call->head.time, call->head.tid, call->call };
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_enter, struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct st_task_state *state = state_of(task, ST_MODE_ARMED);
	if (!state || state->mode == ST_MODE_MUTED)
		return 0;
	// The kernel skips a program that another task was preempted in, so an exit can be missed.
	if (state->phase == ST_PHASE_COLLECTING)
		count_loss();
	read_registers(state, task, regs);
	state->call.head.time = bpf_ktime_get_boot_ns();
	state->call.result = 0;
	note_entry(&state->call);
	state->phase = state->mode == ST_MODE_ARMED ? ST_PHASE_SKIPPING
						    : (uint8_t)begin_call(state, ON_ENTER, true);
	if (state->phase == ST_PHASE_COLLECTING && plan_of(state)->data.written &&
	    is_heard(state, plan_of(state)))
		announce_write(state, task);
	return 0;
}

// The size of the string with its NUL, or an error. Older kernels give 0 for an empty one.
static __always_inline long read_user_string(char *to, uint32_t room, uint64_t address)
{
	long size = bpf_probe_read_user_str(to, room, (void *)address);
	return size ? size : 1;
}

static __always_inline uint16_t append_string(struct large_record *out, uint64_t address,
					      uint32_t which)
{
	char *end = out->bytes + at_most(out->head.size, ST_RECORD_MAX);
	long size = address ? read_user_string(end, ST_ITEM_MAX + 1, address) - 1 : 0;
	if (size < 0) {
		out->head.flags |= ST_CALL_UNREADABLE_0 << which;
		return 0;
	}
	out->head.flags |= size == ST_ITEM_MAX ? ST_CALL_CUT : 0;
	out->head.size += (uint16_t)size;
	return (uint16_t)size;
}

static __always_inline void append_bytes(struct st_task_state *state, struct large_record *out,
					 const struct st_item_plan *item)
{
	char *end = out->bytes + at_most(out->head.size, ST_RECORD_MAX);
	uint64_t address, size = at_most(st_locate_item(&state->call, item, &address), ST_ITEM_MAX);
	if (size && bpf_probe_read_user(end, (uint32_t)size, (void *)address))
		out->head.flags |= ST_CALL_UNREADABLE_1;
	else
		out->head.size += (uint16_t)size;
}

__noinline int send_call_with_items(struct st_task_state *state, uint32_t program)
{
	struct scratch *scratch = scratch_of(program);
	if (!state || !scratch)
		return false;
	struct large_record *out = &scratch->out;
	const struct st_call_plan *plan = plan_of(state);
	out->call = state->call;
	if (plan->items[0].kind)
		out->call.item_size =
			append_string(out, *st_argument(&state->call, plan->items[0].arg), 0);
	if (plan->items[1].kind == ST_ITEM_STRING)
		append_string(out, *st_argument(&state->call, plan->items[1].arg), 1);
	else if (plan->items[1].kind)
		append_bytes(state, out, &plan->items[1]);
	return write_record(out, at_most(out->head.size, ST_RECORD_MAX));
}

static __always_inline bool send_call(struct st_task_state *state, uint32_t program)
{
	const struct st_call_plan *plan = plan_of(state);
	if (is_heard(state, plan))
		send_data(state);
	if (state->call.head.flags & ST_CALL_UNCOVERED ||
	    !(plan->items[0].kind | plan->items[1].kind))
		return write_record(&state->call, sizeof state->call);
	return send_call_with_items(state, program);
}

static long send_message(uint32_t index, struct st_task_state **context)
{
	struct st_task_state *state = *context;
	st_take_message(&state->call, plan_of(state));
	if (is_heard(state, plan_of(state)))
		send_data(state);
	if (!send_call_with_items(state, ON_EXIT))
		count_loss();
	st_pass_message(&state->call, plan_of(state));
	return 0;
}

// Gathers the strings that a failed exec was given into pieces. A long one takes several turns.
static long copy_exec_arg(uint32_t turn, struct args_copy *copy)
{
	struct scratch *scratch = copy->scratch;
	uint64_t word = st_word_size(&copy->state->call);
	uint64_t string = st_read_number(&copy->state->call, copy->start + scratch->index * word,
					 word, ST_UNKNOWN);
	char *end = scratch->out.bytes + sizeof scratch->out.head + at_most(scratch->at, ST_PIECE);
	long size = string ? read_user_string(end, ST_PIECE / 2, string + scratch->offset) : 0;
	bool unfinished = size == ST_PIECE / 2;
	(void)turn;
	scratch->at += size > 0 ? (uint32_t)size - unfinished : 0;
	scratch->offset = unfinished ? scratch->offset + (uint64_t)size - 1 : 0;
	scratch->index += !unfinished;
	if (size > 0 && scratch->at <= ST_PIECE / 2)
		return 0;
	bool sent = send_args_piece(copy, scratch->at,
				    scratch->out.head.flags | (size < 0 ? ST_PIECE_CUT : 0));
	scratch->at = 0;
	scratch->out.head.flags = 0;
	return !sent || size <= 0;
}

__noinline int send_exec_args(struct st_task_state *state, uint64_t argv)
{
	struct args_copy copy = { state, scratch_of(ON_EXIT), argv, 0, false };
	if (!state || !copy.scratch)
		return false;
	copy.scratch->at = copy.scratch->index = 0;
	copy.scratch->offset = 0;
	copy.scratch->out.head.flags = ST_PIECE_FIRST;
	bpf_loop(MAX_EXEC_ARGS, copy_exec_arg, &copy, 0);
	return !copy.lost;
}

static __always_inline bool name_new_descriptor(struct st_task_state *state, uint32_t program,
						uint32_t fd)
{
	int kind = name_file(state, program, fd % ST_FD_SLOTS, file_of(fd));
	state->call.new_slot = slot_if_named(kind, fd % ST_FD_SLOTS);
	return kind != NAME_LOST;
}

enum sequel_result {
	SEQUEL_LOST,
	SEQUEL_COLLECTED,
	SEQUEL_SENT, // the call needs no record of its own
};

// What can be known only once the call has returned. Returns an enum sequel_result.
__noinline int collect_sequel(struct st_task_state *state)
{
	if (!state)
		return SEQUEL_LOST;
	const struct st_call_plan *plan = plan_of(state);
	int64_t result = state->call.result;

	if (plan->sequel == ST_THEN_ARGV)
		return send_exec_args(state, *st_argument(&state->call, plan->sequel_arg));
	if (plan->sequel == ST_THEN_NEW_FD || plan->sequel == ST_THEN_NEW_PAIR) {
		if (result < 0)
			return !st_opens_by_path(plan) ||
			       collect_operand(state, ON_EXIT, 0) != NAME_LOST;
		return name_new_descriptor(state, ON_EXIT, st_new_descriptor(&state->call, plan));
	}
	if (collect_operand(state, ON_EXIT, 0) == NAME_LOST)
		return SEQUEL_LOST;
	if (plan->sequel != ST_THEN_MESSAGES || result <= 0)
		return SEQUEL_COLLECTED;
	bpf_loop((uint32_t)at_most((uint64_t)result, ST_MAX_MESSAGES), send_message, &state, 0);
	return SEQUEL_SENT;
}

// False if a record was lost.
static __always_inline bool finish_call(struct st_task_state *state)
{
	uint8_t sequel = state->call.head.flags & ST_CALL_UNCOVERED ? ST_THEN_NOTHING
								    : plan_of(state)->sequel;
	state->call.head.size = sizeof state->call;
	if (!introduce(state, ON_EXIT))
		return false;
	if (config.want_stacks)
		send_stack(ON_EXIT, state->call.head.tid, state->call.head.time,
			   ST_REGISTERS_IN_CALL);
	int result = sequel > ST_THEN_CLOSED ? collect_sequel(state) : SEQUEL_COLLECTED;
	return result == SEQUEL_COLLECTED ? send_call(state, ON_EXIT) : result;
}

// For a call whose entry we did not see: it began before the trace, or seccomp refused it.
__noinline int begin_call_late(struct st_task_state *state)
{
	if (!state)
		return ST_PHASE_SKIPPING;
	state->call.head.time = bpf_ktime_get_boot_ns();
	return begin_call(state, ON_EXIT, false);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_exit, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct st_task_state *state = state_of(task, ST_MODE_TRACED);
	if (!state)
		return 0;
	struct st_call_record *call = &state->call;
	int phase = state->phase;
	bool seen = phase != ST_PHASE_OUTSIDE;
	state->phase = ST_PHASE_OUTSIDE;
	if (!seen)
		read_registers(state, task, regs);
	call->result = st_call_result(call, result);
	if (!seen)
		phase = begin_call_late(state);
	if (phase == ST_PHASE_WATCHING &&
	    (call->result == -EPERM || call->result == -EACCES || call->result == -ENOSYS))
		call->head.flags = ST_CALL_UNCOVERED;
	else if (phase != ST_PHASE_COLLECTING ||
		 (plan_of(state)->action == ST_COLLECT_IF_FAILED && call->result == 0))
		return 0;
	uint64_t now = bpf_ktime_get_boot_ns();
	call->duration = seen ? now - call->head.time : ST_UNKNOWN;
	call->head.time = now;
	if (!finish_call(state))
		count_loss();
	return 0;
}
