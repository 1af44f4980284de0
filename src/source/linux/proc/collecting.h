// The shared steps of collecting a call, for code outside the kernel.
#pragma once

#include "source/linux/collect.h"
#include "source/linux/proc/proc.h"

ST_COLLECTING bool st_read_caller(const struct st_call_record *call, void *to, uint64_t size,
				  uint64_t address)
{
	return st_proc_memory(call->head.tid, to, size, address) == size;
}

ST_COLLECTING uint64_t *st_argument(struct st_call_record *call, uint32_t index)
{
	return &call->args[ST_MIN(index, ST_CALL_ARGS - 1)];
}
