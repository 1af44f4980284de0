#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	PRIVATE = 0600,
	WRITING = O_WRONLY | O_CLOEXEC | O_NOCTTY
};

static int open_plainly(const char *path, int flags)
{
	return open(path, flags, PRIVATE);
}

static int open_without_links(const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)flags,
				.mode = flags & O_CREAT ? PRIVATE : 0,
				.resolve = RESOLVE_NO_SYMLINKS };
	return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

static void create_or_open(struct st_file *file, int (*open_path)(const char *, int))
{
	file->fd = open_path(file->path, WRITING | O_CREAT | O_EXCL);
	file->created = file->fd >= 0;
	if (file->fd < 0 && errno == EEXIST)
		file->fd = open_path(file->path, WRITING | O_CREAT);
}

bool st_file_open(struct st_file *file, const char *path, const struct st_user *owner,
		  struct st_error *error)
{
	*file = (struct st_file){ .path = path, .owner = owner };
	st_user_access_files_as(owner);
	create_or_open(file, open_plainly);
	st_user_access_files_as(NULL);
	if (file->fd < 0 && errno == EACCES && owner) {
		create_or_open(file, open_without_links);
		if (file->fd < 0 && errno == ELOOP)
			return st_fail(
				error, EACCES,
				"cannot write '%s': a symbolic link leads where %s may not write; give the real path",
				path, owner->name);
	}
	return file->fd >= 0 || st_fail_errno(error, "cannot write '%s'", path);
}

bool st_file_claim(struct st_file *file, struct st_error *error)
{
	struct stat status;
	if (!file->path || fstat(file->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return true;
	if (status.st_size && ftruncate(file->fd, 0) != 0)
		return st_fail_errno(error, "cannot empty '%s'", file->path);
	// Some file systems have neither modes nor owners, and refuse with EPERM.
	if ((fchmod(file->fd, PRIVATE) != 0 && errno != EPERM) ||
	    (file->owner && fchown(file->fd, file->owner->uid, file->owner->gid) != 0 &&
	     errno != EPERM))
		return st_fail_errno(error, "cannot make '%s' private", file->path);
	return true;
}

static bool is_same(const struct st_file *file, const struct stat *other)
{
	struct stat own;
	return fstat(file->fd, &own) == 0 && S_ISREG(own.st_mode) && own.st_dev == other->st_dev &&
	       own.st_ino == other->st_ino;
}

bool st_file_same(const struct st_file *a, const struct st_file *b)
{
	struct stat other;
	return fstat(b->fd, &other) == 0 && is_same(a, &other);
}

bool st_file_was_at(const struct st_file *file, const char *path)
{
	struct stat other;
	return !file->created && stat(path, &other) == 0 && is_same(file, &other);
}

static bool fail_writing(const struct st_file *file, struct st_error *error)
{
	if (file->path)
		return st_fail_errno(error, "cannot write '%s'", file->path);
	return st_fail_errno(error, "cannot write to standard %s",
			     file->fd == ST_STDOUT ? "output" : "error");
}

bool st_file_write(struct st_file *file, struct st_str bytes, const _Atomic bool *give_up,
		   struct st_error *error)
{
	while (bytes.size) {
		ssize_t written = write(file->fd, bytes.data, bytes.size);
		if (written >= 0)
			bytes = st_str_from(bytes, (size_t)written);
		else if (errno == EAGAIN) // a command that shares the stream made it non-blocking
			poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return fail_writing(file, error);
		if (bytes.size && give_up && *give_up)
			return st_fail(error, EINTR, "interrupted");
	}
	return true;
}

bool st_file_close(struct st_file *file, struct st_error *error)
{
	return !file->path || close(file->fd) == 0 || fail_writing(file, error);
}

void st_file_abandon(struct st_file *file)
{
	if (!file->path)
		return;
	if (file->created)
		unlink(file->path);
	close(file->fd);
}
