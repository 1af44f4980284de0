// Accounts: who a command runs as, and who owns what we write.
#pragma once

#include "base/error.h"

struct st_user {
	uint32_t uid, gid;
	uint32_t *groups;
	int group_count;
	char *name, *home, *shell;
};

// By name, or else by number.
struct st_user *st_user_find(const char *name, struct st_error *error);
// Sets `*user` to whoever ran sudo, or to NULL if nobody did.
bool st_user_behind_sudo(struct st_user **user, struct st_error *error);
// Takes on the user's ids and groups for good. Async-signal-safe, for a forked child.
bool st_user_become(const struct st_user *user);
// Has file access checked as `user`'s until it is called again with NULL.
void st_user_access_files_as(const struct st_user *user);
void st_user_free(struct st_user *user);
