#include "expect.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char expected[1 << 18];
static size_t expected_size;

void expect(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	expected_size += (size_t)vsnprintf(expected + expected_size,
					   sizeof expected - expected_size - 1, format, arguments);
	va_end(arguments);
	expected[expected_size++] = '\n';
}

int must(long long result)
{
	if (result < 0)
		err(1, "the call after these failed:\n%s", expected);
	return (int)result;
}

void must_fail(long long result)
{
	if (result >= 0)
		errx(1, "the call after these succeeded:\n%s", expected);
}

int run_scenario(char **argv, const struct scenario *scenarios)
{
	while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
		scenarios++;
	if (!scenarios->name)
		errx(2, "no such scenario");
	must_fail(access("/scenario/begins", F_OK));
	scenarios->run();
	must_fail(access("/scenario/ends", F_OK));
	fputs(expected, stdout);
	return 0;
}
