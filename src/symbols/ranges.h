// A table of address ranges that is filled once and then searched. A zeroed one is empty.
#pragma once

#include "base/buf.h"

struct st_range {
	uint64_t start, end;
	uint64_t value;
	int rank; // of ranges that start together, the highest wins
};

struct st_ranges {
	struct st_buf items;
};

void st_ranges_add(struct st_ranges *ranges, struct st_range range);
void st_ranges_sort(struct st_ranges *ranges);
// Of the ranges that cover `address`, the one that starts nearest; NULL if there is none.
const struct st_range *st_ranges_find(const struct st_ranges *ranges, uint64_t address);
void st_ranges_free(struct st_ranges *ranges);

// A rank for one of a function's several names: `write` is a better one than `__libc_write`.
int st_rank_name(struct st_str name);
