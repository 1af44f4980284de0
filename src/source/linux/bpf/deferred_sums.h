// The sums that the eBPF programs for interrupts and deferred work keep.
#pragma once

#include <stdint.h>

#define ST_MAX_HANDLERS 2048

enum st_work_kind {
	ST_WORK_IRQ,
	ST_WORK_VECTOR,
	ST_WORK_SOFTIRQ,
	ST_WORK_TASKLET,
	ST_WORK_TIMER,
	ST_WORK_HRTIMER,
	ST_WORK_ITEM,
	ST_WORK_KINDS,
};

enum st_vector {
	ST_VECTOR_LOCAL_TIMER,
	ST_VECTOR_IRQ_WORK,
	ST_VECTOR_CALL_FUNCTION,
};

struct st_handler_key {
	uint64_t function; // or 0
	uint32_t kind;	   // enum st_work_kind
	uint32_t number;   // of the interrupt, the vector or the soft interrupt
	char device[32];
};

// In nanoseconds.
struct st_handler_sum {
	uint64_t count, total, longest;
};
