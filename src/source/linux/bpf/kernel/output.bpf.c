// The maps, and the way out of the kernel.

struct st_bpf_counters counters;

// The reader polls. A ring that fills quickly wakes it once for each this many bytes.
#define WAKE_EVERY (512 * 1024)

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
};

// Separate maps, because filling a map of maps waits for an RCU grace period.
#define EACH_RING(do)                                                                             \
	do                                                                                        \
	(0) do(1) do(2) do(3) do(4) do(5) do(6) do(7) do(8) do(9) do(10) do(11) do(12) do(13) do( \
		14) do(15)
#define DECLARE_RING(index) struct ring ring##index SEC(".maps");
EACH_RING(DECLARE_RING)

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct st_task_state);
} tasks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ST_ENTRIES);
	__type(key, uint32_t);
	__type(value, struct st_entry);
} entries SEC(".maps");

// The kernel never runs one program twice at once on a processor, though it may interleave two.
enum program {
	ON_ENTER,
	ON_EXIT,
	ON_FORK,
	ON_EXEC,
	ON_TASK_EXIT,
	ON_SUBMIT,
	ON_COMPLETE,
	ON_SIGNAL,
	ON_TCP_STATE,
	ON_RETRANSMIT,
	PROGRAMS,
};

struct large_record {
	union {
		struct st_record head;
		struct st_call_record call;
		struct st_task_record task;
		struct st_image_record image;
		struct st_registers_record registers;
		char bytes[2 * ST_RECORD_MAX]; // twice, so the verifier needs no sum of bounds
	};
};

struct small_record {
	union {
		struct st_record head;
		struct st_call_record call;
		struct st_exit_record exit;

		struct st_signal_record signal;
		struct st_tcp_record tcp;
	};
};

#define ST_NAME_MAX 255
#define NAME_HEADROOM 256

struct scratch {
	struct large_record out;
	// Loops keep their counters here, where the verifier does not follow every value.
	uint32_t at, index;
	uint64_t offset;
	bool cut;
	// For what would not fit on the stack, of which a chain of calls has 512 bytes.
	struct st_call_record interrupted;
	_Alignas(8) char name[NAME_HEADROOM + 2 * ST_PATH_MAX]; // twice, for the same reason
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PROGRAMS);
	__type(key, uint32_t);
	__type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *scratch_of(uint32_t program)
{
	return bpf_map_lookup_elem(&scratches, &program);
}

static __always_inline void count_loss(void)
{
	__sync_fetch_and_add(&counters.lost, 1);
}

// A race between processors that share a ring only moves a wake-up.
static __always_inline uint64_t wakeup_for(uint32_t ring, uint64_t size)
{
	uint64_t *written = &counters.rings[at_most(ring, ST_MAX_RINGS - 1)].written;
	*written += size;
	if (*written < WAKE_EVERY)
		return BPF_RB_NO_WAKEUP;
	*written = 0;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool write_record(void *record, uint64_t size)
{
	uint32_t index = bpf_get_smp_processor_id() % config.ring_count;
	uint64_t wakeup = wakeup_for(index, size);
#define TRY_RING(number)                                       \
	if (config.ring_count > (number) && index == (number)) \
		return bpf_ringbuf_output(&ring##number, record, size, wakeup) == 0;
	EACH_RING(TRY_RING)
	return false;
}

static __always_inline uint64_t ring_usage(void)
{
	uint32_t index = bpf_get_smp_processor_id() % config.ring_count;
#define QUERY_RING(number)                                     \
	if (config.ring_count > (number) && index == (number)) \
		return bpf_ringbuf_query(&ring##number, BPF_RB_AVAIL_DATA);
	EACH_RING(QUERY_RING)
	return 0;
}

// Functions that are not static are verified once each, not once for every path that calls them.
// The price is that they must check their pointers, and that a return is slow on processors with
// return thunks. So the usual path of a system call is inlined, and all else is called.
__noinline int send_small(struct small_record *record)
{
	return record && write_record(record, at_most(record->head.size, sizeof *record));
}

__noinline int send_large(struct large_record *record)
{
	return record && write_record(record, at_most(record->head.size, ST_RECORD_MAX));
}

static __always_inline struct st_record head_of(const struct st_task_state *state,
						enum st_record_type type, uint64_t size)
{
	return (struct st_record){ .size = (uint16_t)size,
				   .type = type,
				   .tid = state->call.head.tid,
				   .time = state->call.head.time };
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

ST_COLLECTING bool st_read_caller(const struct st_call_record *call, void *to, uint64_t size,
				  uint64_t address)
{
	return bpf_probe_read_user(to, (uint32_t)size, (void *)address) == 0;
}

ST_COLLECTING uint64_t *st_argument(struct st_call_record *call, uint32_t index)
{
	return &call->args[at_most(index, ST_CALL_ARGS - 1)];
}

static __always_inline const struct st_call_plan *plan_of(const struct st_task_state *state)
{
	return st_plan_of(PLANS, state->call.call);
}
