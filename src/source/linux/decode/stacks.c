#include "source/linux/decode/internal.h"

#include <stdlib.h>

#define USUAL_VDSO_SIZE 8192

struct lookup {
	struct st_stacks *stacks;
	const struct st_process *process;
	enum st_abi abi;
	uint64_t vdso;
};

struct st_stacks *st_stacks_new(const char *search_path)
{
	struct st_stacks *stacks = calloc(1, sizeof *stacks);
	if (stacks && (stacks->symbols = st_symbols_new(search_path)) &&
	    (stacks->unwinder = st_unwinder_new()))
		return stacks;
	st_stacks_free(stacks);
	return NULL;
}

void st_stacks_free(struct st_stacks *stacks)
{
	if (!stacks)
		return;
	st_unwinder_free(stacks->unwinder);
	st_symbols_free(stacks->symbols);
	st_jit_symbols_free(&stacks->jit);
	st_kernel_symbols_free(&stacks->kernel);
	st_buf_free(&stacks->frames);
	free(stacks);
}

static struct st_stack_copy *copy_for(struct st_decoder *decoder, uint32_t tid)
{
	struct st_thread *thread = st_tasks_obtain_thread(&decoder->tasks, tid);
	if (thread && !thread->stack)
		thread->stack = calloc(1, sizeof *thread->stack);
	decoder->out_of_memory |= !thread || !thread->stack;
	return thread ? thread->stack : NULL;
}

void st_decode_stack(struct st_decoder *decoder, const struct st_record *head)
{
	struct st_stack_copy *copy = copy_for(decoder, head->tid);
	struct st_str tail = { (const char *)(head + 1), head->size - sizeof *head };
	if (!copy)
		return;
	if (head->type == ST_RECORD_REGISTERS) {
		copy->registers = *(const struct st_registers_record *)(const void *)head;
		copy->bytes.size = 0;
	} else if (head->type == ST_RECORD_KERNEL_STACK) {
		copy->kernel_time = head->time;
		st_buf_set(&copy->kernel, tail);
	} else if (head->time == copy->registers.head.time) {
		st_buf_str(&copy->bytes, tail);
	}
}

static const struct st_image *image_below(const struct st_process *process, uint64_t address)
{
	const struct st_image *best = NULL;
	for (const struct st_image *image = st_image_after(process, NULL); image;
	     image = st_image_after(process, image))
		if (image->base <= address && (!best || image->base >= best->base))
			best = image;
	return best;
}

static struct st_module *find_module(void *context, uint64_t address, uint64_t *base)
{
	const struct lookup *lookup = context;
	const struct st_image *image = image_below(lookup->process, address);
	if (lookup->vdso && lookup->vdso <= address && (!image || image->base < lookup->vdso)) {
		*base = lookup->vdso;
		return st_symbols_vdso(lookup->stacks->symbols, lookup->abi, lookup->process->pid,
				       lookup->vdso);
	}
	*base = image ? image->base : 0;
	return image ? image->module : NULL;
}

// False for 32-bit Arm, which has its own kind of unwinding tables.
static bool read_state(struct st_thread_state *state, const struct st_stack_copy *copy)
{
	const struct st_registers_record *record = &copy->registers;
	bool narrow = record->head.flags & ST_REGISTERS_32_BIT;
	*state = (struct st_thread_state){ .pc = record->pc,
					   .stack = st_buf_view(&copy->bytes),
					   .in_system_call =
						   record->head.flags & ST_REGISTERS_IN_CALL };
	memcpy(state->registers, record->registers, sizeof state->registers);
#ifdef __x86_64__
	static const uint8_t i386_order[] = { 0, 2, 1, 3, ST_X86_64_SP, ST_X86_64_FP, 4, 5 };
	state->abi = narrow ? ST_ABI_I386 : ST_ABI_X86_64;
	for (size_t i = 0; narrow && i < ST_COUNT(i386_order); i++)
		state->registers[i] = (uint32_t)record->registers[i386_order[i]];
	return true;
#else
	state->abi = ST_ABI_ARM64;
	return !narrow;
#endif
}

