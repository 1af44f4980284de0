#include "symbols/ranges.h"

#include <stdlib.h>

// How many aliases and inner labels may stand between an address and the range that covers it.
#define MAX_PASSED 64

static size_t count_of(const struct st_ranges *ranges)
{
	return ranges->items.size / sizeof(struct st_range);
}

void st_ranges_add(struct st_ranges *ranges, struct st_range range)
{
	if (range.start < range.end)
		st_buf_str(&ranges->items, ST_BYTES(range));
}

static int by_start(const void *left, const void *right)
{
	const struct st_range *a = left, *b = right;
	if (a->start != b->start)
		return ST_ORDER(a->start, b->start);
	return a->rank != b->rank ? ST_ORDER(a->rank, b->rank) : ST_ORDER(a->value, b->value);
}

void st_ranges_sort(struct st_ranges *ranges)
{
	if (count_of(ranges))
		qsort(ranges->items.data, count_of(ranges), sizeof(struct st_range), by_start);
}

const struct st_range *st_ranges_find(const struct st_ranges *ranges, uint64_t address)
{
	const struct st_range *items = (const void *)ranges->items.data;
	size_t low = 0, high = count_of(ranges);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= ST_MIN(low, MAX_PASSED); back++)
		if (address < items[low - back].end)
			return &items[low - back];
	return NULL;
}

void st_ranges_free(struct st_ranges *ranges)
{
	st_buf_free(&ranges->items);
}

int st_rank_name(struct st_str name)
{
	size_t underscores = 0;
	while (underscores < ST_MIN(name.size, 7) && name.data[underscores] == '_')
		underscores++;
	return -(int)(underscores << 8 | ST_MIN(name.size, 255));
}
