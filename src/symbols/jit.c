#include "symbols/jit.h"

#include "base/units.h"
#include "os/os.h"
#include "symbols/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_READ_AT_ONCE (16 * ST_MIB)
#define MAX_FILE (1024 * ST_MIB)

struct process {
	struct st_perf_map map;
	uint32_t inner_pid; // as the process sees it
	int64_t looked;	    // when the file was last read to its end
	// The file, and how much of it has been read.
	dev_t device;
	ino_t inode;
	size_t position;
};

// "NSpid:\t812\t1" lists the ids from our namespace inward.
static uint32_t inner_pid_of(uint32_t pid)
{
	struct st_buf status = { 0 };
	st_read_proc(&status, "/proc/%u/status", pid);
	st_number inner = pid;
	for (struct st_str rest = st_buf_view(&status); rest.size;) {
		struct st_str line = st_str_split(&rest, '\n');
		if (st_str_starts(line, ST_STR("NSpid:")))
			st_parse_number(st_str_after_last(line, '\t'), &inner);
	}
	st_buf_free(&status);
	return (uint32_t)inner;
}

// Anyone can put a file, or a link to someone else's, in /tmp.
static int open_owned(const char *path, uint32_t uid, struct stat *status)
{
	int fd = st_open_regular(path, O_NOFOLLOW, status);
	if (fd < 0 || status->st_uid == uid || status->st_uid == 0)
		return fd;
	close(fd);
	return -1;
}

static bool is_same_file(const struct process *process, const struct stat *status)
{
	return process->device == status->st_dev && process->inode == status->st_ino;
}

static int open_map(const struct process *process, uint32_t pid, uint32_t uid, struct stat *status)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%u/root/tmp/perf-%u.map", pid, process->inner_pid);
	int fd = open_owned(path, uid, status);
	if (fd >= 0)
		return fd;
	snprintf(path, sizeof path, "/tmp/perf-%u.map", pid);
	fd = open_owned(path, uid, status);
	// When a container ends, a file of ours must not take the place of the one that it had.
	if (fd < 0 || process->inner_pid == pid || !process->inode || is_same_file(process, status))
		return fd;
	close(fd);
	return -1;
}

// False if there is more to read.
static bool read_more(struct process *process, int fd, const struct stat *status)
{
	size_t size = ST_MIN((size_t)status->st_size, MAX_FILE);
	if (!is_same_file(process, status) || size < process->position) {
		st_perf_map_restart(&process->map);
		process->device = status->st_dev;
		process->inode = status->st_ino;
		process->position = 0;
	}
	for (size_t end = ST_MIN(size, process->position + MAX_READ_AT_ONCE);
	     process->position < end;) {
		char piece[32 * ST_KIB];
		ssize_t got = pread(fd, piece, ST_MIN(sizeof piece, end - process->position),
				    (off_t)process->position);
		if (got <= 0)
			return true;
		st_perf_map_add(&process->map, (struct st_str){ piece, got });
		process->position += got;
	}
	return process->position == size;
}

const struct st_perf_map *st_jit_symbols_map(struct st_jit_symbols *symbols, uint32_t pid,
					     uint32_t uid, int64_t time)
{
	struct process *process =
		st_map_obtain(&symbols->processes, ST_BYTES(pid), sizeof *process);
	if (!process)
		return NULL;
	if (time < process->looked)
		return &process->map;
	if (!process->inner_pid)
		process->inner_pid = inner_pid_of(pid);
	int64_t now = st_os_wall_time();
	struct stat status;
	int fd = open_map(process, pid, uid, &status);
	if (fd < 0 || read_more(process, fd, &status))
		process->looked = now;
	if (fd >= 0)
		close(fd);
	return &process->map;
}

static void release(void *process)
{
	st_perf_map_free(&((struct process *)process)->map);
}

void st_jit_symbols_forget(struct st_jit_symbols *symbols, uint32_t pid)
{
	struct process *process = st_map_find(&symbols->processes, ST_BYTES(pid));
	if (process) {
		release(process);
		st_map_remove(&symbols->processes, process);
	}
}

void st_jit_symbols_free(struct st_jit_symbols *symbols)
{
	st_map_free(&symbols->processes, release);
}
