// Arranges the table of calls by number, for this machine's 64-bit and 32-bit programs.
#include "source/linux/calls.h"

#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>

#define DOES(operation) (1U << ST_DOES_##operation)
#define EVENT(name) (&st_linux_schemas[ST_E_##name])

static const struct {
	const struct st_schema *file, *tcp, *udp;
} schemas[ST_OPERATIONS] = {
	[ST_DOES_OPEN] = { EVENT(FILE_OPEN) },
	[ST_DOES_CREATE] = { EVENT(FILE_CREATE) },
	[ST_DOES_READ] = { EVENT(FILE_READ), EVENT(TCP_RECV), EVENT(UDP_RECV) },
	[ST_DOES_WRITE] = { EVENT(FILE_WRITE), EVENT(TCP_SEND), EVENT(UDP_SEND) },
	[ST_DOES_TRANSFER] = { EVENT(FILE_WRITE), EVENT(TCP_SEND), EVENT(UDP_SEND) },
	[ST_DOES_READ_OR_WRITE] = { EVENT(FILE_WRITE) },
	[ST_DOES_CLOSE] = { EVENT(FILE_CLOSE), EVENT(TCP_DISCONNECT) },
	[ST_DOES_FLUSH] = { EVENT(FILE_FLUSH) },
	[ST_DOES_QUERY] = { EVENT(FILE_QUERY) },
	[ST_DOES_SET] = { EVENT(FILE_SET) },
	[ST_DOES_DELETE] = { EVENT(FILE_DELETE) },
	[ST_DOES_RENAME] = { EVENT(FILE_RENAME) },
	[ST_DOES_LIST] = { EVENT(FILE_LIST) },
	[ST_DOES_CONTROL] = { EVENT(FILE_CONTROL) },
	[ST_DOES_MAP] = { EVENT(FILE_MAP) },
	[ST_DOES_UNMAP] = { EVENT(IMAGE_UNLOAD) },
	[ST_DOES_LOCK] = { EVENT(FILE_LOCK) },
	[ST_DOES_BIND] = { EVENT(FILE_CREATE), EVENT(TCP_BIND), EVENT(UDP_BIND) },
	[ST_DOES_LISTEN] = { EVENT(FILE_CONTROL), EVENT(TCP_LISTEN) },
	[ST_DOES_CONNECT] = { EVENT(FILE_CONNECT), EVENT(TCP_CONNECT), EVENT(UDP_BIND) },
	[ST_DOES_ACCEPT] = { EVENT(FILE_ACCEPT), EVENT(TCP_ACCEPT) },
	[ST_DOES_SHUTDOWN] = { EVENT(FILE_CONTROL), EVENT(TCP_DISCONNECT) },
	[ST_DOES_EXEC] = { EVENT(PROCESS_EXEC) },
	[ST_DOES_HIDDEN_IO] = { EVENT(FILE_CONTROL) },
};

// By socketcall's first argument, with the number of arguments that each takes.
static const struct {
	const char *name;
	uint8_t count;
} socketcalls[ST_SOCKETCALLS] = {
	{ "socketcall", 0 }, { "socket", 3 },	{ "bind", 3 },	      { "connect", 3 },
	{ "listen", 2 },     { "accept", 3 },	{ "getsockname", 3 }, { "getpeername", 3 },
	{ "socketpair", 4 }, { "send", 4 },	{ "recv", 4 },	      { "sendto", 6 },
	{ "recvfrom", 6 },   { "shutdown", 2 }, { "setsockopt", 5 },  { "getsockopt", 5 },
	{ "sendmsg", 3 },    { "recvmsg", 3 },	{ "accept4", 4 },     { "recvmmsg", 5 },
	{ "sendmmsg", 4 },
};

const struct st_schema *st_call_schema(enum st_operation operation, enum st_object_kind kind)
{
	return kind == ST_OBJECT_TCP   ? schemas[operation].tcp
	       : kind == ST_OBJECT_UDP ? schemas[operation].udp
				       : schemas[operation].file;
}

uint32_t st_32_bit_architecture(void)
{
	return seccomp_arch_native() == SCMP_ARCH_X86_64 ? SCMP_ARCH_X86 : SCMP_ARCH_ARM;
}

// The caller frees the name.
static char *numbered_name(uint32_t call)
{
	if (call >= ST_CALLS_SOCKETCALL)
		return call < ST_CALLS_URING ? strdup(socketcalls[call - ST_CALLS_SOCKETCALL].name)
					     : NULL;
	uint32_t architecture =
		st_call_is_32_bit(call) ? st_32_bit_architecture() : SCMP_ARCH_NATIVE;
	return seccomp_syscall_resolve_num_arch(architecture, (int)(call % ST_CALLS_PER_ABI));
}

void st_call_name(struct st_buf *out, const struct st_calls *calls, uint32_t call)
{
	if (call < ST_CALL_COUNT && calls->names[call][0])
		st_buf_str(out, st_str_of(calls->names[call]));
	else
		st_buf_printf(out, "syscall_%u", call % ST_CALLS_PER_ABI);
}

bool st_call_is(const struct st_calls *calls, uint32_t call, const char *name)
{
	return call < ST_CALL_COUNT && strcmp(calls->names[call], name) == 0;
}

