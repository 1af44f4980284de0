// What a back end collects for each system call. The plans come from the one table of calls, so
// neither back end knows any call by name. The eBPF programs include this too.
#pragma once

#include "proto/sniff.h"
#include "source/linux/wire.h"

// A call is identified by its number plus one of these.
enum st_call_base {
	ST_CALLS_PER_ABI = 640,
	ST_CALLS_NATIVE = 0,
	ST_CALLS_32_BIT = ST_CALLS_PER_ABI,
	ST_CALLS_SOCKETCALL = 2 * ST_CALLS_PER_ABI, // by socketcall's first argument
	ST_SOCKETCALLS = 21,
	ST_CALLS_URING = ST_CALLS_SOCKETCALL + ST_SOCKETCALLS, // by io_uring's opcode
	ST_URING_OPERATIONS = 64,
	ST_CALL_COUNT = ST_CALLS_URING + ST_URING_OPERATIONS,
};

// An io_uring request's arguments are these members of its submission entry.
enum st_sqe_argument {
	SQE_FD,
	SQE_ADDR,
	SQE_LEN,
	SQE_OFF,
	SQE_FLAGS,
	SQE_EXTRA, // splice_fd_in, addr_len or, for a path, addr3; in a completion, the request's
		   // id
};

enum st_action {
	ST_WATCH, // no handler covers it: record it only if it is refused
	ST_IGNORE,
	ST_COLLECT,
	ST_COLLECT_IF_FILE_BACKED, // mmap
	ST_COLLECT_IF_LOCKING,	   // fcntl
	ST_COLLECT_IF_FAILED,	   // exec, whose success has its own record
	ST_COLLECT_SOCKETCALL,
};

enum st_operand_kind {
	ST_ON_NOTHING,
	ST_ON_FD,
	ST_ON_DIRECTORY, // a descriptor or AT_FDCWD; the item with the same index is a path from it
	ST_ON_CWD,	 // the same, for a call that takes no descriptor
};

// The back end leaves the file position, or ST_UNKNOWN, in the argument `position_arg`.
enum st_position {
	ST_POSITION_NONE,
	ST_POSITION_CURSOR,
	ST_POSITION_VALUE,	// the argument; -1 means the cursor
	ST_POSITION_POINTER,	// the argument points at it; NULL means the cursor
	ST_POSITION_POINTER_32, // the same, with 32 bits
};

struct st_operand_plan {
	uint8_t kind, arg;
	uint8_t position, position_arg;
	bool writes; // so O_APPEND decides the position
};

// Memory of the program that the record carries. It is read when the call returns: by then the
// kernel has faulted it in.
enum st_item_kind {
	ST_ITEM_NONE,
	ST_ITEM_STRING,
	ST_ITEM_STRUCT,	 // `size` bytes
	ST_ITEM_ADDRESS, // the argument `size` has its size
	ST_ITEM_MESSAGE, // the address in a struct msghdr
	// These are what the call wrote, so there is none if it failed.
	ST_ITEM_RESULT,	     // as many bytes as the call returns
	ST_ITEM_ADDRESS_OUT, // the argument `size` points at its size
	ST_ITEM_MESSAGE_OUT,
};

struct st_item_plan {
	uint8_t kind, arg, size;
};

enum st_sequel {
	ST_THEN_NOTHING,
	ST_THEN_CLOSED,	  // the descriptor is gone, so all about it is collected on entry
	ST_THEN_NEW_FD,	  // the result is a descriptor
	ST_THEN_NEW_PAIR, // the argument `sequel_arg` points at two
	ST_THEN_REBOUND,  // the call may have given its socket an address
	ST_THEN_MESSAGES, // the same, and each struct mmsghdr that it filled gets a record
	ST_THEN_ARGV,	  // `sequel_arg` is a command line
};

// Where the bytes that a call reads or writes are. Its second argument leads to them.
enum st_data_kind {
	ST_DATA_NONE,
	ST_DATA_BUFFER,
	ST_DATA_VECTOR,
	ST_DATA_MESSAGE,
};

