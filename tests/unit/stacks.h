// What the tests of symbols and unwinding share: taking our own stack, and putting it in words.
#pragma once

#include "unit.h"

#include "symbols/unwind.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))
// After a call, keeps it from becoming a jump.
#define STAY() __asm__ volatile("")

static struct st_symbols *symbols;
static struct st_unwinder *unwinder;
static struct st_thread_state thread;
static struct st_stack stack;
static char stack_copy[1 << 18];

static inline int close_symbols(__attribute__((unused)) void **state)
{
	st_unwinder_free(unwinder);
	st_symbols_free(symbols);
	unwinder = NULL;
	symbols = NULL;
	return 0;
}

static inline void open_symbols(const char *search_path)
{
	close_symbols(NULL);
	symbols = st_symbols_new(search_path);
	unwinder = st_unwinder_new();
}

// Valid until the next call.
static inline const char *sample(const char *name)
{
	static char path[PATH_MAX];
	snprintf(path, sizeof path, "%s/%s", getenv("SAMPLES"), name);
	return path;
}

static inline struct st_module *open_path(const char *path)
{
	return st_symbols_open(symbols, getpid(), st_str_of(path), 0);
}

static inline void take_registers(const mcontext_t *context)
{
#ifdef __aarch64__
	thread = (struct st_thread_state){ ST_ABI_ARM64, context->pc };
	memcpy(thread.registers, context->regs, sizeof context->regs);
	uint64_t sp = thread.registers[ST_ARM64_SP] = context->sp;
#else
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15 };
	thread = (struct st_thread_state){ ST_ABI_X86_64, context->gregs[REG_RIP] };
	for (size_t i = 0; i < ST_COUNT(order); i++)
		thread.registers[i] = context->gregs[order[i]];
	uint64_t sp = thread.registers[ST_X86_64_SP];
#endif
	// Through the kernel, which stops at the stack's end and is not watched by sanitizers.
	int memory = open("/proc/self/mem", O_RDONLY);
	ssize_t size = pread(memory, stack_copy, sizeof stack_copy, (off_t)sp);
	close(memory);
	thread.stack = (struct st_str){ stack_copy, ST_MAX(size, 0) };
}

static NOT_INLINED void capture(void)
{
	static ucontext_t context;
	getcontext(&context);
	take_registers(&context.uc_mcontext);
	STAY();
}

static inline struct st_module *find_own(__attribute__((unused)) void *context, uint64_t address,
					 uint64_t *base)
{
	Dl_info found;
	char path[PATH_MAX];
	if (!dladdr((void *)address, &found))
		return NULL;
	*base = (uintptr_t)found.dli_fbase;
	if (*base == getauxval(AT_SYSINFO_EHDR))
		return st_symbols_vdso(symbols, thread.abi, 0, 0);
	return realpath(found.dli_fname, path) ? open_path(path) : NULL;
}

// "function file:line" for each frame, or as much of that as is known, with '|' around each.
static inline const char *stack_in_words(bool with_lines)
{
	static struct st_buf text;
	st_buf_set(&text, ST_STR("|"));
	for (const struct st_stack_entry *at = stack.entries; at < stack.entries + stack.count;
	     at++) {
		if (!at->module) {
			ST_BUF_LITERAL(&text, "?|");
			continue;
		}
		const struct st_frame *frame =
			st_module_frames(at->module, at->offset, at->is_return);
		for (; frame; frame = frame->inlined_into) {
			st_buf_str(&text, frame->function.size ? frame->function : ST_STR("?"));
			struct st_str file = st_str_after_last(frame->file, '/');
			if (with_lines && file.size)
				st_buf_printf(&text, " %.*s:%u", (int)file.size, file.data,
					      frame->line);
			st_buf_char(&text, '|');
		}
	}
	return st_buf_c_str(&text);
}

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("%s is not in %s", part, text);
}
