// The records that a back end hands to the decoder. The eBPF programs include this too.
//
// A call never carries the name of its file. Each thread has a few slots; a name record fills
// one, and later calls of that thread refer to it until the back end fills it again.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ST_PATH_MAX 4096
#define ST_ITEM_MAX ST_PATH_MAX
#define ST_PIECE 8192
#define ST_RECORD_MAX (ST_PIECE + 256)
#define ST_COMM_SIZE 16
#define ST_CALL_ARGS 6
#define ST_MAX_ERRNO 4095
#define ST_UNKNOWN UINT64_MAX

// The kernel's own codes for a call that a signal interrupted, and that may start again.
static inline bool st_is_restart_code(int64_t error)
{
	return error >= 512 && error <= 516;
}

enum st_slot {
	ST_FD_SLOTS = 32, // a descriptor goes in slot fd % ST_FD_SLOTS
	ST_SLOT_CWD = ST_FD_SLOTS,
	ST_SLOT_SPARE, // for a second descriptor that wants the first one's slot, and for images
	ST_SLOT_COUNT,
	ST_NO_SLOT = 0xff,
};

enum st_record_type {
	ST_RECORD_CALL,
	ST_RECORD_NAME,
	ST_RECORD_ARGS,
	ST_RECORD_FOUND,  // struct st_task_record: a thread that we did not see start
	ST_RECORD_FORKED, // struct st_task_record: a new thread or process
	ST_RECORD_EXECED, // struct st_task_record
	ST_RECORD_EXITED,
	ST_RECORD_IMAGE,
	ST_RECORD_SIGNAL,
	ST_RECORD_TCP,
	// These four belong to the thread's next record, if that has the same time.
	ST_RECORD_DATA, // a piece of what a call read or wrote
	ST_RECORD_REGISTERS,
	ST_RECORD_STACK,	// a piece of the stack, from the stack pointer upward
	ST_RECORD_KERNEL_STACK, // return addresses
	ST_RECORD_WRITING, // the thread has begun to write to the socket in the slot that is its
			   // `flags`
	ST_RECORD_LOST,
	ST_RECORD_NOTICE, // a bare st_record, followed by a line for the user
	ST_RECORD_TYPES,
};

// Each record starts on a multiple of 8 bytes; `size` leaves the padding out.
struct st_record {
	uint16_t size;
	uint8_t type;  // enum st_record_type
	uint8_t flags; // each type has its own
	uint32_t tid;  // like every id here, as systrail's pid namespace sees it
	uint64_t time; // CLOCK_BOOTTIME
};

#define ST_PADDED(size) (((size) + 7U) & ~7U)

enum st_object_kind {
	ST_OBJECT_FILE,	  // text is the path
	ST_OBJECT_PSEUDO, // a pipe, an eventfd or the like; `magic` tells which
	ST_OBJECT_UNIX,	  // text is the bound name, if there is one
	ST_OBJECT_TCP,
	ST_OBJECT_UDP,
	ST_OBJECT_SOCKET, // any other
	ST_NOTHING_THERE, // never in a record: a descriptor that is not open
};

enum st_name_flag {
	ST_NAME_DELETED = 1 << 0,
	ST_NAME_CUT = 1 << 1, // the start of the path did not fit
	ST_NAME_WRITABLE = 1 << 2,
};

struct st_endpoints {
	uint64_t local[2], remote[2];	  // as on the wire; IPv4 takes the first four bytes
	uint16_t local_port, remote_port; // big-endian
	uint16_t family;
	uint16_t unused;
};

// Followed by struct st_endpoints for TCP and UDP, else by text.
struct st_name_record {
	struct st_record head;
	uint64_t inode;
	uint32_t magic; // of the file system
	uint8_t slot;
	uint8_t kind; // enum st_object_kind
};

