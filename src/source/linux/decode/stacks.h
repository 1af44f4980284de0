// Turns the registers and the stack that came before a record into its event's frames.
#pragma once

#include "event/event.h"
#include "source/linux/decode/tasks.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/unwind.h"

// A thread's latest copies, which belong to its record with the same time.
struct st_stack_copy {
	struct st_registers_record registers;
	struct st_buf bytes;
	uint64_t kernel_time;
	struct st_buf kernel; // return addresses
};

struct st_stacks {
	struct st_symbols *symbols;
	struct st_unwinder *unwinder;
	struct st_jit_symbols jit;
	struct st_kernel_symbols kernel;
	struct st_stack unwound;
	// The latest frames, kept for the other events of the same record.
	struct st_buf frames;
	uint64_t time;
	uint32_t tid;
	bool cut;
	uint64_t cut_count;
};

// `search_path` lists folders of debug files, or is NULL. NULL without memory.
struct st_stacks *st_stacks_new(const char *search_path);
void st_stacks_free(struct st_stacks *stacks);
// Gives the event the thread's stack, if one was copied at `time`.
void st_stacks_attach(struct st_stacks *stacks, const struct st_thread *thread, uint64_t time,
		      struct st_event *event);
