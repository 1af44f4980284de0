// For programs that make system calls and print the trace that they expect, one event a line:
// NAME|PATH|RESULT|FIELD=VALUE;FIELD=VALUE. In a path or a value, "~" stands for the folder in
// which the program started, and "*" for anything.
#pragma once

#include <stddef.h>

struct scenario {
	const char *name;
	void (*run)(void);
};

void expect(const char *format, ...) __attribute__((format(printf, 1, 2)));
// Exits if the result is negative.
int must(long long result);
// Exits unless the result is negative.
void must_fail(long long result);
// Runs the scenario that argv[1] names between two marks, and then prints what it expects.
int run_scenario(char **argv, const struct scenario *scenarios);
