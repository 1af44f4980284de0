// The one table of system calls: what to collect for each, and what event it becomes.
#pragma once

#include "source/linux/decode/fields.h"
#include "source/linux/plan.h"

// What a call does. With the kind of object that it does it to, this picks the event.
enum st_operation {
	ST_DOES_OPEN,
	ST_DOES_CREATE,
	ST_DOES_READ,
	ST_DOES_WRITE,
	ST_DOES_TRANSFER, // reads its first operand and writes its second
	ST_DOES_READ_OR_WRITE,
	ST_DOES_CLOSE,
	ST_DOES_FLUSH,
	ST_DOES_QUERY,
	ST_DOES_SET,
	ST_DOES_DELETE,
	ST_DOES_RENAME,
	ST_DOES_LIST,
	ST_DOES_CONTROL,
	ST_DOES_MAP,
	ST_DOES_UNMAP,
	ST_DOES_LOCK,
	ST_DOES_BIND,
	ST_DOES_LISTEN,
	ST_DOES_CONNECT,
	ST_DOES_ACCEPT,
	ST_DOES_SHUTDOWN,
	ST_DOES_EXEC,
	ST_DOES_HIDDEN_IO, // what follows cannot be seen, which the user is told
	ST_OPERATIONS,
};

// Where a field's value comes from. Below these, it is the index of an argument.
enum st_origin {
	ST_FROM_SECOND_ITEM = ST_CALL_ARGS,
	ST_FROM_SECOND_PATH,
	ST_FROM_OPEN_HOW, // openat2's struct, in the second item
	ST_FROM_PAGES,	  // the last argument, which counts 4096 bytes
};

struct st_call_row {
	struct st_str name;
	uint8_t operation; // enum st_operation
	struct st_call_plan plan;
	struct {
		uint8_t field, origin; // enum st_linux_field, enum st_origin
	} shows[5];
	uint8_t routine_error; // an errno that programs provoke on purpose with this call
	bool may_append; // by a flag in its last argument, and then its position means nothing
	uint16_t number; // for io_uring, and calls too new for libseccomp; the same everywhere
};

extern const struct st_call_row st_call_rows[];
extern const size_t st_call_row_count;

// The table arranged by call, for one set of handlers.
struct st_calls {
	struct st_listening listening;
	struct st_call_plan plans[ST_CALL_COUNT];
	const struct st_call_row *rows[ST_CALL_COUNT];
	char names[ST_CALL_COUNT][32]; // covered or not; empty if unknown
};

void st_calls_init(struct st_calls *calls, uint32_t handlers);
// The name of any call, covered or not.
void st_call_name(struct st_buf *out, const struct st_calls *calls, uint32_t call);
bool st_call_is(const struct st_calls *calls, uint32_t call, const char *name);
// The event for an operation on a kind of object; NULL if there is none.
const struct st_schema *st_call_schema(enum st_operation operation, enum st_object_kind kind);
// libseccomp's name for the architecture of this machine's 32-bit programs.
uint32_t st_32_bit_architecture(void);
