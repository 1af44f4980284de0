// The clock that records are stamped with.
#pragma once

#include <stdint.h>

// CLOCK_BOOTTIME as the kernel has it, whatever time namespace we are in.
uint64_t st_record_time(void);
