// What the unit tests share.
#pragma once

#include "base/buf.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

// Checks the buffer's contents, and empties it.
#define assert_takes(buf, expected) \
	(assert_string_equal(st_buf_c_str(buf), expected), (buf)->size = 0)

// Seeded, so that a failure repeats (SplitMix64).
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}
