#include "cli/cli.h"

#include "base/text.h"
#include "os/file.h"

#include <stdarg.h>
#include <stdio.h>

bool st_print(int fd, struct st_buf *text)
{
	struct st_error error;
	bool written =
		st_file_write(&(struct st_file){ .fd = fd }, st_buf_view(text), NULL, &error);
	st_buf_free(text);
	return written;
}

void st_say(const char *format, ...)
{
	char message[8192];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);

	struct st_buf line = { 0 };
	ST_BUF_LITERAL(&line, "systrail: ");
	st_text_escape(&line, st_str_of(message));
	st_buf_char(&line, '\n');
	st_print(ST_STDERR, &line);
}
