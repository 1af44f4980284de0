// Reads /proc. An id may be any thread's.
#pragma once

#include "base/buf.h"
#include "source/linux/wire.h"

struct st_proc_path {
	char text[64];
};

// "/proc/ID/", and then the formatted rest.
struct st_proc_path st_proc_path(uint32_t id, const char *format, ...) ST_PRINTF(2, 3);
// Whether /proc numbers processes as our pid namespace does.
bool st_proc_is_ours(void);

// These replace the contents of `out`, and leave it empty and errno set if they fail.
bool st_proc_read(struct st_proc_path path, struct st_buf *out);
bool st_proc_link(struct st_proc_path path, struct st_buf *out);
// The numbered entries of a folder, as uint32_t.
bool st_proc_list(const char *folder, struct st_buf *out);
// NOLINTBEGIN(bugprone-macro-parentheses): `id` is declared
#define ST_EACH_ID(id, list)                                  \
	for (const uint32_t *id = (const void *)(list)->data; \
	     (const char *)id != st_str_from(st_buf_view(list), (list)->size).data; id++)
// NOLINTEND(bugprone-macro-parentheses)

// The number after "LABEL:" at the start of a line, or `otherwise`.
uint64_t st_proc_number(struct st_buf *text, const char *label, int base, uint64_t otherwise);

struct st_proc_status {
	uint32_t pid, ppid, uid, effective_uid, effective_gid, tracer;
	uint64_t pending, ignored,
		caught; // sets of signals; the first without those that are blocked
	bool kernel_thread, ended, stopped;
	bool nested; // in a pid namespace below ours
};

bool st_proc_status(uint32_t tid, struct st_proc_status *status, struct st_buf *scratch);
void st_proc_comm(uint32_t tid, char comm[ST_COMM_SIZE], struct st_buf *scratch);
// The call that a sleeping thread is in. False if it is in none, or is running.
bool st_proc_current_call(uint32_t tid, struct st_call_record *call, struct st_buf *scratch);

// Reads as much as it can of a thread's memory, and returns how much that was.
size_t st_proc_memory(uint32_t tid, void *to, size_t size, uint64_t address);
// Appends a string from a thread's memory, without its NUL, and up to `limit` bytes.
bool st_proc_string(uint32_t tid, struct st_buf *out, size_t limit, uint64_t address);

// `root` and, with `descendants`, all below it; every process for 0. Parents come first.
void st_proc_family(uint32_t root, bool descendants, struct st_buf *pids);
