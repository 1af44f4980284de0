// From a thread's registers and a copy of its stack to the addresses of its calls.
#pragma once

#include "symbols/machine.h"
#include "symbols/symbols.h"

#define ST_MAX_FRAMES 256

// DWARF's numbers for the registers that must be given. The others are seldom needed.
enum {
	ST_X86_64_FP = 6,
	ST_X86_64_SP = 7,
	ST_I386_SP = 4,
	ST_I386_FP = 5,
	ST_ARM64_FP = 29,
	ST_ARM64_LR = 30,
	ST_ARM64_SP = 31,
};

struct st_thread_state {
	enum st_abi abi;
	uint64_t pc;
	// x86-64: ax dx cx bx si di bp sp r8-r15. i386: ax cx dx bx sp bp si di. arm64: x0-x30 sp.
	uint64_t registers[ST_REGISTER_COUNT];
	struct st_str stack; // from the stack pointer upward
	// `pc` follows a system call instruction, which may be the last one of its function.
	bool in_system_call;
};

struct st_stack_entry {
	uint64_t address;
	struct st_module *module; // NULL for generated code and for files that were not found
	uint64_t offset;	  // from the module's base
	bool is_return;		  // the address is that of the instruction after a call
};

enum st_stack_end {
	ST_STACK_COMPLETE,
	ST_STACK_CUT,	   // the rest is outside the copy
	ST_STACK_TOO_DEEP, // more than ST_MAX_FRAMES
	ST_STACK_LOST,	   // nothing tells where the last frame's caller is
};

struct st_stack {
	size_t count;
	enum st_stack_end end;
	struct st_stack_entry entries[ST_MAX_FRAMES]; // innermost first
};

// The module whose base is the nearest at or below `address`, or NULL. The unwinder checks that it
// reaches that far, and does not ask again while addresses stay inside it.
typedef struct st_module *st_module_finder(void *context, uint64_t address, uint64_t *base);

// Caches rules that point into modules, so it serves a single struct st_symbols.
struct st_unwinder *st_unwinder_new(void);
void st_unwinder_free(struct st_unwinder *unwinder);

void st_unwind(struct st_unwinder *unwinder, const struct st_thread_state *thread,
	       st_module_finder *find, void *context, struct st_stack *stack);
