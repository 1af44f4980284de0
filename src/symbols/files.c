#include "symbols/files.h"

#include "base/units.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define PIECE (64 * ST_KIB)

int st_open_regular(const char *path, int flags, struct stat *status)
{
	int handle = open(path, O_PATH | O_CLOEXEC | flags), fd = -1;
	if (handle < 0)
		return -1;
	if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
		char same[32];
		snprintf(same, sizeof same, "/proc/self/fd/%d", handle);
		// Without O_NONBLOCK, the holder of a lease could keep us waiting.
		fd = open(same, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	close(handle);
	return fd;
}

void st_read_proc(struct st_buf *out, const char *format, ...)
{
	char path[64];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path, sizeof path, format, arguments);
	va_end(arguments);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	for (char *room; (room = st_buf_reserve(out, PIECE));) {
		ssize_t size = read(fd, room, PIECE);
		if (size <= 0)
			break;
		out->size += size;
	}
	close(fd);
}

static int hex_digit(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	int lower = digit | 0x20;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool st_take_hex(struct st_str *line, char separator, uint64_t *value)
{
	struct st_str word = st_str_split(line, separator);
	if (st_str_starts(word, ST_STR("0x")))
		word = st_str_from(word, 2);
	*value = 0;
	for (size_t i = 0; i < word.size; i++) {
		int digit = hex_digit(word.data[i]);
		if (digit < 0 || *value >> 60)
			return false;
		*value = *value << 4 | digit;
	}
	return word.size > 0;
}
