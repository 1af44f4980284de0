#include "stacks.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#define WITH_SYMBOLS(test) cmocka_unit_test_setup_teardown(test, start, close_symbols)
#define SAMPLE_BASE 0x400000
#define SP 0x7000

static int call_line;

static int start(__attribute__((unused)) void **state)
{
	open_symbols(NULL);
	return 0;
}

static void unwind_own(enum st_stack_end end)
{
	st_unwind(unwinder, &thread, find_own, NULL, &stack);
	assert_int_equal(stack.end, end);
}

static void assert_called_from(const char *function)
{
	char frame[128];
	snprintf(frame, sizeof frame, "|%s unwind.c:%d|", function, call_line);
	assert_contains(stack_in_words(true), frame);
}

static int compare_and_capture(const void *a, const void *b)
{
	capture();
	return *(const int *)a - *(const int *)b;
}

static NOT_INLINED void sort(void)
{
	int numbers[] = { 2, 1 };
	call_line = __LINE__ + 1;
	qsort(numbers, ST_COUNT(numbers), sizeof *numbers, compare_and_capture);
	STAY();
}

TEST(climbs_through_libc)
{
	sort();
	unwind_own(ST_STACK_COMPLETE);
	assert_called_from("sort");
	const char *names = stack_in_words(false);
	assert_contains(names, "|capture|compare_and_capture|");
	assert_contains(names, "|qsort_r|");
	assert_contains(names, "|sort|climbs_through_libc|");
	assert_contains(names, "|__libc_start_main|_start|");
}

static void on_signal(__attribute__((unused)) int number)
{
	capture();
	STAY();
}

TEST(climbs_through_a_signal_handler)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	call_line = __LINE__ + 1;
	raise(SIGUSR1);
	unwind_own(ST_STACK_COMPLETE);
	assert_contains(stack_in_words(false), "|capture|on_signal|");
	assert_called_from(__func__);
	// The trampoline and what was interrupted made no calls.
	for (size_t i = 1; i < 5; i++)
		assert_int_equal(stack.entries[i].is_return, i != 2 && i != 3);
}

static void *in_thread(void *argument)
{
	capture();
	return argument;
}

TEST(ends_at_the_start_of_a_thread)
{
	pthread_t other;
	assert_int_equal(pthread_create(&other, NULL, in_thread, NULL), 0);
	pthread_join(other, NULL);
	unwind_own(ST_STACK_COMPLETE);
	assert_contains(stack_in_words(false), "|capture|in_thread|");
}

TEST(a_cut_copy_gives_the_first_frames)
{
	sort();
	unwind_own(ST_STACK_COMPLETE);
	const struct st_stack whole = stack;
	size_t before = 0, size = thread.stack.size;
	for (thread.stack.size = 0; thread.stack.size < size; thread.stack.size += 61) {
		st_unwind(unwinder, &thread, find_own, NULL, &stack);
		assert_in_range(stack.count, ST_MAX(before, 1), whole.count);
		for (size_t i = 0; i < stack.count; i++)
			assert_int_equal(stack.entries[i].address, whole.entries[i].address);
		before = stack.count;
		if (before == whole.count)
			break;
		assert_int_equal(stack.end, ST_STACK_CUT);
	}
}

static NOT_INLINED void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		capture();
	STAY();
}

TEST(stops_at_the_frame_limit)
{
	recurse(ST_MAX_FRAMES);
	unwind_own(ST_STACK_TOO_DEEP);
	assert_int_equal(stack.count, ST_MAX_FRAMES);
}

TEST(follows_the_frame_pointer_through_generated_code)
{
#ifdef __aarch64__
	// stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#else
	// push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif
	char *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof code);
	__builtin___clear_cache(page, page + sizeof code);
	((void (*)(void (*)(void)))page)(capture);
	munmap(page, sizeof code);
	unwind_own(ST_STACK_COMPLETE);
	assert_contains(stack_in_words(false),
			"|capture|?|follows_the_frame_pointer_through_generated_code|");
}

static struct st_module *find_sample(void *module, __attribute__((unused)) uint64_t address,
				     uint64_t *base)
{
	*base = SAMPLE_BASE;
	return module;
}

static void assert_unwinds(const char *name, const char *expected)
{
	st_unwind(unwinder, &thread, find_sample, open_path(sample(name)), &stack);
	assert_string_equal(stack_in_words(false), expected);
	assert_int_equal(stack.end, ST_STACK_COMPLETE);
}

