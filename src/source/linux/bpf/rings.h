// Reads the kernel's ring buffers as one stream in time order. libbpf's reader cannot look at a
// record without taking it, which a merge needs.
#pragma once

#include "source/linux/backend.h"
#include "source/linux/bpf/config.h"

struct st_ring {
	_Atomic uint64_t *consumed;
	const _Atomic uint64_t *produced;
	const char *data; // mapped twice in a row, so no record wraps
	uint64_t position, limit;
};

// Starts zeroed.
struct st_rings {
	struct st_ring each[ST_MAX_RINGS];
	size_t count, size;
};

bool st_rings_add(struct st_rings *rings, int map_fd, size_t size, struct st_error *error);
// Moves the records that were stamped up to `until`. That must be a time already past: then all
// that led to a record is in its ring, and comes before it.
enum st_drained st_rings_drain(struct st_rings *rings, uint64_t until, struct st_backlog *backlog);
void st_rings_free(struct st_rings *rings);
