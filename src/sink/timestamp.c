#include "sink/timestamp.h"

#include "base/units.h"
#include "os/os.h"

// Adds everything up to the decimal point, and gives the nanoseconds that remain.
static inline uint32_t add_seconds(struct st_buf *out, struct st_timestamp_cache *cache,
				   int64_t time, bool local)
{
	int64_t second = time / ST_SECOND, rest = time % ST_SECOND;
	if (rest < 0) {
		second--;
		rest += ST_SECOND;
	}
	if (cache->size == 0 || cache->second != second) {
		struct tm calendar;
		st_os_calendar(second, local, &calendar);
		cache->second = second;
		cache->size = strftime(cache->text, sizeof cache->text,
				       local ? "%H:%M:%S." : "%Y-%m-%dT%H:%M:%S.", &calendar);
	}
	st_buf_add(out, cache->text, cache->size);
	return (uint32_t)rest;
}

void st_timestamp_of_day(struct st_buf *out, struct st_timestamp_cache *cache, int64_t time)
{
	st_buf_digits(out, add_seconds(out, cache, time, true) / 100000, 4);
}

void st_timestamp_utc(struct st_buf *out, struct st_timestamp_cache *cache, int64_t time)
{
	st_buf_digits(out, add_seconds(out, cache, time, false), 9);
	st_buf_char(out, 'Z');
}
