#include "unit.h"

#include "symbols/files.h"
#include "symbols/kernel.h"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
			      "ffffffff81000000 T _stext\n"
			      "ffffffff81000000 T startup_64\n"
			      "ffffffff81000100 t vfs_read\n"
			      "not a symbol\n"
			      "ffffffff81000200 W weak_hook\n"
			      "ffffffff81000300 T _etext\n"
			      "ffffffffc0002000 d table\t[ext4]\n"
			      "ffffffffc0001000 t ext4_sync\t[ext4]\n"
			      "ffffffffc0100000 t last\t[bpf]";

static void assert_named(struct st_kernel_symbols *symbols, uint64_t address, bool is_return,
			 const char *expected)
{
	struct st_buf text = { 0 };
	struct st_kernel_frame frame;
	if (st_kernel_symbols_find(symbols, address, is_return, &frame)) {
		st_buf_str(&text, frame.module);
		st_buf_char(&text, '!');
		st_buf_str(&text, frame.function);
		st_buf_char(&text, '+');
		st_buf_hex(&text, frame.offset);
	}
	assert_takes(&text, expected);
	st_buf_free(&text);
}

TEST(names_only_what_a_function_covers)
{
	static const struct {
		uint64_t address;
		bool is_return;
		const char *name;
	} cases[] = {
		{ 0x10, false, "" },
		{ 0xffffffff80ffffff, false, "" },
		{ 0xffffffff81000000, false, "kernel!startup_64+0x0" },
		{ 0xffffffff81000142, false, "kernel!vfs_read+0x42" },
		{ 0xffffffff81000200, false, "kernel!weak_hook+0x0" },
		{ 0xffffffff81000200, true, "kernel!vfs_read+0x100" },
		{ 0xffffffff81000301, false, "" },
		{ 0xffffffffc0001010, false, "ext4!ext4_sync+0x10" },
		{ 0xffffffffc0002010, false, "" },
		{ 0xffffffffc0100001, false, "bpf!last+0x1" },
		{ 0xffffffffc0200000, false, "" },
	};
	struct st_kernel_symbols symbols = { 0 };
	st_kernel_symbols_parse(&symbols, st_str_of(listing));
	for (size_t i = 0; i < ST_COUNT(cases); i++)
		assert_named(&symbols, cases[i].address, cases[i].is_return, cases[i].name);
	st_kernel_symbols_free(&symbols);
}

TEST(hidden_addresses_give_no_name)
{
	struct st_kernel_symbols symbols = { 0 };
	st_kernel_symbols_parse(&symbols, ST_STR("0000000000000000 T vfs_read\n"));
	assert_named(&symbols, 0, false, "");
	assert_named(&symbols, 0xffffffff81000100, false, "");
	st_kernel_symbols_free(&symbols);
}

TEST(reads_the_running_kernel_when_first_asked)
{
	struct st_buf text = { 0 };
	st_read_proc(&text, "/proc/kallsyms");
	const char *found = strstr(st_buf_c_str(&text), " T vfs_read\n");
	uint64_t address = 0;
	if (found)
		st_take_hex(&(struct st_str){ found - 16, 16 }, ' ', &address);
	st_buf_free(&text);
	if (!address)
		skip();
	struct st_kernel_symbols symbols = { 0 };
	assert_named(&symbols, address + 8, true, "kernel!vfs_read+0x8");
	st_kernel_symbols_free(&symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_only_what_a_function_covers),
		cmocka_unit_test(hidden_addresses_give_no_name),
		cmocka_unit_test(reads_the_running_kernel_when_first_asked),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
