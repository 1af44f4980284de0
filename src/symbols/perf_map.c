// Each entry is listed under the one or two blocks that it touches, at the first level whose blocks
// are as large as it is. So adding one takes constant time, whatever it overlaps.
#include "symbols/perf_map.h"

#include "base/units.h"
#include "symbols/files.h"

#include <stdlib.h>

#define MAX_LINE (16 * ST_KIB)
#define MAX_BYTES (256 * ST_MIB)
// Entries of one block that a search looks at.
#define MAX_SEARCHED 4096
#define LEVELS 7

struct st_perf_entry {
	struct st_perf_entry *older;
	struct st_perf_entry *older_in_block[2]; // by the parity of the block's number
	uint64_t start, size, serial;
	size_t name_size;
	char name[];
};

static unsigned bits_of(unsigned level)
{
	return 10 + 4 * level;
}

static uint64_t key_of(uint64_t block, unsigned level)
{
	return block * LEVELS + level;
}

static void index_entry(struct st_perf_map *map, struct st_perf_entry *entry)
{
	unsigned level = 0;
	while (entry->size >> bits_of(level))
		level++;
	map->levels |= 1U << level;
	uint64_t last = (entry->start + entry->size - 1) >> bits_of(level);
	for (uint64_t block = entry->start >> bits_of(level); block <= last; block++) {
		uint64_t key = key_of(block, level);
		struct st_perf_entry **newest =
			st_map_obtain(&map->blocks, ST_BYTES(key), sizeof(void *));
		if (newest) {
			entry->older_in_block[block % 2] = *newest;
			*newest = entry;
		}
	}
}

static void add_line(struct st_perf_map *map, struct st_str line)
{
	uint64_t start, size;
	if (!st_take_hex(&line, ' ', &start) || !st_take_hex(&line, ' ', &size) || !line.size ||
	    !size || size >> bits_of(LEVELS - 1) || start + size < start)
		return;
	// Past the limit the old entries go too, as newer ones may have replaced them.
	if (map->bytes + map->blocks.bytes > MAX_BYTES) {
		map->bytes = MAX_BYTES + 1;
		st_map_free(&map->blocks, NULL);
		return;
	}
	struct st_perf_entry *entry = malloc(sizeof *entry + line.size);
	if (!entry)
		return;
	*entry = (struct st_perf_entry){ map->newest, { 0 }, start, size, map->count++, line.size };
	memcpy(entry->name, line.data, line.size);
	map->newest = entry;
	map->bytes += sizeof *entry + line.size;
	index_entry(map, entry);
}

void st_perf_map_add(struct st_perf_map *map, struct st_str text)
{
	while (text.size) {
		size_t before = text.size;
		struct st_str piece = st_str_split(&text, '\n');
		st_buf_add(&map->line, piece.data, ST_MIN(piece.size, MAX_LINE - map->line.size));
		if (piece.size == before)
			return;
		if (!map->line.failed)
			add_line(map, st_buf_view(&map->line));
		map->line.size = 0;
	}
}

void st_perf_map_restart(struct st_perf_map *map)
{
	st_map_free(&map->blocks, NULL);
	st_buf_free(&map->line);
	map->levels = 0;
}

static const struct st_perf_entry *find_at_level(const struct st_perf_map *map, uint64_t address,
						 unsigned level)
{
	uint64_t block = address >> bits_of(level), key = key_of(block, level);
	struct st_perf_entry **newest = st_map_find(&map->blocks, ST_BYTES(key));
	const struct st_perf_entry *entry = newest ? *newest : NULL;
	for (int i = 0; entry && i < MAX_SEARCHED; i++, entry = entry->older_in_block[block % 2])
		if (address - entry->start < entry->size)
			return entry;
	return NULL;
}

bool st_perf_map_find(const struct st_perf_map *map, uint64_t address, bool is_return,
		      struct st_jit_frame *frame)
{
	const struct st_perf_entry *best = NULL;
	for (unsigned level = 0; level < LEVELS; level++) {
		const struct st_perf_entry *entry =
			map->levels >> level & 1 ? find_at_level(map, address - is_return, level)
						 : NULL;
		if (entry && (!best || entry->serial > best->serial))
			best = entry;
	}
	if (best)
		*frame = (struct st_jit_frame){ { best->name, best->name_size },
						address - best->start };
	return best != NULL;
}

void st_perf_map_free(struct st_perf_map *map)
{
	st_perf_map_restart(map);
	for (struct st_perf_entry *entry = map->newest, *older; entry; entry = older) {
		older = entry->older;
		free(entry);
	}
	*map = (struct st_perf_map){ 0 };
}
