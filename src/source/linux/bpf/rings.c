#include "source/linux/bpf/rings.h"

#include <linux/bpf.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_RECORD UINT64_MAX
#define UNFINISHED 0

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

bool st_rings_add(struct st_rings *rings, int map_fd, size_t size, struct st_error *error)
{
	size_t page = page_size();
	void *ours = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, map_fd, 0);
	char *theirs = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, map_fd, (off_t)page);
	if (ours == MAP_FAILED || theirs == MAP_FAILED) {
		st_fail_errno(error, "cannot map the kernel's buffer");
		munmap(ours, page);
		munmap(theirs, page + 2 * size);
		return false;
	}
	madvise(theirs, page + 2 * size, MADV_DONTFORK);
	rings->size = size;
	rings->each[rings->count++] = (struct st_ring){ ours, (void *)theirs, theirs + page, 0, 0 };
	return true;
}

void st_rings_free(struct st_rings *rings)
{
	for (struct st_ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		munmap((void *)ring->consumed, page_size());
		munmap((void *)ring->produced, page_size() + 2 * rings->size);
	}
	rings->count = 0;
}

static inline const struct st_record *first_record(const struct st_ring *ring, size_t size)
{
	return (const void *)(ring->data + (ring->position & (size - 1)) + BPF_RINGBUF_HDR_SZ);
}

// The time of the ring's first record. One that is still being written holds up the merge only
// if others wait behind it.
static inline uint64_t first_time(const struct st_ring *ring, size_t size)
{
	if (ring->position >= ring->limit)
		return NO_RECORD;
	const struct st_record *record = first_record(ring, size);
	uint32_t length =
		atomic_load_explicit((const _Atomic uint32_t *)record - 2, memory_order_acquire);
	if (!(length & BPF_RINGBUF_BUSY_BIT))
		return record->time;
	length &= ~(uint32_t)BPF_RINGBUF_BUSY_BIT;
	return ring->position + BPF_RINGBUF_HDR_SZ + ST_PADDED(length) < ring->limit ? UNFINISHED
										     : NO_RECORD;
}

static size_t merge_batch(struct st_rings *rings, uint64_t until, char *batch)
{
	uint64_t times[ST_MAX_RINGS] = { NO_RECORD };
	size_t used = 0;
	for (size_t i = 0; i < rings->count; i++)
		times[i] = first_time(&rings->each[i], rings->size);
	while (used + ST_PADDED(ST_RECORD_MAX) <= ST_BACKLOG_BATCH) {
		size_t earliest = 0;
		for (size_t i = 1; i < rings->count; i++)
			earliest = times[i] < times[earliest] ? i : earliest;
		if (times[earliest] > until || times[earliest] == UNFINISHED)
			break;
		struct st_ring *ring = &rings->each[earliest];
		const struct st_record *record = first_record(ring, rings->size);
		size_t size = ST_PADDED(record->size);
		memcpy(batch + used, record, size);
		used += size;
		ring->position += BPF_RINGBUF_HDR_SZ + size;
		times[earliest] = first_time(ring, rings->size);
	}
	return used;
}

enum st_drained st_rings_drain(struct st_rings *rings, uint64_t until, struct st_backlog *backlog)
{
	enum st_drained drained = ST_DRAINED_NOTHING;
	for (struct st_ring *ring = rings->each; ring < rings->each + rings->count; ring++) {
		ring->limit = atomic_load_explicit(ring->produced, memory_order_acquire);
		if (ring->limit > ring->position)
			drained = ST_DRAINED_SOME;
	}
	for (size_t size = drained; size;) {
		char *batch = st_backlog_reserve(backlog);
		if (!batch)
			return ST_DRAINED_BLOCKED;
		size = merge_batch(rings, until, batch);
		for (struct st_ring *ring = rings->each; ring < rings->each + rings->count; ring++)
			atomic_store_explicit(ring->consumed, ring->position, memory_order_release);
		st_backlog_commit(backlog, size);
	}
	return drained;
}