// What those bytes are wanted for; see listen.h.
struct st_listening {
	bool rpc, dns, settings;
};

// These follow enum st_sniff.
enum {
	ST_CARRIES_DNS = ST_SNIFF_HTTP2 + 1,
	ST_CARRIES_NOTHING,
};

// What we have learnt of one socket, whichever thread uses it. It starts zeroed.
struct st_interest {
	uint32_t this_turn; // bytes since the direction changed
	uint8_t carries, looks, direction;
};

struct st_call_plan {
	uint8_t action;
	uint8_t kinds; // bit N: collect it on an object of st_object_kind N
	struct st_operand_plan on[2];
	struct st_item_plan items[2]; // the first can only be a string
	uint8_t sequel, sequel_arg;
	struct {
		uint8_t kind;
		bool written;
	} data;
	// How a 32-bit program passes the arguments.
	uint8_t in_memory; // this many of them, at the address in the last register that it uses
	uint8_t wide;	   // bit N: argument N takes two registers
	uint8_t padded;	   // bit N: an unused register comes before argument N
};

enum {
	ST_AT_FDCWD = -100,
	ST_MAP_ANONYMOUS = 0x20,
	ST_SOCKADDR_MAX = 128,
};

// F_GETLK, F_SETLK and F_SETLKW, their 64 and OFD forms, and F_SETLEASE.
#define ST_LOCK_COMMANDS (UINT64_C(7) << 5 | UINT64_C(7) << 12 | UINT64_C(7) << 36)
#define ST_SET_LEASE 1024

// The eBPF programs have a form of this that the verifier can follow.
#ifndef ST_AT_MOST
#define ST_AT_MOST(value, limit) ((uint64_t)(value) < (limit) ? (uint64_t)(value) : (limit))
#endif

static inline const struct st_call_plan *st_plan_of(const struct st_call_plan *plans, uint32_t call)
{
	return &plans[ST_AT_MOST(call, ST_CALL_COUNT - 1)];
}

static inline bool st_call_is_collected(const struct st_call_plan *plan, const uint64_t *args)
{
	uint32_t command = (uint32_t)args[1];
	if (plan->action == ST_COLLECT_IF_FILE_BACKED)
		return !(args[3] & ST_MAP_ANONYMOUS);
	if (plan->action == ST_COLLECT_IF_LOCKING)
		return command < 64 ? ST_LOCK_COMMANDS >> command & 1 : command == ST_SET_LEASE;
	return plan->action >= ST_COLLECT;
}

static inline bool st_call_is_32_bit(uint32_t call)
{
	return call >= ST_CALLS_32_BIT && call < ST_CALLS_URING;
}

// Turns a 32-bit program's registers into the arguments that a 64-bit one would pass.
static inline void st_call_widen(const struct st_call_plan *plan, uint64_t *args)
{
	for (int i = 0; i < ST_CALL_ARGS - 1; i++) {
		if (plan->padded >> i & 1)
			for (int j = i; j < ST_CALL_ARGS - 1; j++)
				args[j] = args[j + 1];
		if (plan->wide >> i & 1) {
			args[i] |= args[i + 1] << 32;
			for (int j = i + 1; j < ST_CALL_ARGS - 1; j++)
				args[j] = args[j + 1];
		}
	}
}

// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGPIPE and SIGSYS come of what a thread does,
// so its stack explains them.
static inline bool st_signal_is_own_doing(int signal)
{
	return signal < 32 && (0x1fU << 4 | 1U << 11 | 1U << 13 | 1U << 31) >> (signal & 31) & 1;
}

// Where a second descriptor goes, given where the first went.
static inline uint32_t st_slot_for(uint32_t fd, uint32_t taken)
{
	return fd % ST_FD_SLOTS == taken ? ST_SLOT_SPARE : fd % ST_FD_SLOTS;
}
