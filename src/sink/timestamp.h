// Event times as text. The calendar is consulted once a second.
#pragma once

#include "base/buf.h"

// One cache serves one of the two forms. A zeroed one is ready.
struct st_timestamp_cache {
	int64_t second;
	size_t size;
	char text[40];
};

// "11:15:23.1234", in the local zone.
void st_timestamp_of_day(struct st_buf *out, struct st_timestamp_cache *cache, int64_t time);
// "2027-01-02T11:15:23.123456789Z"
void st_timestamp_utc(struct st_buf *out, struct st_timestamp_cache *cache, int64_t time);
