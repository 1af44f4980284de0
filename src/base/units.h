// Numbers, durations and sizes as people type and read them.
#pragma once

#include "base/buf.h"

#define ST_MICROSECOND INT64_C(1000)
#define ST_MILLISECOND INT64_C(1000000)
#define ST_SECOND INT64_C(1000000000)
#define ST_KIB ((size_t)1 << 10)
#define ST_MIB ((size_t)1 << 20)

// Holds every signed and unsigned 64-bit value exactly, on the targets that we build for.
typedef long double st_number;

// Each parser wants all of `text` to be used. Numbers are decimal, or hexadecimal after "0x".
bool st_parse_number(struct st_str text, st_number *number);
// "10ms", "1.5 s", "2m". A bare number counts in `bare_unit` nanoseconds; 0 demands a unit.
bool st_parse_duration(struct st_str text, int64_t bare_unit, int64_t *nanoseconds);
// "4096", "64K", "1.5 GiB"; all multiples are powers of 1024.
bool st_parse_size(struct st_str text, uint64_t *bytes);

// "158 B", "1.5 MiB"
void st_format_size(struct st_buf *out, uint64_t bytes);
// "950 ns", "12.3 ms", "1.5 min"
void st_format_duration(struct st_buf *out, int64_t nanoseconds);
