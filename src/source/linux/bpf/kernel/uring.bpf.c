// io_uring requests, as calls. A request is read from its submission entry, whose layout is the
// kernel's promise to programs, and not from the structures that the kernel makes of it.

enum {
	IORING_SETUP_SQE128 = 1 << 10,
	IOSQE_FIXED_FILE = 1 << 0,
	IOSQE_CQE_SKIP_SUCCESS = 1 << 6,
	IORING_CQE_F_MORE = 1 << 1,
	IORING_CQE_F_NOTIF = 1 << 3,
	IORING_OP_RECVMSG = 10,
	IORING_OP_ACCEPT = 13,
	IORING_OP_RECV = 27,
	IORING_OP_READ_MULTISHOT = 49,
	IORING_ACCEPT_MULTISHOT = 1 << 0,
	IORING_RECV_MULTISHOT = 1 << 1,
	SPLICE_F_FD_IN_FIXED = 1U << 31,
};

struct submission {
	uint8_t opcode, flags;
	uint16_t ioprio;
	uint32_t fd;
	uint64_t off, addr;
	uint32_t len, op_flags;
	uint64_t user_data;
	uint32_t buffer_and_personality;
	uint32_t extra; // splice_fd_in, file_index or addr_len
	uint64_t addr3, unused;
};

struct completion {
	uint64_t user_data;
	int32_t result;
	uint32_t flags;
};

// A request that completes many times is not passed to the tracepoint, so it goes by its ring and
// the program's tag. Any other goes by its address alone.
struct request_key {
	uint64_t owner, user_data;
};

struct request {
	struct st_call_record call;
	uint64_t address;
	bool makes_fixed_file; // so its result is no descriptor
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, struct request_key);
	__type(value, struct request);
} requests SEC(".maps");

