// What the loader tells the eBPF programs, and what they tell it apart from records.
#pragma once

#include "source/linux/plan.h"

#define ST_MAX_RINGS 16
#define ST_MAX_PID_RULES 16
#define ST_MAX_NAME_RULES 128

enum st_scope {
	ST_SCOPE_LAUNCHED, // only tasks that the loader or a fork has marked
	ST_SCOPE_ATTACHED,
	ST_SCOPE_EVERYTHING,
};

struct st_pid_rule {
	uint32_t lowest, highest;
	bool excludes;
};

// Matches a program's name if its bytes equal `value` wherever `mask` has bits.
struct st_name_rule {
	uint64_t value[2], mask[2];
	bool excludes;
};

// A first, coarse pass of the user's filter. It lets through all that the real one might.
struct st_prefilter {
	uint32_t pid_count, name_count;
	bool pid_required, name_required; // there is a rule that includes
	struct st_pid_rule pids[ST_MAX_PID_RULES];
	struct st_name_rule names[ST_MAX_NAME_RULES];
};

// Frozen before loading, so that the verifier drops the code that a trace does not need.
struct st_bpf_config {
	uint32_t scope; // enum st_scope
	bool follow_children, want_images, want_tcp, want_stacks;
	struct st_listening listening;
	bool completion_by_pointer; // how io_uring's tracepoint passes a result
	uint32_t target;	    // for ST_SCOPE_ATTACHED
	uint32_t pid_namespace;	    // the inode number of ours
	uint32_t ring_count, ring_size;
	uint32_t word_type; // the id of a kernel structure that starts with a 64-bit number
	uint32_t self;	    // systrail, which is never traced
	struct st_prefilter prefilter;
	struct st_call_plan plans[ST_CALL_COUNT];
};

struct st_bpf_counters {
	uint64_t lost;
	struct {
		_Alignas(64) uint64_t written; // since the reader was last woken
	} rings[ST_MAX_RINGS];
};

enum st_task_mode {
	ST_MODE_UNDECIDED,
	ST_MODE_IGNORED,
	ST_MODE_ARMED, // our child, to be traced once it has become the command
	ST_MODE_MUTED, // its life is recorded, but the prefilter rules out its calls
	ST_MODE_TRACED,
};

enum st_task_phase {
	ST_PHASE_OUTSIDE,
	ST_PHASE_SKIPPING,
	ST_PHASE_WATCHING,
	ST_PHASE_COLLECTING,
};

// Kept by the kernel with each task that we have looked at, and freed with it.
struct st_task_state {
	uint8_t mode;  // enum st_task_mode
	uint8_t phase; // enum st_task_phase
	bool introduced;
	bool name_passes; // the prefilter
	uint32_t pid;
	// The call in progress. Its `head` holds the thread's id and the time that new records
	// take.
	struct st_call_record call;
	uint64_t fingerprints[ST_SLOT_COUNT]; // of what the decoder has in each slot
	uint8_t hearing[ST_SLOT_COUNT];	      // enum st_hearing
	uint64_t socket;		      // the inode of the latest that was named
};
