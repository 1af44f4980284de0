#include "unit.h"

#include "os/os.h"
#include "symbols/jit.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WITH_FILE(test) cmocka_unit_test_teardown(test, clean_up)

static struct st_jit_symbols symbols;
static char path[64], other_path[80];

static int clean_up(__attribute__((unused)) void **state)
{
	st_jit_symbols_free(&symbols);
	unlink(path);
	unlink(other_path);
	return 0;
}

static void write_file(const char *name, const char *mode, const char *text)
{
	FILE *file = fopen(name, mode);
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static const struct st_perf_map *current(void)
{
	return st_jit_symbols_map(&symbols, getpid(), geteuid(), st_os_wall_time());
}

static void assert_named(const struct st_perf_map *map, uint64_t address, const char *expected)
{
	struct st_buf text = { 0 };
	struct st_jit_frame frame;
	if (st_perf_map_find(map, address, false, &frame)) {
		st_buf_str(&text, frame.function);
		st_buf_char(&text, '+');
		st_buf_hex(&text, frame.offset);
	}
	assert_takes(&text, expected);
	st_buf_free(&text);
}

TEST(follows_a_growing_file)
{
	assert_named(current(), 0x1000, "");
	write_file(path, "w", "1000 20 LazyCompile:*f a.js:1\nrubbish\n0x2000 0x10 hal");
	assert_named(current(), 0x101f, "LazyCompile:*f a.js:1+0x1f");
	assert_named(current(), 0x1020, "");
	assert_named(current(), 0x2000, "");
	write_file(path, "a", "ves\n1010 8 newer\n");
	assert_named(st_jit_symbols_map(&symbols, getpid(), geteuid(), 1), 0x2000, "");
	assert_named(current(), 0x2000, "halves+0x0");
	assert_named(current(), 0x1011, "newer+0x1");
	assert_named(current(), 0x1018, "LazyCompile:*f a.js:1+0x18");

	write_file(path, "w", "3000 1 anew\n");
	assert_named(current(), 0x2000, "");
	unlink(path);
	assert_named(current(), 0x3000, "anew+0x0");
	st_jit_symbols_forget(&symbols, getpid());
	assert_named(current(), 0x3000, "");
}

TEST(refuses_links_and_fifos)
{
	write_file(other_path, "w", "1000 20 secret\n");
	assert_int_equal(symlink(other_path, path), 0);
	assert_named(current(), 0x1000, "");
	unlink(path);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_named(current(), 0x1000, "");
}

TEST(refuses_another_users_file)
{
	write_file(path, "w", "1000 20 theirs\n");
	uint32_t owner = geteuid() ? geteuid() : 1234;
	assert_int_equal(chown(path, owner, -1), 0);
	assert_named(st_jit_symbols_map(&symbols, getpid(), owner + 1, INT64_MAX), 0x1000, "");
	assert_named(st_jit_symbols_map(&symbols, getpid(), owner, INT64_MAX), 0x1000,
		     "theirs+0x0");
}

TEST(the_latest_entry_wins_however_the_text_is_split)
{
	struct {
		uint64_t start, size;
	} entries[400];
	struct st_buf text = { 0 };
	uint64_t seed = 1;
	for (size_t i = 0; i < ST_COUNT(entries); i++) {
		entries[i].start = next_random(&seed) % (1 << 20);
		entries[i].size = next_random(&seed) % (1 << i % 18);
		st_buf_printf(&text, "%lx %lx %zu\n", entries[i].start, entries[i].size, i);
	}
	struct st_perf_map map = { 0 };
	for (size_t at = 0, size; at < text.size; at += size) {
		size = 1 + next_random(&seed) % ST_MIN(40, text.size - at);
		st_perf_map_add(&map, (struct st_str){ text.data + at, size });
	}
	for (uint64_t address = 0; address < 1 << 20; address += 97) {
		char expected[48] = "";
		for (size_t i = 0; i < ST_COUNT(entries); i++)
			if (address - entries[i].start < entries[i].size)
				snprintf(expected, sizeof expected, "%zu+0x%lx", i,
					 address - entries[i].start);
		assert_named(&map, address, expected);
	}
	st_perf_map_free(&map);
	st_buf_free(&text);
}

int main(void)
{
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	snprintf(other_path, sizeof other_path, "%s.other", path);
	const struct CMUnitTest tests[] = {
		WITH_FILE(follows_a_growing_file),
		WITH_FILE(refuses_links_and_fifos),
		WITH_FILE(refuses_another_users_file),
		cmocka_unit_test(the_latest_entry_wins_however_the_text_is_split),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
