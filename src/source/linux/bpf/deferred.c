#include "source/linux/bpf/deferred.h"

#include "source/linux/bpf/deferred_sums.h"
#include "source/linux/bpf/object.h"
#include "symbols/kernel.h"

#include <bpf/bpf.h>
#include <stdlib.h>

extern const struct st_str st_deferred_programs;

struct st_deferred {
	struct st_bpf_object programs;
	struct st_kernel_symbols symbols;
	struct st_buf payload;
};

static const struct st_field fields[] = {
	{ ST_STR_INIT("kind"), .type = ST_TYPE_TEXT, .style = ST_STYLE_WORD,
	  .role = ST_FIELD_KIND },
	{ ST_STR_INIT("handler"), .type = ST_TYPE_TEXT, .role = ST_FIELD_OPERATION },
	{ ST_STR_INIT("count"), .type = ST_TYPE_U64, .role = ST_FIELD_COUNT },
	{ ST_STR_INIT("total_ns"), .type = ST_TYPE_U64, .role = ST_FIELD_TOTAL_TIME },
	{ ST_STR_INIT("longest_ns"), .type = ST_TYPE_U64, .role = ST_FIELD_LONGEST_TIME },
};

#define SCHEMA(title, meaning)                                                        \
	{                                                                             \
		ST_STR_INIT(title), .handler = ST_HANDLER_PROCESS, .role = (meaning), \
				    .fields = fields, .field_count = ST_COUNT(fields) \
	}
static const struct st_schema interrupt = SCHEMA("PerfInfo/ISR", ST_ROLE_INTERRUPT);
static const struct st_schema deferred_work = SCHEMA("PerfInfo/DPC", ST_ROLE_DEFERRED_WORK);

static const char *const kind_names[ST_WORK_KINDS] = {
	[ST_WORK_IRQ] = "irq",	       [ST_WORK_VECTOR] = "vector", [ST_WORK_SOFTIRQ] = "softirq",
	[ST_WORK_TASKLET] = "tasklet", [ST_WORK_TIMER] = "timer",   [ST_WORK_HRTIMER] = "hrtimer",
	[ST_WORK_ITEM] = "work",
};
static const char *const vector_names[] = {
	[ST_VECTOR_LOCAL_TIMER] = "local_timer",
	[ST_VECTOR_IRQ_WORK] = "irq_work",
	[ST_VECTOR_CALL_FUNCTION] = "call_function",
};
// As in /proc/softirqs.
static const char *const softirq_names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

static bool load(struct st_deferred *deferred, struct st_error *error)
{
	struct bpf_program *program;
	struct btf *kernel = st_bpf_kernel_types(error);
	bool opened = kernel &&
		      st_bpf_object_open(&deferred->programs, st_deferred_programs, kernel, error);
	if (opened)
		bpf_object__for_each_program(program, deferred->programs.object)
			bpf_program__set_autoload(
				program, st_bpf_tracepoint_arguments(kernel, program) >= 0);
	btf__free(kernel);
	return opened && st_bpf_object_load(&deferred->programs, error) &&
	       st_bpf_object_attach(&deferred->programs, error);
}

struct st_deferred *st_deferred_open(struct st_error *error)
{
	struct st_deferred *deferred = calloc(1, sizeof *deferred);
	if (deferred ? load(deferred, error) : st_fail_memory(error))
		return deferred;
	st_deferred_close(deferred);
	return NULL;
}

void st_deferred_halt(struct st_deferred *deferred)
{
	st_bpf_object_detach(&deferred->programs);
}

// Adds the handler's name to the payload, and returns its module.
static struct st_str add_handler(struct st_deferred *deferred, const struct st_handler_key *key)
{
	struct st_buf *out = &deferred->payload;
	struct st_kernel_frame frame = { .module = ST_STR("kernel") };
	if (key->kind == ST_WORK_VECTOR && key->number < ST_COUNT(vector_names)) {
		st_buf_str(out, st_str_of(vector_names[key->number]));
	} else if (key->kind == ST_WORK_SOFTIRQ && key->number < ST_COUNT(softirq_names)) {
		st_buf_str(out, st_str_of(softirq_names[key->number]));
	} else if (st_kernel_symbols_find(&deferred->symbols, key->function, false, &frame)) {
		st_buf_str(out, frame.function);
	} else {
		st_buf_hex(out, key->function ? key->function : key->number);
		frame.module = ST_STR("unknown");
	}
	if (key->kind == ST_WORK_IRQ)
		st_buf_printf(out, " [%u %.*s]", key->number, (int)sizeof key->device, key->device);
	st_buf_char(out, '\0');
	return frame.module;
}

static struct st_handler_sum total_of(const struct st_handler_sum *each, int count)
{
	struct st_handler_sum sum = { 0 };
	for (int i = 0; i < count; i++) {
		sum.count += each[i].count;
		sum.total += each[i].total;
		sum.longest = ST_MAX(sum.longest, each[i].longest);
	}
	return sum;
}

static void report_uncounted(const struct st_deferred *deferred, struct st_event *event,
			     struct st_consumer *consumer)
{
	uint64_t count = 0;
	bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(deferred->programs.object, ".bss"),
			    &(uint32_t){ 0 }, &count);
	*event = (struct st_event){ &st_lost_schema,   event->time,
				    ST_NO_DURATION,    ST_NO_ID,
				    ST_NO_ID,	       ST_LEVEL_WARNING,
				    ST_OUTCOME_FAILED, .payload = ST_BYTES(count) };
	if (count) {
		consumer->event(consumer, event);
		consumer->notice(
			consumer,
			"some interrupts or deferred work went uncounted: there were too many handlers");
	}
}

void st_deferred_report(struct st_deferred *deferred, int64_t time, struct st_consumer *consumer)
{
	int sums = bpf_object__find_map_fd_by_name(deferred->programs.object, "sums");
	int processors = libbpf_num_possible_cpus();
	struct st_handler_sum *each = calloc((size_t)ST_MAX(processors, 1), sizeof *each);
	struct st_event event = { NULL, time, ST_NO_DURATION, ST_NO_ID, ST_NO_ID, ST_LEVEL_INFO };
	struct st_handler_key key;
	for (void *before = NULL; each && bpf_map_get_next_key(sums, before, &key) == 0;
	     before = &key) {
		if (key.kind >= ST_WORK_KINDS || bpf_map_lookup_elem(sums, &key, each) != 0)
			continue;
		struct st_handler_sum sum = total_of(each, processors);
		st_buf_set(&deferred->payload, (struct st_str){ kind_names[key.kind],
								strlen(kind_names[key.kind]) + 1 });
		event.path = add_handler(deferred, &key);
		st_buf_add(&deferred->payload, &sum, sizeof sum);
		event.schema = key.kind <= ST_WORK_VECTOR ? &interrupt : &deferred_work;
		event.payload = st_buf_view(&deferred->payload);
		consumer->event(consumer, &event);
	}
	free(each);
	report_uncounted(deferred, &event, consumer);
}

void st_deferred_close(struct st_deferred *deferred)
{
	if (!deferred)
		return;
	st_bpf_object_close(&deferred->programs);
	st_kernel_symbols_free(&deferred->symbols);
	st_buf_free(&deferred->payload);
	free(deferred);
}