TEST(unwinds_i386)
{
	static const uint32_t words[] = {
		SP + 28,  0,	    0,			 // what the vDSO pushes
		0x401206,				 // into leaf
		0,	  0x401105,			 // ebx, and into realigns
		SP + 48,  0,	    0xbad, 0xbad, 0xbad, // its CFA, ebp and padding
		0x401005,				 // into _start
	};
	static const struct {
		uint64_t pc;
		size_t first_word;
		const char *names;
	} cases[] = {
		{ 0x401201, 4, "|leaf|realigns|_start|" },
		{ 0x401306, 3, "|plt|leaf|realigns|_start|" },
		{ 0x40130b, 2, "|plt|leaf|realigns|_start|" },
		{ 0x401404, 3, "|gap|leaf|realigns|_start|" },
		{ 0xf7f00549, 0, "|?|leaf|realigns|_start|" },
	};
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		size_t skipped = cases[i].first_word * 4;
		thread = (struct st_thread_state){
			ST_ABI_I386,
			cases[i].pc,
			{ [ST_I386_SP] = SP + skipped, [ST_I386_FP] = SP + 28 },
			st_str_from(ST_BYTES(words), skipped),
		};
		assert_unwinds("i386", cases[i].names);
	}
}

TEST(finds_a_trampoline_that_has_no_padding)
{
	static const uint32_t words[] = { 0x401600, 0x401200, 0x401005 };
	thread = (struct st_thread_state){
		ST_ABI_I386, 0x401200, { [ST_I386_SP] = SP }, ST_BYTES(words)
	};
	assert_unwinds("i386", "|leaf|trampoline|leaf|_start|");
}

TEST(unwinds_arm64)
{
	const uint64_t code = UINT64_C(0x002d) << 48;
	uint64_t words[88] = { 0, 0x401004 | code };
	thread = (struct st_thread_state){
		ST_ABI_ARM64,
		0x401204,
		{ [ST_ARM64_FP] = SP, [ST_ARM64_LR] = 0x401110, [ST_ARM64_SP] = SP },
		ST_BYTES(words),
	};
	assert_unwinds("arm64", "|leaf|signs|_start|");

	// A handler that interrupted that.
	uint64_t *saved = &words[39];
	saved[ST_ARM64_LR] = 0x401110;
	saved[ST_ARM64_SP] = SP + 80 * 8;
	saved[32] = 0x401200;
	words[81] = 0x401004 | code;
	thread.registers[ST_ARM64_LR] = 0x401300;
	assert_unwinds("arm64", "|leaf|__kernel_rt_sigreturn|leaf|signs|_start|");

	// Generated code, whose frame goes on above its frame record.
	thread.pc = 0x900000;
	words[0] = SP + 80 * 8;
	words[1] = 0x401110 | code;
	assert_unwinds("arm64", "|?|signs|_start|");
}

// A word that might be anything, an address of code, or one on the stack.
static uint64_t plausible(uint64_t *seed)
{
	uint64_t value = next_random(seed);
	const uint64_t choices[] = { value,
				     0x401000 + (value >> 8) % 6 * 0x100 + (value >> 16) % 17,
				     SP + (value >> 8) % 128 * 8 };
	return choices[value % ST_COUNT(choices)];
}

TEST(garbage_always_ends)
{
	struct st_module *modules[] = { open_path(sample("i386")), open_path(sample("arm64")),
					open_path(sample("plain.so")) };
	uint64_t seed = 1;
	size_t deepest = 0;
	for (int round = 0; round < 30000; round++) {
		size_t size = next_random(&seed) % 1024;
		thread = (struct st_thread_state){ round % 3, plausible(&seed) };
		size_t word = thread.abi == ST_ABI_I386 ? 4 : 8;
		char *bytes = calloc(size + 1, 1);
		for (size_t at = 0; at + word <= size; at += word)
			memcpy(bytes + at, &(uint64_t){ plausible(&seed) }, word);
		for (size_t i = 0; i < ST_REGISTER_COUNT; i++)
			thread.registers[i] = plausible(&seed);
		thread.stack = (struct st_str){ bytes, size };
		st_unwind(unwinder, &thread, find_sample, modules[round / 3 % 3], &stack);
		free(bytes);
		assert_in_range(stack.count, 1, ST_MAX_FRAMES);
		assert_int_equal(stack.entries[0].address, thread.pc);
		deepest = ST_MAX(deepest, stack.count);
	}
	assert_true(deepest > 3); // or the garbage was too easy to refuse
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SYMBOLS(climbs_through_libc),
		WITH_SYMBOLS(climbs_through_a_signal_handler),
		WITH_SYMBOLS(ends_at_the_start_of_a_thread),
		WITH_SYMBOLS(a_cut_copy_gives_the_first_frames),
		WITH_SYMBOLS(stops_at_the_frame_limit),
		WITH_SYMBOLS(follows_the_frame_pointer_through_generated_code),
		WITH_SYMBOLS(unwinds_i386),
		WITH_SYMBOLS(finds_a_trampoline_that_has_no_padding),
		WITH_SYMBOLS(unwinds_arm64),
		WITH_SYMBOLS(garbage_always_ends),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