// io_uring's own threads are made without the fork tracepoint, so they join the trace here.
static __always_inline struct st_task_state *uring_state(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct st_task_state *state = state_of(task, ST_MODE_TRACED);
	if (state || !(task->flags & PF_IO_WORKER) || config.scope != ST_SCOPE_LAUNCHED ||
	    !state_of(task->group_leader, ST_MODE_TRACED))
		return state;
	state = bpf_task_storage_get(&tasks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (state) {
		state->name_passes = true;
		enrol(state, (uint64_t)current_task());
	}
	return state;
}

// The entry that the ring gave up last is the one being submitted.
static __always_inline bool read_submission(struct submission *entry, struct io_kiocb *request)
{
	struct io_ring_ctx *ring = GET(request, ctx);
	uint32_t *order = GET(ring, sq_array);
	uint64_t index = (GET(ring, cached_sq_head) - 1) & (GET(ring, sq_entries) - 1);
	uint32_t ordered;
	if (order && bpf_probe_read_kernel(&ordered, sizeof ordered, order + index) == 0)
		index = ordered;
	index <<= GET(ring, flags) & IORING_SETUP_SQE128 ? 1 : 0;
	bpf_probe_read_kernel(entry, sizeof *entry,
			      (struct submission *)GET(ring, sq_sqes) + index);
	return entry->opcode == GET(request, opcode) &&
	       entry->user_data == GET(request, cqe.user_data);
}

static __always_inline bool is_multishot(const struct submission *entry)
{
	if (entry->opcode == IORING_OP_RECV || entry->opcode == IORING_OP_RECVMSG)
		return entry->ioprio & IORING_RECV_MULTISHOT;
	return entry->opcode == IORING_OP_READ_MULTISHOT ||
	       (entry->opcode == IORING_OP_ACCEPT && entry->ioprio & IORING_ACCEPT_MULTISHOT);
}

// A registered file's index is no descriptor. Its name comes with the completion.
static __always_inline void take_arguments(struct st_call_record *call,
					   const struct submission *entry,
					   const struct st_call_plan *plan)
{
	bool fixed =
		entry->flags & IOSQE_FIXED_FILE || (plan->sequel == ST_THEN_CLOSED && entry->extra);
	bool fixed_source = plan->on[1].kind == ST_ON_FD && entry->op_flags & SPLICE_F_FD_IN_FIXED;
	call->args[SQE_FD] = fixed ? ST_UNKNOWN : entry->fd;
	// A multishot recvmsg leaves its struct msghdr alone.
	call->args[SQE_ADDR] = is_multishot(entry) ? 0 : entry->addr;
	call->args[SQE_LEN] = entry->len;
	call->args[SQE_OFF] = entry->off;
	call->args[SQE_FLAGS] = entry->op_flags;
	call->args[SQE_EXTRA] = plan->on[0].kind == ST_ON_CWD ? entry->addr3
				: fixed_source		      ? ST_UNKNOWN
							      : entry->extra;
}

// Paths and addresses must be read now: the program may reuse their memory once this returns.
static __always_inline bool send_submission(struct st_task_state *state,
					    const struct st_call_plan *plan, uint64_t id,
					    bool silent)
{
	bool has_input = plan->items[0].kind ||
			 (plan->items[1].kind && plan->items[1].kind < ST_ITEM_RESULT);
	if (!has_input && !silent && plan->sequel != ST_THEN_CLOSED && !plan->on[1].kind)
		return true;
	if ((plan->on[0].kind && collect_operand(state, ON_SUBMIT, 0) == NAME_LOST) ||
	    (plan->on[1].kind && collect_operand(state, ON_SUBMIT, 1) == NAME_LOST) ||
	    !introduce(state, ON_SUBMIT))
		return false;
	state->call.head.flags |= ST_CALL_SUBMITTED | (silent ? ST_CALL_SILENT : 0);
	state->call.duration = id;
	state->call.result = -1; // so that nothing is read of what the request has yet to write
	return send_call_with_items(state, ON_SUBMIT);
}

enum admission {
	REQUEST_LOST,
	REQUEST_UNWANTED,
	REQUEST_KEPT,
	REQUEST_KEPT_SILENT,
};

// Makes the thread's call stand for the request, and keeps a copy. Returns an enum admission.
__noinline int admit(struct st_task_state *state, uint64_t address)
{
	struct io_kiocb *kernel_request = (void *)address;
	struct request_key key = { address, 0 };
	struct submission entry;
	uint32_t call = ST_CALLS_URING + GET(kernel_request, opcode);
	const struct st_call_plan *plan = st_plan_of(PLANS, call);
	// One that succeeded silently is still there when its memory is reused.
	bpf_map_delete_elem(&requests, &key);
	if (!state || call >= ST_CALL_COUNT || plan->action != ST_COLLECT)
		return REQUEST_UNWANTED;
	if (!read_submission(&entry, kernel_request))
		return REQUEST_LOST;
	struct request request = { .call = { .head = head_of(state, ST_RECORD_CALL,
							     sizeof state->call),
					     .call = (uint16_t)call,
					     .slots = { ST_NO_SLOT, ST_NO_SLOT },
					     .new_slot = ST_NO_SLOT },
				   address,
				   plan->sequel == ST_THEN_NEW_FD && entry.extra };
	request.call.head.time = bpf_ktime_get_boot_ns();
	take_arguments(&request.call, &entry, plan);
	state->call = request.call;
	if (is_multishot(&entry))
		key = (struct request_key){ (uint64_t)GET(kernel_request, ctx), entry.user_data };
	if (bpf_map_update_elem(&requests, &key, &request, BPF_ANY) != 0)
		return REQUEST_LOST;
	return entry.flags & IOSQE_CQE_SKIP_SUCCESS ? REQUEST_KEPT_SILENT : REQUEST_KEPT;
}

static __always_inline int on_submission(struct io_kiocb *request)
{
	struct st_task_state *state = uring_state();
	struct scratch *scratch = state ? scratch_of(ON_SUBMIT) : NULL;
	if (!scratch)
		return 0;
	scratch->interrupted = state->call;
	uint64_t id = address_of(request);
	int admission = admit(state, id);
	if (admission == REQUEST_LOST ||
	    (admission >= REQUEST_KEPT &&
	     !send_submission(state, plan_of(state), id, admission == REQUEST_KEPT_SILENT)))
		count_loss();
	state->call = scratch->interrupted;
	return 0;
}

SEC("tp_btf/io_uring_submit_req")
int BPF_PROG(on_uring_submit, struct io_kiocb *request)
{
	return on_submission(request);
}

// The same tracepoint, in Linux 6.0 to 6.2.
SEC("tp_btf/io_uring_submit_sqe")
int BPF_PROG(on_uring_submit_sqe, struct io_kiocb *request)
{
	return on_submission(request);
}

// The request holds the file that SQE_FD meant, registered or not, until it has completed.
static __always_inline bool name_request_file(struct st_task_state *state,
					      const struct st_call_plan *plan,
					      struct io_kiocb *request)
{
	struct st_call_record *call = &state->call;
	uint32_t which = plan->on[1].kind == ST_ON_FD;
	if (plan->on[which].kind != ST_ON_FD || plan->sequel == ST_THEN_CLOSED)
		return true;
	struct file *file = GET(request, file);
	uint32_t slot =
		st_slot_for((uint32_t)call->args[SQE_FD], (uint32_t)call->result % ST_FD_SLOTS);
	int kind = name_file(state, ON_COMPLETE, slot, file);
	call->slots[which] = slot_if_named(kind, slot);
	if (plan->on[which].position)
		note_position(call, &plan->on[which], file,
			      call->result > 0 ? (uint64_t)call->result : 0);
	return kind != NAME_LOST;
}

__noinline int complete(struct st_task_state *state, struct request *request, int result)
{
	if (!state || !request)
		return false;
	struct st_call_record *call = &state->call;
	uint32_t tid = call->head.tid;
	*call = request->call;
	call->head.tid = tid;
	call->head.time = bpf_ktime_get_boot_ns();
	call->duration = call->head.time - request->call.head.time;
	call->result = result;
	request->call.head.time = call->head.time; // where a multishot request's next wait begins
	const struct st_call_plan *plan = plan_of(state);
	if (!introduce(state, ON_COMPLETE) ||
	    !name_request_file(state, plan, (void *)request->address))
		return false;
	if (request->makes_fixed_file)
		call->args[SQE_FD] = ST_UNKNOWN;
	else if (plan->sequel == ST_THEN_NEW_FD && result >= 0 &&
		 !name_new_descriptor(state, ON_COMPLETE, (uint32_t)result))
		return false;
	call->args[SQE_EXTRA] = request->address;
	if (plan->items[1].kind >= ST_ITEM_RESULT)
		return send_call_with_items(state, ON_COMPLETE);
	return send_small((struct small_record *)call);
}

static __always_inline int on_completion(uint64_t ring, uint64_t address,
					 const struct completion *completion)
{
	struct request_key key = { address, 0 };
	struct request *request = address ? bpf_map_lookup_elem(&requests, &key) : NULL;
	bool last = request || !(completion->flags & IORING_CQE_F_MORE);
	if (!request) {
		key = (struct request_key){ ring, completion->user_data };
		request = bpf_map_lookup_elem(&requests, &key);
	}
	if (!request || (address && address != request->address)) {
		// It was submitted before the trace, or the kernel refused it outright.
		uint32_t call = ST_CALLS_URING + GET((struct io_kiocb *)address, opcode);
		if (address && !(completion->flags & IORING_CQE_F_NOTIF) && call < ST_CALL_COUNT &&
		    st_plan_of(PLANS, call)->action == ST_COLLECT && uring_state())
			count_loss();
		return 0;
	}
	// The kernel cancels a dead process's requests from a thread of its own.
	struct st_task_state *state = uring_state();
	struct scratch *scratch = state ? scratch_of(ON_COMPLETE) : NULL;
	if (scratch) {
		scratch->interrupted = state->call;
		if (!complete(state, request, completion->result))
			count_loss();
		state->call = scratch->interrupted;
	} else if (completion->result != -ECANCELED) {
		count_loss();
	}
	if (last)
		bpf_map_delete_elem(&requests, &key);
	return 0;
}

SEC("tp_btf/io_uring_complete")
int on_uring_complete(const uint64_t *arguments)
{
	struct completion completion = { 0 };
	if (config.completion_by_pointer)
		bpf_probe_read_kernel(&completion, sizeof completion, (void *)arguments[2]);
	else
		completion = (struct completion){ arguments[2], (int32_t)arguments[3],
						  (uint32_t)arguments[4] };
	return on_completion(address_of((void *)arguments[0]), address_of((void *)arguments[1]),
			     &completion);
}
