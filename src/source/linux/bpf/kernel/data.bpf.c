// Copies out what a call read or wrote, where listen.h says so.

#define MAX_DATA_TURNS (ST_MAX_SEGMENTS + ST_MOST_PER_CALL / ST_PIECE)

// By socket inode. A socket that is pushed out is just looked at anew.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, uint64_t);
	__type(value, struct st_interest);
} interests SEC(".maps");

struct data_copy {
	struct st_task_state *state;
	struct scratch *scratch;
};

// scratch->index is the segment, ->offset the place in it, and ->at what is left to copy.
static long copy_data_piece(uint32_t turn, struct data_copy *copy)
{
	struct scratch *scratch = copy->scratch;
	uint64_t address, size;
	if (!st_segment(&copy->state->call, plan_of(copy->state), scratch->index, &address, &size))
		return 1;
	uint64_t left = size - scratch->offset,
		 piece = at_most(left < scratch->at ? left : scratch->at, ST_PIECE);
	scratch->out.head = head_of(copy->state, ST_RECORD_DATA, sizeof scratch->out.head + piece);
	scratch->out.head.flags = turn ? 0 : ST_PIECE_FIRST;
	if (bpf_probe_read_user(&scratch->out.head + 1, (uint32_t)piece,
				(void *)(address + scratch->offset)) ||
	    !send_extra(&scratch->out))
		return 1;
	scratch->at -= (uint32_t)piece;
	scratch->index += piece == left;
	scratch->offset = piece == left ? 0 : scratch->offset + piece;
	return scratch->at == 0;
}

__noinline int look(struct st_task_state *state, uint32_t hearing)
{
	return state ? st_look(LISTENING, &state->call, plan_of(state), (uint8_t)hearing)
		     : ST_SNIFF_NONE;
}

__noinline int announces_chunks(struct st_task_state *state)
{
	struct scratch *scratch = scratch_of(ON_EXIT);
	return state && scratch &&
	       st_announces_chunks(&state->call, plan_of(state), (uint8_t *)scratch->out.bytes);
}

static __always_inline uint64_t share_of_socket(struct st_task_state *state, uint8_t *hearing)
{
	uint64_t socket = state->socket; // Linux 6.1 wants a key on the stack
	struct st_interest *interest = bpf_map_lookup_elem(&interests, &socket);
	if (!interest) {
		bpf_map_update_elem(&interests, &socket, &(struct st_interest){ 0 }, BPF_NOEXIST);
		interest = bpf_map_lookup_elem(&interests, &socket);
	}
	if (!interest)
		return 0;
	if (st_should_look(interest, plan_of(state), hearing))
		interest->carries = (uint8_t)look(state, *hearing);
	if (st_starts_http_turn(interest) && announces_chunks(state))
		interest->carries = ST_CARRIES_CHUNKS;
	return st_share_of(interest, (uint64_t)state->call.result);
}

static __always_inline uint8_t *hearing_of(struct st_task_state *state)
{
	return &state->hearing[at_most(state->call.slots[0], ST_SLOT_COUNT - 1)];
}

static __always_inline bool is_heard(struct st_task_state *state, const struct st_call_plan *plan)
{
	return plan->data.kind && state->call.slots[0] != ST_NO_SLOT &&
	       !(*hearing_of(state) & st_deafness_to(plan));
}

__noinline int send_data(struct st_task_state *state)
{
	struct data_copy copy = { state, scratch_of(ON_EXIT) };
	if (!state || !copy.scratch)
		return 0;
	uint8_t *hearing = hearing_of(state);
	uint64_t moved = (uint64_t)state->call.result;
	copy.scratch->at = (uint32_t)(*hearing & ST_HEARS_SETTING
					      ? st_share_of_setting(&state->call, plan_of(state))
				      : state->call.result <= 0 ? 0
				      : *hearing & ST_HEARS_DNS ? at_most(moved, ST_MOST_PER_CALL)
								: share_of_socket(state, hearing));
	copy.scratch->index = 0;
	copy.scratch->offset = 0;
	if (copy.scratch->at)
		bpf_loop(MAX_DATA_TURNS, copy_data_piece, &copy, 0);
	return 0;
}

// Not inlined: on Linux 6.1 its record would leave too little stack for naming a file.
__noinline int send_writing(struct st_task_state *state)
{
	struct small_record record;
	if (!state)
		return 0;
	__builtin_memset(&record, 0, sizeof record);
	record.head = head_of(state, ST_RECORD_WRITING, sizeof record.head);
	record.head.flags = state->call.slots[0];
	return send_small(&record);
}

// A thread that is alone in its process cannot be overtaken by another's read.
static __always_inline void announce_write(struct st_task_state *state, struct task_struct *task)
{
	if (task->signal->live.counter != 1 && !(*hearing_of(state) & ST_HEARS_SETTING))
		send_writing(state);
}