static const struct st_call_row *find_row(struct st_str name, uint32_t number)
{
	for (const struct st_call_row *row = st_call_rows; row < st_call_rows + st_call_row_count;
	     row++)
		if (row->number ? row->number == number : st_str_equal(row->name, name))
			return row;
	return NULL;
}

static uint8_t wanted_kinds(enum st_operation operation, uint32_t handlers)
{
	enum {
		SOCKETS = 1 << ST_OBJECT_UNIX | 1 << ST_OBJECT_TCP | 1 << ST_OBJECT_UDP
	};
	// The rpc and registry handlers make their events from other handlers' calls.
	static const uint32_t conversing = DOES(READ) | DOES(WRITE) | DOES(TRANSFER) | DOES(CLOSE) |
					   DOES(CONNECT) | DOES(ACCEPT);
	static const uint32_t configuring = DOES(OPEN) | DOES(CREATE) | DOES(READ) | DOES(WRITE) |
					    DOES(TRANSFER) | DOES(QUERY) | DOES(DELETE) |
					    DOES(RENAME) | DOES(LIST);
	uint8_t kinds = 0;
	if (handlers & ST_HANDLER_RPC && conversing >> operation & 1)
		kinds |= SOCKETS;
	if (handlers & ST_HANDLER_REGISTRY && configuring >> operation & 1)
		kinds |= 1 << ST_OBJECT_FILE;
	if (handlers & ST_HANDLER_UDP && operation == ST_DOES_CLOSE)
		kinds |= 1 << ST_OBJECT_UDP;
	if (operation == ST_DOES_MAP && handlers & ST_HANDLER_IMAGE)
		kinds |= 1 << ST_OBJECT_FILE | 1 << ST_OBJECT_PSEUDO;
	for (enum st_object_kind kind = 0; kind <= ST_OBJECT_SOCKET; kind++) {
		const struct st_schema *schema = st_call_schema(operation, kind);
		if (schema && schema->handler & handlers)
			kinds |= (uint8_t)(1 << kind);
	}
	return kinds;
}

// 32-bit Arm starts each 64-bit argument in an even register, except where the call itself
// takes the two halves, as the vectored ones do.
static uint8_t arm_padding(const struct st_call_row *row)
{
	uint8_t padded = 0;
	if (st_str_starts(row->name, ST_STR("preadv")) ||
	    st_str_starts(row->name, ST_STR("pwritev")))
		return 0;
	for (unsigned arg = 0, next_register = 0; arg < ST_CALL_ARGS; arg++) {
		bool wide = row->plan.wide >> arg & 1, pad = wide && next_register % 2;
		padded |= (uint8_t)(pad << arg);
		next_register += 1U + wide + pad;
	}
	return padded;
}

static struct st_call_plan plan_for_row(const struct st_call_row *row, uint32_t call,
					uint32_t handlers)
{
	struct st_call_plan plan = row->plan;
	plan.kinds = wanted_kinds(row->operation, handlers);
	plan.data.written = row->operation == ST_DOES_WRITE;
	if (!(handlers & (ST_HANDLER_RPC | ST_HANDLER_UDP | ST_HANDLER_REGISTRY)))
		plan.data.kind = ST_DATA_NONE;
	plan.action = !plan.kinds ? ST_IGNORE : plan.action ? plan.action : ST_COLLECT;
	if (plan.on[0].kind != ST_ON_FD && !(plan.kinds & 1 << ST_OBJECT_FILE))
		plan.action = ST_IGNORE;
	if (!st_call_is_32_bit(call)) {
		if (plan.on[0].position == ST_POSITION_POINTER_32)
			plan.on[0].position = ST_POSITION_POINTER;
	} else if (st_32_bit_architecture() == SCMP_ARCH_ARM) {
		plan.padded = arm_padding(row);
	} else if (st_str_equal(row->name, ST_STR("mmap"))) {
		plan.in_memory = ST_CALL_ARGS;
	}
	return plan;
}

void st_calls_init(struct st_calls *calls, uint32_t handlers)
{
	calls->listening =
		(struct st_listening){ handlers & ST_HANDLER_RPC, handlers & ST_HANDLER_UDP,
				       handlers & ST_HANDLER_REGISTRY };
	for (uint32_t call = 0; call < ST_CALL_COUNT; call++) {
		char *allocated = numbered_name(call);
		struct st_str name = st_str_of(allocated);
		const struct st_call_row *row = calls->rows[call] =
			find_row(name, call < ST_CALLS_SOCKETCALL ? call % ST_CALLS_PER_ABI : call);
		snprintf(calls->names[call], sizeof calls->names[call], "%s",
			 row	     ? row->name.data
			 : allocated ? allocated
				     : "");
		struct st_call_plan *plan = &calls->plans[call];
		*plan = row ? plan_for_row(row, call, handlers) : (struct st_call_plan){ 0 };
		if (call >= ST_CALLS_SOCKETCALL && call < ST_CALLS_URING)
			plan->in_memory = socketcalls[call - ST_CALLS_SOCKETCALL].count;
		else if (st_str_equal(name, ST_STR("socketcall")))
			plan->action = ST_COLLECT_SOCKETCALL;
		// These return whatever the interrupted code had in that register.
		if (st_str_equal(st_str_after_last(name, '_'), ST_STR("sigreturn")))
			plan->action = ST_IGNORE;
		free(allocated);
	}
}
