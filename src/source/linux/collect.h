// The steps of collecting a call that are the same for both back ends. The eBPF programs include
// this too, so it has no loop that the compiler cannot unroll.
#pragma once

#include "source/linux/plan.h"

#define ST_COLLECTING static inline __attribute__((always_inline))

#define ST_MAX_MESSAGES 1024

// The includer defines these. The first reads the memory of the thread that made `call`, and
// leaves `to` alone or zeroed if it cannot. The second is the address of an argument.
ST_COLLECTING bool st_read_caller(const struct st_call_record *call, void *to, uint64_t size,
				  uint64_t address);
ST_COLLECTING uint64_t *st_argument(struct st_call_record *call, uint32_t index);

ST_COLLECTING uint64_t st_word_size(const struct st_call_record *call)
{
	return st_call_is_32_bit(call->call) ? 4 : 8;
}

// A number of 4 or 8 bytes from the caller's memory, or `otherwise`.
ST_COLLECTING uint64_t st_read_number(const struct st_call_record *call, uint64_t address,
				      uint64_t size, uint64_t otherwise)
{
	uint64_t number = 0;
	return st_read_caller(call, &number, size == 8 ? 8 : 4, address) ? number : otherwise;
}

// A 32-bit program's error is not always sign-extended.
ST_COLLECTING int64_t st_call_result(const struct st_call_record *call, int64_t returned)
{
	int32_t narrow = (int32_t)returned;
	return st_word_size(call) == 4 && narrow < 0 && narrow >= -ST_MAX_ERRNO ? narrow : returned;
}

// Gives a 32-bit program's call the number and the arguments that its plan expects.
ST_COLLECTING void st_normalise_32_bit_call(struct st_call_record *call,
					    const struct st_call_plan *plans)
{
	uint64_t *args = call->args, in_memory_at = args[0];
	if (st_plan_of(plans, call->call)->action == ST_COLLECT_SOCKETCALL) {
		call->call =
			(uint16_t)(ST_CALLS_SOCKETCALL + (args[0] < ST_SOCKETCALLS ? args[0] : 0));
		in_memory_at = args[1];
	}
	const struct st_call_plan *plan = st_plan_of(plans, call->call);
	if (plan->in_memory) {
		uint32_t words[ST_CALL_ARGS] = { 0 };
		st_read_caller(call, words, ST_AT_MOST(plan->in_memory, ST_CALL_ARGS) * 4,
			       in_memory_at);
		for (int i = 0; i < ST_CALL_ARGS; i++)
			args[i] = words[i];
	}
	st_call_widen(plan, args);
}

// Where in a file a call reads or writes. `end` is ST_UNKNOWN unless the file appends.
ST_COLLECTING uint64_t st_position_of(struct st_call_record *call,
				      const struct st_operand_plan *plan, uint64_t cursor,
				      uint64_t end)
{
	uint64_t given = *st_argument(call, plan->position_arg);
	if (plan->writes && end != ST_UNKNOWN)
		return end;
	if (plan->position == ST_POSITION_VALUE && given != ST_UNKNOWN)
		return given;
	if (plan->position >= ST_POSITION_POINTER && given)
		return st_read_number(call, given, plan->position == ST_POSITION_POINTER ? 8 : 4,
				      ST_UNKNOWN);
	return cursor;
}

// The size of an item that is no string. `*address` is set to where it is.
ST_COLLECTING uint64_t st_locate_item(struct st_call_record *call, const struct st_item_plan *item,
				      uint64_t *address)
{
	uint64_t size = *st_argument(call, item->size);
	*address = *st_argument(call, item->arg);
	if (!*address || (item->kind >= ST_ITEM_RESULT && call->result < 0))
		return 0;
	if (item->kind == ST_ITEM_STRUCT)
		return item->size;
	if (item->kind == ST_ITEM_RESULT)
		return (uint64_t)call->result;
	if (item->kind == ST_ITEM_MESSAGE || item->kind == ST_ITEM_MESSAGE_OUT) {
		size = st_read_number(call, *address + st_word_size(call), 4, 0);
		*address = st_read_number(call, *address, st_word_size(call), 0);
	} else if (item->kind == ST_ITEM_ADDRESS_OUT) {
		size = st_read_number(call, size, 4, 0);
	}
	return *address ? ST_AT_MOST((uint32_t)size, ST_SOCKADDR_MAX) : 0;
}

// struct mmsghdr is seven words of struct msghdr, and a word that starts with the length moved.
// These make the call stand for the first message, and then drop that message.
ST_COLLECTING void st_take_message(struct st_call_record *call, const struct st_call_plan *plan)
{
	uint64_t message = *st_argument(call, plan->items[1].arg);
	call->result = (int64_t)st_read_number(call, message + 7 * st_word_size(call), 4, 0);
}

ST_COLLECTING void st_pass_message(struct st_call_record *call, const struct st_call_plan *plan)
{
	*st_argument(call, plan->items[1].arg) += 8 * st_word_size(call);
}

// The descriptor that a call with ST_THEN_NEW_FD or ST_THEN_NEW_PAIR made.
ST_COLLECTING uint32_t st_new_descriptor(struct st_call_record *call,
					 const struct st_call_plan *plan)
{
	if (plan->sequel == ST_THEN_NEW_FD)
		return (uint32_t)call->result;
	return (uint32_t)st_read_number(call, *st_argument(call, plan->sequel_arg), 4, ST_UNKNOWN);
}

// A file that opens has its own name, so its directory matters only if it does not.
ST_COLLECTING bool st_opens_by_path(const struct st_call_plan *plan)
{
	return plan->sequel == ST_THEN_NEW_FD && plan->on[0].kind > ST_ON_FD;
}

ST_COLLECTING bool st_operand_is_cwd(const struct st_operand_plan *plan, uint32_t fd)
{
	return plan->kind == ST_ON_CWD || (plan->kind == ST_ON_DIRECTORY && (int)fd == ST_AT_FDCWD);
}

// Whether a handler wants the call, given the kinds of its operands.
ST_COLLECTING bool st_call_is_wanted(const struct st_call_plan *plan, int first, int second)
{
	uint32_t kinds = plan->kinds |
			 (uint32_t)(plan->kinds >> ST_OBJECT_FILE & 1) * (~0U << ST_NOTHING_THERE);
	return plan->on[0].kind != ST_ON_FD || kinds >> first & 1 ||
	       (plan->on[1].kind == ST_ON_FD && kinds >> second & 1);
}
