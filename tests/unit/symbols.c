#include "stacks.h"

#include "symbols/demangle.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define WITH_SYMBOLS(test) cmocka_unit_test_setup_teardown(test, start, finish)
#define LINES "|inner library.c:8|hidden library.c:14|sample_outer library.c:20|"
#define EXPORTS_ONLY "|?|sample_outer|"
#define NO_PROCESS 0

static char folder[32];

static int start(__attribute__((unused)) void **state)
{
	open_symbols(NULL);
	snprintf(folder, sizeof folder, "/tmp/systrail-XXXXXX");
	return !mkdtemp(folder);
}

static int finish(void **state)
{
	close_symbols(state);
	return rmdir(folder);
}

// Valid until the next call.
static const char *scratch(const char *name)
{
	static char path[64];
	snprintf(path, sizeof path, "%s/%s", folder, name);
	return path;
}

// Returns the copy's inode.
static uint64_t copy_sample(const char *name, const char *path)
{
	int from = open(sample(name), O_RDONLY),
	    to = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
	struct stat status;
	assert_true(sendfile(to, from, NULL, INT_MAX) > 0);
	assert_int_equal(fstat(to, &status), 0);
	close(from);
	close(to);
	return status.st_ino;
}

static void assert_calls_through(const char *path, const char *expected)
{
	void *library = dlopen(path, RTLD_NOW);
	assert_non_null(library);
	((void (*)(void (*)(void)))dlsym(library, "sample_outer"))(capture);
	st_unwind(unwinder, &thread, find_own, NULL, &stack);
	dlclose(library);
	assert_int_equal(stack.end, ST_STACK_COMPLETE);
	stack.count = 3;
	assert_contains(stack_in_words(true), expected);
}

static void assert_text(struct st_str text, const char *expected)
{
	assert_int_equal(text.size, strlen(expected));
	assert_memory_equal(text.data, expected, text.size);
}

static void assert_is_i386_sample(struct st_module *module)
{
	assert_non_null(module);
	assert_text(st_module_frames(module, 0x1200, false)->function, "leaf");
}

TEST(finds_what_was_shipped_and_only_that)
{
	static const char *const cases[][2] = {
		{ "plain.so", LINES },
		{ "lld.so", LINES },
		{ "dwarf4.so", LINES },
		{ "debug-frame.so", LINES },
		{ "dwz.so", LINES },
		{ "beside.so", LINES },
		{ "crc.so", LINES },
		{ "stripped.so", EXPORTS_ONLY },
		{ "wrong-crc.so", EXPORTS_ONLY },
		{ "wrong-id.so", EXPORTS_ONLY },
		{ "id.so", EXPORTS_ONLY },
	};
	for (size_t i = 0; i < ST_COUNT(cases); i++)
		assert_calls_through(sample(cases[i][0]), cases[i][1]);
}

TEST(searches_the_users_folders)
{
	struct st_buf path = { 0 };
	st_buf_printf(&path, "/nowhere::%s;", sample("."));
	st_buf_printf(&path, "%s;", sample("by-id"));
	st_buf_printf(&path, "%s:", sample("by-link"));
	st_buf_printf(&path, "%s", sample("by-name"));
	open_symbols(st_buf_c_str(&path));
	st_buf_free(&path);
	assert_calls_through(sample("id.so"), LINES);
	assert_calls_through(sample("link.so"), LINES);
	assert_calls_through(sample("name.so"), LINES);
}

TEST(a_fifo_in_place_of_the_dwz_file_costs_only_its_names)
{
	assert_int_equal(mkdir(scratch("shared"), 0700), 0);
	assert_int_equal(mkfifo(scratch("shared/common.debug"), 0600), 0);
	copy_sample("dwz.so", scratch("dwz.so"));
	assert_calls_through(scratch("dwz.so"), "|hidden library.c:14|sample_outer library.c:20|");
	unlink(scratch("dwz.so"));
	unlink(scratch("shared/common.debug"));
	rmdir(scratch("shared"));
}

TEST(describes_addresses)
{
	struct st_module *module = open_path(sample("i386"));
	assert_int_equal(st_module_extent(module) & ~0xfff, 0x2000);
	const struct st_frame *frame = st_module_frames(module, 0x1206, true);
	assert_text(frame->function, "leaf");
	assert_text(frame->module, sample("i386"));
	assert_int_equal(frame->offset, 6);
	assert_int_equal(frame->module_offset, 0x1206);
	assert_null(frame->inlined_into);
	assert_text(st_module_frames(module, 0x1206, false)->function, "");
	assert_text(st_module_frames(module, 0x1500, false)->function, "shape::area(int)");
	assert_ptr_equal(st_module_frames(module, 0x1206, true), frame);
}

