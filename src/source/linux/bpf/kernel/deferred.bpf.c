// Sums the time of interrupts and deferred work, by handler. Nothing leaves the kernel until the
// trace ends.
#include "source/linux/bpf/kernel/types.h"

#include "source/linux/bpf/deferred_sums.h"
#include "source/linux/bpf/kernel/peek.h"

char licence[] SEC("license") = "Dual MIT/GPL";

uint64_t uncounted;

struct run {
	uint64_t started;
	struct st_handler_key key;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, ST_MAX_HANDLERS);
	__type(key, struct st_handler_key);
	__type(value, struct st_handler_sum);
} sums SEC(".maps");

// What each processor is in the middle of, by kind. A kind does not interrupt itself, except that
// a high-resolution timer in a hard interrupt can come upon one in a soft interrupt.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2 * ST_WORK_KINDS);
	__type(key, uint32_t);
	__type(value, struct run);
} runs SEC(".maps");

// A work item can sleep and move, so it is timed by its thread.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct run);
} work_runs SEC(".maps");

static __always_inline struct run *run_at(uint32_t kind, uint32_t depth)
{
	uint32_t index = 2 * kind + depth;
	return bpf_map_lookup_elem(&runs, &index);
}

static __always_inline struct run *free_run(enum st_work_kind kind)
{
	struct run *outer = run_at(kind, 0);
	return kind == ST_WORK_HRTIMER && outer && outer->started ? run_at(kind, 1) : outer;
}

static __always_inline struct run *innermost_run(enum st_work_kind kind)
{
	struct run *inner = run_at(kind, 1);
	return inner && inner->started ? inner : run_at(kind, 0);
}

static __always_inline int begin(struct run *run, enum st_work_kind kind, const void *handler,
				 uint32_t number)
{
	if (run)
		*run = (struct run){ bpf_ktime_get_ns(), { (uint64_t)handler, kind, number, "" } };
	return 0;
}

// An end without a beginning was under way when the trace started.
static __always_inline int end(struct run *run)
{
	if (!run || !run->started)
		return 0;
	uint64_t elapsed = bpf_ktime_get_ns() - run->started;
	struct st_handler_sum *sum = bpf_map_lookup_elem(&sums, &run->key);
	if (sum) {
		sum->count++;
		sum->total += elapsed;
		sum->longest = elapsed > sum->longest ? elapsed : sum->longest;
	} else if (bpf_map_update_elem(&sums, &run->key,
				       &(struct st_handler_sum){ 1, elapsed, elapsed }, BPF_ANY)) {
		__sync_fetch_and_add(&uncounted, 1);
	}
	run->started = 0;
	return 0;
}

#define ENDS(tracepoint, kind)                                        \
	SEC("tp_btf/" #tracepoint) int on_##tracepoint(void *context) \
	{                                                             \
		return end(innermost_run(kind));                      \
	}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(on_irq_handler_entry, int irq, struct irqaction *action)
{
	struct run *run = free_run(ST_WORK_IRQ);
	begin(run, ST_WORK_IRQ, GET(action, handler), (uint32_t)irq);
	if (run)
		bpf_probe_read_kernel_str(run->key.device, sizeof run->key.device,
					  GET(action, name));
	return 0;
}
ENDS(irq_handler_exit, ST_WORK_IRQ)

// x86 takes these interrupts without going through a handler of the kind above.
#define VECTOR(name, number)                                                          \
	SEC("tp_btf/" #name "_entry") int on_##name##_entry(void *context)            \
	{                                                                             \
		return begin(free_run(ST_WORK_VECTOR), ST_WORK_VECTOR, NULL, number); \
	}                                                                             \
	ENDS(name##_exit, ST_WORK_VECTOR)
VECTOR(local_timer, ST_VECTOR_LOCAL_TIMER)
VECTOR(irq_work, ST_VECTOR_IRQ_WORK)
VECTOR(call_function, ST_VECTOR_CALL_FUNCTION)
VECTOR(call_function_single, ST_VECTOR_CALL_FUNCTION)

SEC("tp_btf/softirq_entry")
int BPF_PROG(on_softirq_entry, unsigned vector)
{
	return begin(free_run(ST_WORK_SOFTIRQ), ST_WORK_SOFTIRQ, NULL, vector);
}
ENDS(softirq_exit, ST_WORK_SOFTIRQ)

SEC("tp_btf/tasklet_entry")
int BPF_PROG(on_tasklet_entry, void *tasklet, void *function)
{
	return begin(free_run(ST_WORK_TASKLET), ST_WORK_TASKLET, (void *)address_of(function), 0);
}
ENDS(tasklet_exit, ST_WORK_TASKLET)

SEC("tp_btf/timer_expire_entry")
int BPF_PROG(on_timer_expire_entry, struct timer_list *timer)
{
	return begin(free_run(ST_WORK_TIMER), ST_WORK_TIMER, GET(timer, function), 0);
}
ENDS(timer_expire_exit, ST_WORK_TIMER)

SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(on_hrtimer_expire_entry, struct hrtimer *timer)
{
	return begin(free_run(ST_WORK_HRTIMER), ST_WORK_HRTIMER, GET(timer, function), 0);
}
ENDS(hrtimer_expire_exit, ST_WORK_HRTIMER)

SEC("tp_btf/workqueue_execute_start")
int BPF_PROG(on_work_start, struct work_struct *work)
{
	struct run *run = bpf_task_storage_get(&work_runs, bpf_get_current_task_btf(), NULL,
					       BPF_LOCAL_STORAGE_GET_F_CREATE);
	return begin(run, ST_WORK_ITEM, GET(work, func), 0);
}

SEC("tp_btf/workqueue_execute_end")
int on_work_end(void *context)
{
	return end(bpf_task_storage_get(&work_runs, bpf_get_current_task_btf(), NULL, 0));
}
