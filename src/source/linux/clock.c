#include "source/linux/clock.h"

#include "base/units.h"
#include "os/os.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t namespace_offset;

static void read_namespace_offset(void)
{
	static const char label[] = "boottime";
	char line[128], *end;
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	if (!file)
		return;
	while (fgets(line, sizeof line, file)) {
		if (st_str_starts(st_str_of(line), st_str_of(label))) {
			namespace_offset = strtoll(line + strlen(label), &end, 10) * ST_SECOND;
			namespace_offset += strtoll(end, NULL, 10);
		}
	}
	fclose(file);
}

uint64_t st_record_time(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_namespace_offset);
	return (uint64_t)(st_os_steady_time() - namespace_offset);
}
