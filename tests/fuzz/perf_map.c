#include "symbols/perf_map.h"

#include "symbols/files.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void compare(const struct st_perf_map *a, const struct st_perf_map *b, uint64_t address)
{
	struct st_jit_frame from_a = { 0 }, from_b = { 0 };
	st_perf_map_find(a, address, false, &from_a);
	st_perf_map_find(b, address, false, &from_b);
	if (!st_str_equal(from_a.function, from_b.function) || from_a.offset != from_b.offset)
		abort();
}

// The text must mean the same when it comes a byte at a time.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_str text = { (const char *)data, size };
	struct st_perf_map whole = { 0 }, split = { 0 };
	st_perf_map_add(&whole, text);
	for (size_t i = 0; i < size; i++)
		st_perf_map_add(&split, (struct st_str){ text.data + i, 1 });
	while (text.size) {
		struct st_str line = st_str_split(&text, '\n');
		uint64_t address;
		if (st_take_hex(&line, ' ', &address))
			compare(&whole, &split, address);
	}
	st_perf_map_free(&whole);
	st_perf_map_free(&split);
	return 0;
}
