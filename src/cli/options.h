// Options in tables, which drive both parsing and --help.
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct st_option {
	const char *name;
	char letter;	   // or 0
	const char *value; // what the help calls its argument; NULL if it takes none
	const char *help;  // NULL for another spelling of the option before it
	// Gets the address of the member at `offset` in the group's settings.
	bool (*parse)(void *member, const char *text, struct st_error *error);
	size_t offset;
};

struct st_option_group {
	const char *title;
	const struct st_option *options; // ends with one that has no name
	void *settings;
};

struct st_command_line {
	const char *usage;
	const struct st_option_group *groups;
	size_t group_count;
	bool stop_at_operand; // what follows the first operand belongs to another program

	char **operands;   // after parsing; ends with NULL
	bool after_dashes; // the operands followed "--"
};

// False if the program should exit now with `*status`: after --help, --version or an error.
// `arguments[-1]` must exist.
bool st_options_parse(struct st_command_line *line, char **arguments, int *status);

// Parsers for a bool, a string, nanoseconds and a 64-bit size.
bool st_option_flag(void *member, const char *text, struct st_error *error);
bool st_option_text(void *member, const char *text, struct st_error *error);
bool st_option_seconds(void *member, const char *text, struct st_error *error);
bool st_option_size(void *member, const char *text, struct st_error *error);