static void add_frame(struct st_stacks *stacks, const struct st_event_frame *frame)
{
	st_buf_add(&stacks->frames, frame, sizeof *frame);
}

// Code in no file that we could read: a JIT's, or a library or vDSO that has since gone.
static void add_loose_frame(const struct lookup *lookup, const struct st_stack_entry *entry,
			    int64_t wall_time)
{
	const struct st_process *process = lookup->process;
	const struct st_perf_map *map =
		st_jit_symbols_map(&lookup->stacks->jit, process->pid, process->uid, wall_time);
	struct st_event_frame frame = { .address = entry->address };
	struct st_jit_frame named;
	if (map && st_perf_map_find(map, entry->address, entry->is_return, &named)) {
		frame.function = named.function;
		frame.offset = named.offset;
	} else if (lookup->vdso && entry->address - lookup->vdso < USUAL_VDSO_SIZE) {
		frame.module = ST_STR("[vdso]");
		frame.module_offset = entry->address - lookup->vdso;
	}
	add_frame(lookup->stacks, &frame);
}

static void add_user_frames(struct st_stacks *stacks, const struct st_thread *thread,
			    int64_t wall_time)
{
	struct st_thread_state state;
	stacks->cut = !read_state(&state, thread->stack);
	if (stacks->cut)
		return;
	struct lookup lookup = { stacks, thread->process, state.abi,
				 thread->stack->registers.vdso };
	st_unwind(stacks->unwinder, &state, find_module, &lookup, &stacks->unwound);
	stacks->cut = stacks->unwound.end != ST_STACK_COMPLETE;
	for (size_t i = 0; i < stacks->unwound.count; i++) {
		const struct st_stack_entry *entry = &stacks->unwound.entries[i];
		const struct st_frame *frame =
			entry->module
				? st_module_frames(entry->module, entry->offset, entry->is_return)
				: NULL;
		if (!frame)
			add_loose_frame(&lookup, entry, wall_time);
		for (; frame; frame = frame->inlined_into)
			add_frame(stacks,
				  &(struct st_event_frame){
					  entry->address, frame->function, frame->file,
					  frame->module, frame->offset, frame->module_offset,
					  frame->line, .inlined = frame->inlined_into });
	}
}

// The innermost frames are those of the tracing itself.
static bool is_tracing(struct st_str function)
{
	static const char *const prefixes[] = { "bpf_", "__bpf_", "__traceiter_", "trace_" };
	for (size_t i = 0; i < ST_COUNT(prefixes); i++)
		if (st_str_starts(function, st_str_of(prefixes[i])))
			return true;
	return false;
}

static void add_kernel_frames(struct st_stacks *stacks, const struct st_buf *addresses)
{
	for (size_t at = 0; at + sizeof(uint64_t) <= addresses->size; at += sizeof(uint64_t)) {
		struct st_kernel_frame named = { 0 };
		uint64_t address;
		memcpy(&address, addresses->data + at, sizeof address);
		st_kernel_symbols_find(&stacks->kernel, address, true, &named);
		// A trace is passed around, and must not give away where the kernel is in memory.
		struct st_event_frame frame = { .function = named.function,
						.module = named.module,
						.offset = named.offset,
						.kernel = true };
		if (named.function.size && (stacks->frames.size || !is_tracing(named.function)))
			add_frame(stacks, &frame);
	}
}

void st_stacks_attach(struct st_stacks *stacks, const struct st_thread *thread, uint64_t time,
		      struct st_event *event)
{
	if (!thread || !thread->stack || !thread->process)
		return;
	if (stacks->time != time || stacks->tid != thread->tid) {
		stacks->time = time;
		stacks->tid = thread->tid;
		stacks->frames.size = 0;
		stacks->cut = false;
		if (thread->stack->kernel_time == time)
			add_kernel_frames(stacks, &thread->stack->kernel);
		if (thread->stack->registers.head.time == time)
			add_user_frames(stacks, thread, event->time);
		stacks->cut_count += stacks->cut;
	}
	event->frames = (const void *)stacks->frames.data;
	event->frame_count = stacks->frames.size / sizeof *event->frames;
	event->stack_cut = stacks->cut;
}
