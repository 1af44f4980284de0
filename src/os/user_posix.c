#include "os/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

static bool parse_id(const char *text, uint32_t *id)
{
	char *end = NULL;
	unsigned long long number =
		text && *text >= '0' && *text <= '9' ? strtoull(text, &end, 10) : 0;
	*id = (uint32_t)number;
	return end && !*end && number < UINT32_MAX;
}

static struct st_user *from_entry(const struct passwd *entry, struct st_error *error)
{
	struct st_user *user = calloc(1, sizeof *user);
	if (user) {
		*user = (struct st_user){ .uid = entry->pw_uid,
					  .gid = entry->pw_gid,
					  .name = strdup(entry->pw_name),
					  .home = strdup(entry->pw_dir),
					  .shell = strdup(entry->pw_shell) };
		gid_t first;
		getgrouplist(entry->pw_name, user->gid, &first, &user->group_count);
		user->groups = calloc((size_t)user->group_count + 1, sizeof *user->groups);
	}
	if (user && user->name && user->home && user->shell && user->groups &&
	    getgrouplist(user->name, user->gid, user->groups, &user->group_count) >= 0)
		return user;
	st_user_free(user);
	st_fail_memory(error);
	return NULL;
}

struct st_user *st_user_find(const char *name, struct st_error *error)
{
	uint32_t uid;
	const struct passwd *entry = getpwnam(name);
	if (!entry && parse_id(name, &uid))
		entry = getpwuid(uid);
	if (entry)
		return from_entry(entry, error);
	st_fail(error, ENOENT, "there is no user '%s'; `getent passwd` lists the users", name);
	return NULL;
}

bool st_user_behind_sudo(struct st_user **user, struct st_error *error)
{
	struct passwd unlisted = { .pw_name = getenv("SUDO_UID"),
				   .pw_dir = "/",
				   .pw_shell = "/bin/sh" };
	*user = NULL;
	if (geteuid() != 0 || !parse_id(unlisted.pw_name, &unlisted.pw_uid) || unlisted.pw_uid == 0)
		return true;
	// A container may have no entry for the user, which is no reason to run as root.
	if (!parse_id(getenv("SUDO_GID"), &unlisted.pw_gid))
		unlisted.pw_gid = unlisted.pw_uid;
	const struct passwd *entry = getpwuid(unlisted.pw_uid);
	*user = from_entry(entry ? entry : &unlisted, error);
	return *user != NULL;
}

bool st_user_become(const struct st_user *user)
{
	if (user->uid == getuid() && user->uid == geteuid())
		return true;
	return setgroups((size_t)user->group_count, user->groups) == 0 && setgid(user->gid) == 0 &&
	       setuid(user->uid) == 0;
}

void st_user_access_files_as(const struct st_user *user)
{
	int saved = errno;
	setfsgid(user ? user->gid : getegid());
	setfsuid(user ? user->uid : geteuid());
	errno = saved;
}

void st_user_free(struct st_user *user)
{
	if (!user)
		return;
	free(user->groups);
	free(user->name);
	free(user->home);
	free(user->shell);
	free(user);
}
