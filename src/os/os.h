// What differs between operating systems, outside the sources.
#pragma once

#include "base/error.h"

#include <time.h>

// Nanoseconds since 1970.
int64_t st_os_wall_time(void);
// Nanoseconds on a clock that is never set and that runs while the machine sleeps.
int64_t st_os_steady_time(void);
void st_os_calendar(int64_t seconds, bool local, struct tm *calendar);

uint32_t st_os_lower_case(uint32_t code_point);
void st_os_host_name(char *name, size_t size);
// Whether the descriptor is a terminal on which the user wants colour.
bool st_os_wants_colour(int fd);
// Calls `handler` on Ctrl-C and other requests to end. It must be async-signal-safe.
void st_os_on_interrupt(void (*handler)(int signal));
// Makes sure that no file which we open takes the place of a closed standard stream.
void st_os_reserve_streams(void);
