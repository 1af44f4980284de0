// Files that we write.
#pragma once

#include "os/user.h"

#define ST_STDOUT 1
#define ST_STDERR 2

struct st_file {
	int fd;
	const char *path;	     // borrowed; NULL for a standard stream
	const struct st_user *owner; // borrowed; NULL for ourselves
	bool created;
};

// Opens `path` for writing but keeps what it holds, so that a run which fails to start costs the
// user nothing. Links are followed only as far as `owner` could follow them.
bool st_file_open(struct st_file *file, const char *path, const struct st_user *owner,
		  struct st_error *error);
// Empties the file and makes it private to its owner.
bool st_file_claim(struct st_file *file, struct st_error *error);
bool st_file_same(const struct st_file *a, const struct st_file *b);
// Whether `path` led to the file before we opened it.
bool st_file_was_at(const struct st_file *file, const char *path);
// Writes everything. A signal ends the wait with EINTR if `give_up` is given and then true.
bool st_file_write(struct st_file *file, struct st_str bytes, const _Atomic bool *give_up,
		   struct st_error *error);
bool st_file_close(struct st_file *file, struct st_error *error);
// Closes a file that was never claimed, and removes it if we made it.
void st_file_abandon(struct st_file *file);
