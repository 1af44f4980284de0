// Makes records outside the kernel.
#pragma once

#include "base/buf.h"
#include "source/linux/wire.h"

// Appends a record, whose `size` is that of its fixed part, with `tail` after it.
void st_record_add(struct st_buf *out, const struct st_record *record, struct st_str tail);
// Appends bytes of any length as records of that type, with the thread and the time of `head`.
void st_record_add_pieces(struct st_buf *out, enum st_record_type type, struct st_record head,
			  struct st_str bytes, bool cut);

static inline struct st_record st_record_head(enum st_record_type type, size_t size, uint32_t tid,
					      uint64_t time)
{
	return (struct st_record){ (uint16_t)size, (uint8_t)type, 0, tid, time };
}
