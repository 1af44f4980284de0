// A first-in, first-out queue of records between two threads, so that draining the kernel never
// waits for output. It uses memory first, and then a temporary file that has no name.
#pragma once

#include "base/error.h"
#include "base/units.h"

// The most that one commit or one read moves.
#define ST_BACKLOG_BATCH (256 * ST_KIB)

// A limit of 0 means that there is never a file.
struct st_backlog *st_backlog_new(size_t memory_limit, uint64_t file_limit);
void st_backlog_free(struct st_backlog *backlog);

// For the writer: room for ST_BACKLOG_BATCH bytes, or NULL while the backlog is full.
char *st_backlog_reserve(struct st_backlog *backlog);
void st_backlog_commit(struct st_backlog *backlog, size_t size);
void st_backlog_close(struct st_backlog *backlog);

enum st_backlog_state {
	ST_BACKLOG_READY,
	ST_BACKLOG_EMPTY,
	ST_BACKLOG_CLOSED,
	ST_BACKLOG_BROKEN, // the file could not be read back; see errno
};

// For the reader: the oldest bytes, which may end in the middle of a record.
enum st_backlog_state st_backlog_peek(struct st_backlog *backlog, struct st_str *bytes);
void st_backlog_consume(struct st_backlog *backlog, size_t size);
// Returns once there may be more to read.
void st_backlog_wait(struct st_backlog *backlog);

// The errno with which the file last refused to grow, or 0.
int st_backlog_file_error(const struct st_backlog *backlog);
