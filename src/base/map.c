#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// The value follows the node, and the key follows the value.
struct st_map_node {
	struct st_map_node *next;
	uint32_t hash;
	uint32_t key_size;
	size_t value_size;
};

static struct st_map_node *node_of(const void *value)
{
	return (struct st_map_node *)value - 1;
}

static size_t node_bytes(const struct st_map_node *node)
{
	return sizeof *node + node->value_size + node->key_size;
}

// Traced programs choose the keys. The seed, an address, keeps them from choosing collisions.
uint64_t st_hash(struct st_str bytes)
{
	static const char seed;
	return XXH3_64bits_withSeed(bytes.data, bytes.size, (uintptr_t)&seed);
}

static uint32_t hash_of(struct st_str key)
{
	return (uint32_t)st_hash(key);
}

static struct st_map_node **bucket_of(const struct st_map *map, uint32_t hash)
{
	return &map->buckets[hash & (map->bucket_count - 1)];
}

struct st_str st_map_key(const void *value)
{
	const struct st_map_node *node = node_of(value);
	return (struct st_str){ (const char *)value + node->value_size, node->key_size };
}

static void *find_hashed(const struct st_map *map, struct st_str key, uint32_t hash)
{
	for (struct st_map_node *node = *bucket_of(map, hash); node; node = node->next)
		if (node->hash == hash && st_str_equal(st_map_key(node + 1), key))
			return node + 1;
	return NULL;
}

void *st_map_find(const struct st_map *map, struct st_str key)
{
	return map->count ? find_hashed(map, key, hash_of(key)) : NULL;
}

static void link_node(struct st_map *map, struct st_map_node *node)
{
	struct st_map_node **bucket = bucket_of(map, node->hash);
	node->next = *bucket;
	*bucket = node;
}

static bool grow(struct st_map *map)
{
	struct st_map larger = *map;
	larger.bucket_count = ST_MAX(map->bucket_count * 4, 16);
	larger.buckets = calloc(larger.bucket_count, sizeof(struct st_map_node *));
	if (!larger.buckets)
		return false;
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct st_map_node *node = map->buckets[i], *next; node; node = next) {
			next = node->next;
			link_node(&larger, node);
		}
	}
	free(map->buckets);
	*map = larger;
	return true;
}

void *st_map_obtain(struct st_map *map, struct st_str key, size_t value_size)
{
	if (key.size > UINT32_MAX || (map->count >= map->bucket_count && !grow(map)))
		return NULL;
	uint32_t hash = hash_of(key);
	char *value = find_hashed(map, key, hash);
	if (value)
		return value;
	struct st_map_node *node = calloc(1, sizeof *node + value_size + key.size);
	if (!node)
		return NULL;
	*node = (struct st_map_node){ NULL, hash, (uint32_t)key.size, value_size };
	value = (char *)(node + 1);
	if (key.size)
		memcpy(value + value_size, key.data, key.size);
	link_node(map, node);
	map->count++;
	map->bytes += node_bytes(node);
	return value;
}

void st_map_remove(struct st_map *map, void *value)
{
	struct st_map_node *node = node_of(value), **link = bucket_of(map, node->hash);
	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	map->count--;
	map->bytes -= node_bytes(node);
	free(node);
}

void *st_map_next(const struct st_map *map, const void *value)
{
	struct st_map_node *node = value ? node_of(value)->next : NULL;
	size_t bucket = value ? (node_of(value)->hash & (map->bucket_count - 1)) + 1 : 0;
	while (!node && bucket < map->bucket_count)
		node = map->buckets[bucket++];
	return node ? node + 1 : NULL;
}

// Gathers up to twice `limit` values and drops the worse half, as often as needed.
void **st_map_sorted(const struct st_map *map, int (*order)(const void *, const void *),
		     size_t limit)
{
	limit = ST_MIN(limit, map->count);
	size_t room = ST_MIN(2 * limit, map->count), count = 0;
	void **values = calloc(room + 1, sizeof *values), *cutoff = NULL;
	if (!values || limit == 0)
		return values;
	ST_MAP_EACH(void, value, map) {
		if (count == room) {
			qsort(values, count, sizeof *values, order);
			count = limit;
			cutoff = values[limit - 1];
		}
		if (!cutoff || order(&value, &cutoff) < 0)
			values[count++] = value;
	}
	qsort(values, count, sizeof *values, order);
	values[limit] = NULL;
	return values;
}

void st_map_free(struct st_map *map, void (*release)(void *value))
{
	for (size_t i = 0; i < map->bucket_count; i++) {
		for (struct st_map_node *node = map->buckets[i], *next; node; node = next) {
			next = node->next;
			if (release)
				release(node + 1);
			free(node);
		}
	}
	free(map->buckets);
	*map = (struct st_map){ 0 };
}
