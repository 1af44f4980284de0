#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool st_fail(struct st_error *error, int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof error->message, format, arguments);
	va_end(arguments);
	error->code = code;
	return false;
}

bool st_fail_errno(struct st_error *error, const char *format, ...)
{
	int code = errno;
	char context[sizeof error->message - 128];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(context, sizeof context, format, arguments);
	va_end(arguments);
	return st_fail(error, code, "%s: %s", context, strerror(code));
}

bool st_fail_memory(struct st_error *error)
{
	return st_fail(error, ENOMEM, "out of memory");
}
