// The process that does the ptracing. It is apart from systrail so that it can outlive it: a
// command under our seccomp filter cannot go on without a tracer.
#pragma once

#include "base/map.h"
#include "source/linux/calls.h"
#include "source/linux/proc/probe.h"
#include "source/linux/ptrace/company.h"

#include <sys/ptrace.h>

#define ST_TRACER_MESSAGE_MAX (64 * 1024)
// Sent by systrail, and by the kernel when systrail dies.
#define ST_TRACER_HALT SIGUSR1

// Calls that the tracer needs to see for its own sake.
enum st_special_call {
	ST_ORDINARY,
	ST_ASKS_SOCKET,	 // getsockopt, which is how a program learns the end of a connect
	ST_CHANGES_ROOT, // so all names change
	ST_MAKES_URING,
	ST_CLONES,
	ST_USES_AFFINITY, // asks for a thread's processors, sets them or passes them on
	ST_RESTARTS,
};

#define ST_IGNORED_SOCKETS 4096

// Memory that systrail and the tracer both have.
struct st_tracer_shared {
	struct st_entry entries[ST_ENTRIES];
	_Atomic uint64_t ignored[ST_IGNORED_SOCKETS]; // inodes, each at its own remainder
};

struct st_tracer_setup {
	const struct st_calls *calls;
	uint8_t specials[ST_CALL_COUNT]; // enum st_special_call
	uint32_t target;
	bool launched, follow_children, want_images, want_stacks;
	int channel; // takes an errno for the start, and then whole records
	struct st_tracer_shared *shared;
};

// Never returns.
_Noreturn void st_tracer_main(const struct st_tracer_setup *setup);

enum st_tracee_mode {
	ST_TRACEE_ARMED,    // our child, which has yet to become the command
	ST_TRACEE_UNTRACED, // a child that we do not follow, but that may have our filter
	ST_TRACEE_TRACED,
};

struct st_slot_state {
	uint64_t fingerprint, inode;
	uint8_t kind, hearing;
	bool seekable;
	bool settled;	   // a socket whose addresses can no longer change
	uint64_t bindings; // the tracer's count when this was filled
};

struct st_tracee {
	uint32_t tid, pid;
	uint8_t mode; // enum st_tracee_mode
	bool nested;  // in a pid namespace below ours
	bool in_call, collecting;
	bool resuming; // attaching interrupted its call
	struct st_call_record call;
	struct st_slot_state slots[ST_SLOT_COUNT];
	int closing;   // our copy of the connection that it is closing, or -1
	int unsettled; // the result of that connection's connect, if this close gives it up
	char comm[ST_COMM_SIZE];
	uint64_t vdso, first_stack; // 0 until a stack is wanted
	// Read before an exec wipes them.
	struct st_buf exec_name;
	size_t exec_argument_count;
};

struct st_tracer {
	const struct st_tracer_setup *setup;
	struct st_map tracees;
	struct st_map connecting; // by socket inode: the thread that began
	struct st_map interests;  // struct st_interest, by socket inode
	// Counted so that a slot's name can be told to be stale.
	uint64_t bindings, root_changes;
	bool halted, warned_of_uring, warned_of_secrecy;
	struct st_buf out; // records that have yet to be sent
	struct st_buf scratch, items;
	struct st_probe probe;
	struct st_company company;
};

void st_tracer_notice(struct st_tracer *tracer, const char *format, ...) ST_PRINTF(2, 3);

// Has a slot name what a link in /proc leads to. Returns its kind, or ST_NOTHING_THERE.
int st_tracee_name(struct st_tracer *tracer, struct st_tracee *tracee, struct st_proc_path path,
		   int fd, uint32_t slot);
void st_tracee_enter(struct st_tracer *tracer, struct st_tracee *tracee,
		     const struct __ptrace_syscall_info *info);
void st_tracee_leave(struct st_tracer *tracer, struct st_tracee *tracee, int64_t result);

// The enum st_hearing of what the probe has just described.
uint8_t st_tracer_hearing(const struct st_tracer *tracer);
void st_tracee_announce_write(struct st_tracer *tracer, struct st_tracee *tracee,
			      const struct st_call_plan *plan);
void st_tracee_send_data(struct st_tracer *tracer, struct st_tracee *tracee,
			 const struct st_call_plan *plan);
// For the thread's record with that time, if stacks are wanted.
void st_tracee_send_stack(struct st_tracer *tracer, struct st_tracee *tracee, uint64_t time,
			  bool in_call);

// Connections: ptrace sees only calls, so what happens between them is inferred at the next one.
void st_tracee_before_close(struct st_tracer *tracer, struct st_tracee *tracee);
void st_tracee_after_close(struct st_tracer *tracer, struct st_tracee *tracee);
// After any call on a TCP socket. `error` is what it said of the connection, or 0.
void st_tracee_check_connecting(struct st_tracer *tracer, struct st_tracee *tracee, int error);

struct st_tracee *st_tracer_find(const struct st_tracer *tracer, uint32_t tid);
struct st_tracee *st_tracer_add(struct st_tracer *tracer, uint32_t tid, uint32_t pid,
				enum st_tracee_mode mode);
void st_tracer_remove(struct st_tracer *tracer, struct st_tracee *tracee);
// For a new thread or process. `caller` is NULL if the child stopped before its parent did.
struct st_tracee *st_tracer_meet_child(struct st_tracer *tracer, uint32_t tid,
				       struct st_tracee *caller);
void st_tracee_before_exec(struct st_tracee *tracee, const struct st_call_plan *plan);
// `tid` is the thread's id now, and `former` what it was before. Returns the thread.
struct st_tracee *st_tracer_exec(struct st_tracer *tracer, uint32_t tid, uint32_t former);
void st_tracee_signal(struct st_tracer *tracer, struct st_tracee *tracee, int signal,
		      uint32_t sender);
void st_tracee_exit(struct st_tracer *tracer, struct st_tracee *tracee, int status);

// Stopping a thread makes a few calls fail with EINTR where nothing would have interrupted them.
// These have such a call start again: after our attaching, and after a signal that is ignored.
void st_tracee_undo_attach(const struct st_tracer *tracer, const struct st_tracee *tracee);
void st_tracee_undo_signal(struct st_tracer *tracer, uint32_t tid, int signal);
// Whether a call that ended with `result` is about to start again, unknown to the program.
bool st_tracee_restarts_unseen(struct st_tracer *tracer, const struct st_tracee *tracee,
			       int64_t result);

// Takes hold of the target and, when attaching, of all its threads and descendants. Returns an
// errno.
int st_tracer_seize(struct st_tracer *tracer);