TEST(a_name_that_would_explode_stays_mangled)
{
	struct st_buf name = { 0 }, out = { 0 };
	ST_BUF_LITERAL(&name, "_Z1f1AIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		st_buf_printf(&name, "S_IS%c_S%c_E", *digit, *digit);
	st_demangle(&out, (struct st_str){ name.data, 20 });
	assert_takes(&out, "f(A<int, int>, A<A<int, int>, A<int, int> >)");
	st_demangle(&out, st_buf_view(&name));
	assert_takes(&out, st_buf_c_str(&name));
	st_buf_free(&name);
	st_buf_free(&out);
}

TEST(names_the_vdso)
{
	capture();
#ifdef __aarch64__
	const char *name = "__kernel_clock_getres", *expected = name;
#else
	const char *name = "__vdso_clock_getres", *expected = "clock_getres";
#endif
	void *function = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), name);
	uint64_t offset = (uintptr_t)function - getauxval(AT_SYSINFO_EHDR);
	struct st_module *module = st_symbols_vdso(symbols, thread.abi, NO_PROCESS, 0);
	assert_in_range(offset, 1, st_module_extent(module));
	assert_text(st_module_frames(module, offset, false)->function, expected);
	assert_null(st_symbols_vdso(symbols, ST_ABI_I386, NO_PROCESS, 0x1000));
}

TEST(opens_only_the_right_regular_file)
{
	assert_int_equal(mkfifo(scratch("fifo"), 0600), 0);
	assert_null(open_path(scratch("fifo")));
	unlink(scratch("fifo"));
	assert_null(open_path("/dev/null"));
	assert_null(open_path(folder));
	assert_null(open_path(sample("i386.o")));

	struct st_str path = st_str_of(scratch("program"));
	uint64_t inode = copy_sample("i386", path.data);
	assert_null(st_symbols_open(symbols, NO_PROCESS, path, inode + 1));
	struct st_module *module = st_symbols_open(symbols, NO_PROCESS, path, inode);
	assert_ptr_equal(st_symbols_open(symbols, getpid(), path, inode), module);
	unlink(path.data);
	assert_ptr_equal(st_symbols_open(symbols, NO_PROCESS, path, inode), module);
	assert_is_i386_sample(module);
}

TEST(a_rewritten_file_is_a_new_module)
{
	struct st_str path = st_str_of(scratch("program"));
	uint64_t inode = copy_sample("plain.so", path.data);
	struct st_module *old = st_symbols_open(symbols, NO_PROCESS, path, inode);
	assert_int_equal(truncate(path.data, 0), 0);
	assert_text(st_module_frames(old, 0x1110, false)->function, "");
	assert_int_equal(copy_sample("i386", path.data), inode);
	assert_is_i386_sample(st_symbols_open(symbols, NO_PROCESS, path, inode));
	unlink(path.data);
}

TEST(reaches_a_deleted_file_through_its_mapping)
{
	if (geteuid() != 0)
		skip();
	struct st_str path = st_str_of(scratch("program"));
	uint64_t inode = copy_sample("i386", path.data);
	int fd = open(path.data, O_RDONLY);
	void *mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	unlink(path.data);
	assert_is_i386_sample(st_symbols_open(symbols, getpid(), path, inode));
	munmap(mapping, 1);
}

TEST(holds_more_modules_than_descriptors)
{
	struct rlimit before;
	getrlimit(RLIMIT_NOFILE, &before);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 200, before.rlim_max }), 0);
	struct st_module *modules[500];
	for (size_t i = 0; i < ST_COUNT(modules); i++) {
		char name[16];
		snprintf(name, sizeof name, "%zu", i);
		copy_sample("i386", scratch(name));
		modules[i] = open_path(scratch(name));
		unlink(scratch(name));
	}
	for (size_t i = 0; i < ST_COUNT(modules); i++)
		assert_is_i386_sample(modules[i]);
	setrlimit(RLIMIT_NOFILE, &before);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SYMBOLS(finds_what_was_shipped_and_only_that),
		WITH_SYMBOLS(searches_the_users_folders),
		WITH_SYMBOLS(a_fifo_in_place_of_the_dwz_file_costs_only_its_names),
		WITH_SYMBOLS(describes_addresses),
		WITH_SYMBOLS(a_name_that_would_explode_stays_mangled),
		WITH_SYMBOLS(names_the_vdso),
		WITH_SYMBOLS(opens_only_the_right_regular_file),
		WITH_SYMBOLS(a_rewritten_file_is_a_new_module),
		WITH_SYMBOLS(reaches_a_deleted_file_through_its_mapping),
		WITH_SYMBOLS(holds_more_modules_than_descriptors),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
