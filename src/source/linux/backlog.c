#include "source/linux/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

// Offsets into a store that is used round and round. A batch is never split at the end.
struct queue {
	uint64_t capacity, read, write;
	uint64_t end; // while `write` has wrapped: where the reader must wrap; else 0
};

struct st_backlog {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	// All that is in memory is older than all that is in the file.
	struct queue memory, file;
	bool closed;
	char *bytes;

	// The writer's own.
	int fd, file_error;
	bool staging;	// the reserved batch is bound for the file
	size_t unsaved; // a staged batch that the file has yet to take
	char *staged;

	// The reader's own.
	struct queue *source;
	char *read_back;
};

static uint64_t readable(const struct queue *queue)
{
	return (queue->end ? queue->end : queue->write) - queue->read;
}

// Puts `write` where `size` bytes fit. An empty queue starts again, to keep to the same pages.
static bool make_room(struct queue *queue, uint64_t size)
{
	if (queue->end)
		return queue->write + size <= queue->read;
	if (queue->read == queue->write)
		queue->read = queue->write = 0;
	if (queue->write + size <= queue->capacity)
		return true;
	if (size > queue->read)
		return false;
	queue->end = queue->write;
	queue->write = 0;
	return true;
}

struct st_backlog *st_backlog_new(size_t memory_limit, uint64_t file_limit)
{
	struct st_backlog *backlog = malloc(sizeof *backlog);
	char *bytes = malloc(memory_limit + 2 * ST_BACKLOG_BATCH);
	if (!backlog || !bytes) {
		free(backlog);
		free(bytes);
		return NULL;
	}
	*backlog = (struct st_backlog){ .lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER,
					.memory.capacity = memory_limit,
					.file.capacity = file_limit,
					.fd = -1,
					.bytes = bytes,
					.staged = bytes + memory_limit,
					.read_back = bytes + memory_limit + ST_BACKLOG_BATCH };
	return backlog;
}

void st_backlog_free(struct st_backlog *backlog)
{
	if (!backlog)
		return;
	if (backlog->fd >= 0)
		close(backlog->fd);
	free(backlog->bytes);
	free(backlog);
}

// /var/tmp, because /tmp is often memory. We leave half of the free space to everyone else.
static bool open_file(struct st_backlog *backlog)
{
	const char *folder = getenv("TMPDIR");
	struct statvfs space;
	backlog->fd = open(folder && *folder ? folder : "/var/tmp",
			   O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	if (backlog->fd >= 0 && fstatvfs(backlog->fd, &space) == 0)
		backlog->file.capacity =
			ST_MIN(backlog->file.capacity, space.f_bavail * space.f_frsize / 2);
	return backlog->fd >= 0;
}

static void advance(struct st_backlog *backlog, struct queue *queue, size_t size)
{
	pthread_mutex_lock(&backlog->lock);
	queue->write += size;
	pthread_mutex_unlock(&backlog->lock);
	pthread_cond_signal(&backlog->changed);
}

static bool write_staged(struct st_backlog *backlog)
{
	errno = ENOSPC; // which is what a short write means
	return pwrite(backlog->fd, backlog->staged, backlog->unsaved, (off_t)backlog->file.write) ==
	       (ssize_t)backlog->unsaved;
}

// Moves the staged batch to wherever there is room by now, if there is any.
static void save_staged(struct st_backlog *backlog)
{
	if (backlog->fd < 0 && backlog->file.capacity && !open_file(backlog))
		backlog->file_error = errno;
	pthread_mutex_lock(&backlog->lock);
	bool to_memory = !readable(&backlog->file) && make_room(&backlog->memory, backlog->unsaved);
	bool to_file =
		!to_memory && backlog->fd >= 0 && make_room(&backlog->file, backlog->unsaved);
	pthread_mutex_unlock(&backlog->lock);
	if (to_memory) {
		memcpy(backlog->bytes + backlog->memory.write, backlog->staged, backlog->unsaved);
	} else if (!to_file || !write_staged(backlog)) {
		backlog->file_error = to_file ? errno : backlog->file_error;
		return;
	}
	advance(backlog, to_memory ? &backlog->memory : &backlog->file, backlog->unsaved);
	backlog->unsaved = 0;
}

char *st_backlog_reserve(struct st_backlog *backlog)
{
	if (backlog->unsaved)
		save_staged(backlog);
	if (backlog->unsaved)
		return NULL;
	pthread_mutex_lock(&backlog->lock);
	backlog->staging =
		readable(&backlog->file) || !make_room(&backlog->memory, ST_BACKLOG_BATCH);
	pthread_mutex_unlock(&backlog->lock);
	return backlog->staging ? backlog->staged : backlog->bytes + backlog->memory.write;
}

void st_backlog_commit(struct st_backlog *backlog, size_t size)
{
	if (size && backlog->staging) {
		backlog->unsaved = size;
		save_staged(backlog);
	} else if (size) {
		advance(backlog, &backlog->memory, size);
	}
}

void st_backlog_close(struct st_backlog *backlog)
{
	while (!st_backlog_reserve(backlog))
		usleep(1000);
	pthread_mutex_lock(&backlog->lock);
	backlog->closed = true;
	pthread_mutex_unlock(&backlog->lock);
	pthread_cond_signal(&backlog->changed);
}

enum st_backlog_state st_backlog_peek(struct st_backlog *backlog, struct st_str *bytes)
{
	pthread_mutex_lock(&backlog->lock);
	struct queue *source = readable(&backlog->memory) ? &backlog->memory : &backlog->file;
	uint64_t start = source->read;
	size_t size = ST_MIN(readable(source), ST_BACKLOG_BATCH);
	bool closed = backlog->closed;
	pthread_mutex_unlock(&backlog->lock);
	if (size == 0)
		return closed ? ST_BACKLOG_CLOSED : ST_BACKLOG_EMPTY;
	backlog->source = source;
	if (source == &backlog->memory) {
		*bytes = (struct st_str){ backlog->bytes + start, size };
		return ST_BACKLOG_READY;
	}
	*bytes = (struct st_str){ backlog->read_back, size };
	errno = EIO;
	return pread(backlog->fd, backlog->read_back, size, (off_t)start) == (ssize_t)size
		       ? ST_BACKLOG_READY
		       : ST_BACKLOG_BROKEN;
}

void st_backlog_consume(struct st_backlog *backlog, size_t size)
{
	struct queue *source = backlog->source;
	pthread_mutex_lock(&backlog->lock);
	source->read += size;
	if (source->read == source->end)
		source->read = source->end = 0;
	pthread_mutex_unlock(&backlog->lock);
}

void st_backlog_wait(struct st_backlog *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	while (!backlog->closed && !readable(&backlog->memory) && !readable(&backlog->file))
		pthread_cond_wait(&backlog->changed, &backlog->lock);
	pthread_mutex_unlock(&backlog->lock);
}

int st_backlog_file_error(const struct st_backlog *backlog)
{
	return backlog->file_error;
}
