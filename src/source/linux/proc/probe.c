#include "source/linux/proc/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>

#define DELETED " (deleted)"

bool st_probe_link(struct st_probe *probe, struct st_proc_path path)
{
	return st_proc_link(path, &probe->link) || errno == ENAMETOOLONG;
}

// Never asks a file server, which might be the very process that we have stopped.
static bool look_at(const char *path, int flags, struct statx *status)
{
	*status = (struct statx){ 0 };
	return statx(AT_FDCWD, path, flags | AT_STATX_DONT_SYNC,
		     STATX_TYPE | STATX_MODE | STATX_INO, status) == 0;
}

// /proc gives paths from our root, or from that of the thread's mount namespace.
static struct st_str from_own_root(struct st_probe *probe, uint32_t tid, struct st_str path)
{
	st_proc_link(st_proc_path(tid, "root"), &probe->scratch);
	struct st_str root = st_buf_view(&probe->scratch);
	bool inside = root.size > 1 && st_str_starts(path, root) &&
		      (path.size == root.size || path.data[root.size] == '/');
	return inside ? st_str_from(path, root.size) : path;
}

// The kernel's mark for a deleted file is also something that a name can end in.
static bool is_marked_deleted(struct st_probe *probe, uint32_t tid, struct st_str path,
			      uint64_t inode)
{
	struct statx named;
	size_t mark = strlen(DELETED);
	if (path.size <= mark ||
	    !st_str_equal(st_str_from(path, path.size - mark), ST_STR(DELETED)))
		return false;
	st_buf_set(&probe->scratch, st_str_of(st_proc_path(tid, "root").text));
	st_buf_str(&probe->scratch, path);
	return !look_at(st_buf_c_str(&probe->scratch), AT_SYMLINK_NOFOLLOW, &named) ||
	       named.stx_ino != inode;
}

static void describe_file(struct st_probe *probe, uint32_t tid)
{
	probe->tail = from_own_root(probe, tid, st_buf_view(&probe->link));
	if (probe->link.size == 0)
		probe->record.head.flags |= ST_NAME_CUT;
	if (!is_marked_deleted(probe, tid, probe->tail, probe->record.inode))
		return;
	probe->tail.size -= strlen(DELETED);
	if (!st_str_starts(probe->tail, ST_STR("/memfd:")))
		probe->record.head.flags |= ST_NAME_DELETED;
}

void st_probe_describe(struct st_probe *probe, uint32_t pid, uint32_t tid, struct st_proc_path path,
		       int fd)
{
	struct st_str link = st_buf_view(&probe->link);
	struct statx status;
	look_at(path.text, 0, &status);
	probe->record = (struct st_name_record){ { sizeof probe->record, ST_RECORD_NAME },
						 .inode = status.stx_ino };
	probe->seekable = S_ISREG(status.stx_mode) || S_ISBLK(status.stx_mode);
	probe->tail = link;
	// A descriptor's link has the permissions that it was opened with.
	if (S_ISFIFO(status.stx_mode) && look_at(path.text, AT_SYMLINK_NOFOLLOW, &status) &&
	    status.stx_mode & S_IWUSR)
		probe->record.head.flags |= ST_NAME_WRITABLE;
	if (link.size == 0 || link.data[0] == '/') {
		describe_file(probe, tid);
	} else if (st_str_starts(link, ST_STR("socket:"))) {
		st_probe_socket(probe, pid, tid, fd);
	} else if (st_str_starts(link, ST_STR("anon_inode:"))) {
		probe->seekable = false;
	} else if (!st_str_starts(link, ST_STR("pipe:"))) {
		probe->record.kind = ST_OBJECT_PSEUDO;
		probe->record.magic = NSFS_MAGIC;
	}
}

bool st_probe_fd(struct st_probe *probe, uint32_t pid, uint32_t tid, int fd)
{
	struct st_proc_path path = st_proc_path(tid, "fd/%d", fd);
	if (!st_probe_link(probe, path))
		return false;
	st_probe_describe(probe, pid, tid, path, fd);
	return true;
}

void st_probe_free(struct st_probe *probe)
{
	st_buf_free(&probe->link);
	st_buf_free(&probe->text);
	st_buf_free(&probe->scratch);
}
