// A hash table from byte strings to fixed-size values. Values never move, so they can point at
// each other. A zeroed map is empty.
#pragma once

#include "base/str.h"

struct st_map {
	struct st_map_node **buckets;
	size_t bucket_count, count;
	size_t bytes; // held by the entries, for callers that keep to a budget
};

uint64_t st_hash(struct st_str bytes);

void *st_map_find(const struct st_map *map, struct st_str key);
// The key's value, added as `value_size` zero bytes if it is new; NULL without memory.
void *st_map_obtain(struct st_map *map, struct st_str key, size_t value_size);
void st_map_remove(struct st_map *map, void *value);
struct st_str st_map_key(const void *value);
// The value after `value`, or the first for NULL, in no useful order.
void *st_map_next(const struct st_map *map, const void *value);
// The first `limit` values in the order of a qsort comparison of pointers to values, and then
// NULL. The caller frees the array.
void **st_map_sorted(const struct st_map *map, int (*order)(const void *, const void *),
		     size_t limit);
// Calls `release`, if given, on each value first.
void st_map_free(struct st_map *map, void (*release)(void *value));

// NOLINTBEGIN(bugprone-macro-parentheses): `type` cannot be parenthesised
#define ST_MAP_EACH(type, value, map) \
	for (type *value = st_map_next(map, NULL); value; value = st_map_next(map, value))
// NOLINTEND(bugprone-macro-parentheses)
