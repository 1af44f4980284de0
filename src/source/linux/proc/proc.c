#include "source/linux/proc/proc.h"

#include "base/map.h"
#include "source/linux/plan.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define SMALLEST_PAGE 4096

struct st_proc_path st_proc_path(uint32_t id, const char *format, ...)
{
	struct st_proc_path path;
	size_t size = (size_t)snprintf(path.text, sizeof path.text, "/proc/%u/", id);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path.text + size, sizeof path.text - size, format, arguments);
	va_end(arguments);
	return path;
}

bool st_proc_is_ours(void)
{
	char self[16] = "";
	return readlink("/proc/self", self, sizeof self - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool st_proc_read(struct st_proc_path path, struct st_buf *out)
{
	int fd = open(path.text, O_RDONLY | O_CLOEXEC);
	ssize_t size = -1;
	out->size = 0;
	if (fd < 0)
		return false;
	for (char *end; (end = st_buf_reserve(out, SMALLEST_PAGE)) &&
			(size = read(fd, end, out->capacity - out->size - 1)) > 0;)
		out->size += (size_t)size;
	int code = errno;
	close(fd);
	errno = code;
	out->size = size == 0 ? out->size : 0;
	return size == 0;
}

bool st_proc_link(struct st_proc_path path, struct st_buf *out)
{
	out->size = 0;
	char *room = st_buf_reserve(out, ST_PATH_MAX);
	ssize_t size = room ? readlink(path.text, room, ST_PATH_MAX) : -1;
	out->size = size > 0 ? (size_t)size : 0;
	return size > 0;
}

bool st_proc_list(const char *folder, struct st_buf *out)
{
	DIR *listing = opendir(folder);
	out->size = 0;
	if (!listing)
		return false;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		char *end;
		uint32_t id = (uint32_t)strtoul(entry->d_name, &end, 10);
		if (!*end)
			st_buf_add(out, &id, sizeof id);
	}
	closedir(listing);
	return true;
}

static const char *value_of(struct st_buf *text, const char *label)
{
	size_t size = strlen(label);
	for (const char *line = st_buf_c_str(text); *line;
	     line = strchrnul(line, '\n'), line += *line != 0)
		if (strncmp(line, label, size) == 0 && line[size] == ':')
			return line + size + 1;
	return NULL;
}

uint64_t st_proc_number(struct st_buf *text, const char *label, int base, uint64_t otherwise)
{
	const char *value = value_of(text, label);
	return value ? strtoull(value, NULL, base) : otherwise;
}

bool st_proc_status(uint32_t tid, struct st_proc_status *status, struct st_buf *scratch)
{
	*status = (struct st_proc_status){ 0 };
	const char *uids = st_proc_read(st_proc_path(tid, "status"), scratch)
				   ? value_of(scratch, "Uid")
				   : NULL;
	if (!uids)
		return false;
	const char *state = value_of(scratch, "State"), *ids = value_of(scratch, "NSpid");
	const char *gids = value_of(scratch, "Gid");
	char *rest;
	status->effective_gid = gids ? (uint32_t)strtoul(strchrnul(gids + 1, '\t'), NULL, 10) : 0;
	status->uid = (uint32_t)strtoul(uids, &rest, 10);
	status->effective_uid = (uint32_t)strtoul(rest, NULL, 10);
	status->pid = (uint32_t)st_proc_number(scratch, "Tgid", 10, 0);
	status->ppid = (uint32_t)st_proc_number(scratch, "PPid", 10, 0);
	status->tracer = (uint32_t)st_proc_number(scratch, "TracerPid", 10, 0);
	status->ended = state && (state[1] == 'Z' || state[1] == 'X');
	status->stopped = state && (state[1] == 'T' || state[1] == 't');
	status->pending = (st_proc_number(scratch, "SigPnd", 16, 0) |
			   st_proc_number(scratch, "ShdPnd", 16, 0)) &
			  ~st_proc_number(scratch, "SigBlk", 16, 0);
	status->ignored = st_proc_number(scratch, "SigIgn", 16, 0);
	status->caught = st_proc_number(scratch, "SigCgt", 16, 0);
	status->kernel_thread = !status->ended && !value_of(scratch, "VmSize");
	status->nested = ids && strtoul(ids, &rest, 10) && *rest == '\t';
	return true;
}

void st_proc_comm(uint32_t tid, char comm[ST_COMM_SIZE], struct st_buf *scratch)
{
	memset(comm, 0, ST_COMM_SIZE);
	if (st_proc_read(st_proc_path(tid, "comm"), scratch) && scratch->size)
		memcpy(comm, scratch->data, ST_MIN(scratch->size - 1, ST_COMM_SIZE - 1));
}

static bool is_32_bit(uint32_t tid)
{
	char identity[EI_NIDENT] = "";
	int fd = open(st_proc_path(tid, "exe").text, O_RDONLY | O_CLOEXEC);
	bool narrow = fd >= 0 && read(fd, identity, sizeof identity) > 0 &&
		      identity[EI_CLASS] == ELFCLASS32;
	if (fd >= 0)
		close(fd);
	return narrow;
}

bool st_proc_current_call(uint32_t tid, struct st_call_record *call, struct st_buf *scratch)
{
	st_proc_read(st_proc_path(tid, "syscall"), scratch);
	const char *text = st_buf_c_str(scratch);
	char *rest;
	long number = strtol(text, &rest, 10);
	if (rest == text || number < 0 || number >= ST_CALLS_PER_ABI)
		return false;
	*call = (struct st_call_record){ .head.tid = tid };
	call->call = (uint16_t)(number + (is_32_bit(tid) ? ST_CALLS_32_BIT : ST_CALLS_NATIVE));
	for (size_t i = 0; i < ST_CALL_ARGS; i++)
		call->args[i] = strtoull(rest, &rest, 16);
	return true;
}

size_t st_proc_memory(uint32_t tid, void *to, size_t size, uint64_t address)
{
	ssize_t copied = process_vm_readv((pid_t)tid, &(struct iovec){ to, size }, 1,
					  &(struct iovec){ (void *)address, size }, 1, 0);
	return copied > 0 ? (size_t)copied : 0;
}

bool st_proc_string(uint32_t tid, struct st_buf *out, size_t limit, uint64_t address)
{
	// Most strings are short, and the next page may not be there.
	for (size_t step = 256; limit; step = SMALLEST_PAGE) {
		size_t size = ST_MIN(ST_MIN(step, limit), SMALLEST_PAGE - address % SMALLEST_PAGE);
		char *end = st_buf_reserve(out, size);
		if (!end || st_proc_memory(tid, end, size, address) != size)
			return false;
		size_t length = strnlen(end, size);
		out->size += length;
		if (length < size)
			break;
		address += size;
		limit -= size;
	}
	return true;
}

static void release_children(void *children)
{
	st_buf_free(children);
}

void st_proc_family(uint32_t root, bool descendants, struct st_buf *pids)
{
	struct st_map children = { 0 }; // lists of pids, by parent
	struct st_buf all = { 0 }, scratch = { 0 };
	struct st_proc_status status;
	if (descendants)
		st_proc_list("/proc", &all);
	ST_EACH_ID(pid, &all) {
		struct st_buf *siblings =
			st_proc_status(*pid, &status, &scratch) && !status.kernel_thread
				? st_map_obtain(&children, ST_BYTES(status.ppid), sizeof *siblings)
				: NULL;
		if (siblings)
			st_buf_add(siblings, pid, sizeof *pid);
	}
	st_buf_set(pids, ST_BYTES(root));
	for (size_t at = 0; at < pids->size; at += sizeof root) {
		struct st_buf *next =
			st_map_find(&children, (struct st_str){ pids->data + at, sizeof root });
		if (next) {
			st_buf_str(pids, st_buf_view(next));
			next->size = 0; // pids reused while we listed could make a loop
		}
	}
	if (root == 0 && pids->size)
		memmove(pids->data, pids->data + sizeof root, pids->size -= sizeof root);
	st_map_free(&children, release_children);
	st_buf_free(&all);
	st_buf_free(&scratch);
}
