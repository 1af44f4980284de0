#include "symbols/locate.h"

#include "base/units.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

struct wanted {
	uint32_t pid;
	struct st_str path;
	uint64_t inode;
};

static bool on_overlay(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

// An overlay may put its layer's number in the top bits of what stat says.
static bool has_inode(int fd, const struct stat *status, uint64_t inode)
{
	return !inode || status->st_ino == inode ||
	       ((uint32_t)status->st_ino == (uint32_t)inode && on_overlay(fd));
}

static bool name_in_root(const struct wanted *wanted, struct st_buf *name)
{
	st_buf_printf(name, "/proc/%u/root", wanted->pid);
	st_buf_str(name, wanted->path);
	return st_str_starts(wanted->path, ST_STR("/"));
}

static bool name_as_program(const struct wanted *wanted, struct st_buf *name)
{
	st_buf_printf(name, "/proc/%u/exe", wanted->pid);
	return wanted->inode != 0;
}

// "START-END rwxp OFFSET DEVICE INODE PATH"
static bool is_mapping_of(const struct wanted *wanted, struct st_str line, uint64_t *start,
			  uint64_t *end)
{
	if (!st_take_hex(&line, '-', start) || !st_take_hex(&line, ' ', end))
		return false;
	for (int skipped = 0; skipped < 3; skipped++)
		st_str_split(&line, ' ');
	st_number inode;
	struct st_str name = st_str_after_last(wanted->path, '/');
	return st_parse_number(st_str_split(&line, ' '), &inode) && inode == wanted->inode &&
	       line.size && name.size && memmem(line.data, line.size, name.data, name.size);
}

static bool name_as_mapping(const struct wanted *wanted, struct st_buf *name)
{
	struct st_buf maps = { 0 };
	if (wanted->inode)
		st_read_proc(&maps, "/proc/%u/maps", wanted->pid);
	uint64_t start, end;
	bool found = false;
	for (struct st_str rest = st_buf_view(&maps); rest.size && !found;)
		found = is_mapping_of(wanted, st_str_split(&rest, '\n'), &start, &end);
	st_buf_free(&maps);
	if (found)
		st_buf_printf(name, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, wanted->pid, start,
			      end);
	return found;
}

static bool name_as_given(const struct wanted *wanted, struct st_buf *name)
{
	st_buf_str(name, wanted->path);
	return st_str_starts(wanted->path, ST_STR("/"));
}

static const struct {
	bool (*name)(const struct wanted *wanted, struct st_buf *name);
	// The kernel vouches for the inode, even where stat gives another, as it does for a file
	// that an overlay has copied up.
	bool vouched;
} ways[] = {
	{ name_in_root },
	{ name_as_program },
	{ name_as_mapping, true },
	{ name_as_given },
};

int st_locate_mapped(uint32_t pid, struct st_str path, uint64_t inode, struct stat *status)
{
	const struct wanted wanted = { pid, path, inode };
	struct st_buf name = { 0 };
	int fd = -1;
	for (size_t i = 0; i < ST_COUNT(ways) && fd < 0; i++) {
		name.size = 0;
		if (ways[i].name(&wanted, &name) && !name.failed)
			fd = st_open_regular(st_buf_c_str(&name), 0, status);
		if (fd >= 0 && !ways[i].vouched && !has_inode(fd, status, inode)) {
			close(fd);
			fd = -1;
		}
	}
	st_buf_free(&name);
	return fd;
}