enum st_call_flag {
	ST_CALL_UNREADABLE_0 = 1 << 0, // the first item's memory could not be read
	ST_CALL_UNREADABLE_1 = 1 << 1,
	ST_CALL_CUT = 1 << 2,	      // a string was longer than ST_ITEM_MAX
	ST_CALL_DISCONNECTS = 1 << 3, // it closes the last descriptor of a live connection
	ST_CALL_UNCOVERED = 1 << 4,   // no handler wants it, but it was refused
	// An io_uring request that has yet to complete. `duration` is its id; the completion, which
	// has that id as its last argument, takes from it the items and operands that it lacks.
	ST_CALL_SUBMITTED = 1 << 5,
	ST_CALL_SILENT = 1 << 6,   // submitted, and will complete only if it fails
	ST_CALL_RELEASES = 1 << 7, // it closes a socket's last descriptor
};

// Followed by the first item's `item_size` bytes, and then the second's.
struct st_call_record {
	struct st_record head;
	uint64_t duration; // or ST_UNKNOWN
	int64_t result;
	uint16_t call; // see plan.h
	uint16_t item_size;
	uint8_t slots[2]; // of the operands
	uint8_t new_slot; // of the descriptor that the call made
	uint64_t args[ST_CALL_ARGS];
};

// A piece is a bare st_record and bytes. Those of ST_RECORD_ARGS are NUL-separated arguments,
// which the thread's next exec or introduction takes.
enum st_piece_flag {
	ST_PIECE_FIRST = 1 << 0,
	ST_PIECE_CUT = 1 << 1, // the rest could not be read
};

enum st_task_flag {
	ST_TASK_UNTRACED = 1 << 0,   // a child that we do not follow
	ST_TASK_SCRIPT = 1 << 1,     // the program is an interpreter for the named file
	ST_TASK_LAUNCHED = 1 << 2,   // the first exec of the command that we started
	ST_TASK_BACKGROUND = 1 << 3, // found only because the whole system is traced
};

// After an exec, followed by the name that the program was started under.
struct st_task_record {
	struct st_record head;
	uint64_t birth; // in ticks of 10 ms since boot: tells apart processes that had the same pid
	uint64_t duration; // of the exec, or ST_UNKNOWN
	uint32_t pid, ppid, uid;
	uint32_t caller; // the thread that forked, or this one's id before the exec
	char comm[ST_COMM_SIZE];
	// The first is among the caller's slots after a fork.
	uint8_t cwd_slot, program_slot;
};

#define ST_EXIT_LAST 1 // no thread of the process is left
struct st_exit_record {
	struct st_record head;
	uint32_t status; // as from wait()
	char comm[ST_COMM_SIZE];
};

// A program or loader that the kernel mapped during an exec.
#define ST_IMAGE_EARLIER 1 // it was loaded before the trace, so there is no event
struct st_image_record {
	struct st_record head;
	uint64_t base;
	uint8_t slot;
};

struct st_signal_record {
	struct st_record head;
	uint32_t pid, signal;
	uint32_t sender; // 0 for the kernel, or a process outside our namespace
	char comm[ST_COMM_SIZE];
};

// What happened to a connection outside any call. It is the record's `flags`.
enum st_tcp_change {
	ST_TCP_SETTLED,	      // an attempt to connect has ended; `value` is an errno or 0
	ST_TCP_ABORTED,	      // `value` is an errno
	ST_TCP_RETRANSMITTED, // `value` is a size
};

struct st_tcp_record {
	struct st_record head;
	uint64_t inode;
	uint32_t pid, value;
	struct st_endpoints endpoints;
};

#define ST_MOST_STACK (64 * 1024)
#define ST_MOST_KERNEL_FRAMES 64
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define ST_STACK_POINTER 7
#else
#define ST_STACK_POINTER 31
#endif

enum st_registers_flag {
	ST_REGISTERS_32_BIT = 1 << 0,
	ST_REGISTERS_IN_CALL = 1 << 1,
};

struct st_registers_record {
	struct st_record head;
	uint64_t pc, vdso;
	uint64_t registers[32]; // by DWARF's numbers for the machine's 64-bit ABI
};

struct st_lost_record {
	struct st_record head;
	uint64_t count;
};

// When each thread began its latest call, by thread id modulo ST_ENTRIES. This is memory that a
// back end shares, not a record: it tells how long a call that has not returned has waited.
#define ST_ENTRIES 32768
struct st_entry {
	uint64_t time; // 0 if it was before the trace
	uint32_t tid, call;
};
