// A thread's registers and stack, as the unwinder and DWARF expressions see them.
#pragma once

#include "base/str.h"

// DWARF's numbers for the general registers are below this on every supported machine.
#define ST_REGISTER_COUNT 32

struct st_machine {
	uint64_t pc;
	uint64_t registers[ST_REGISTER_COUNT];
	size_t word; // bytes in an address
	uint64_t stack_start;
	struct st_str stack;
	bool ran_out; // something was wanted from outside the copy of the stack
};

ST_INLINE uint64_t st_machine_wrap(const struct st_machine *machine, uint64_t value)
{
	return machine->word == 4 ? (uint32_t)value : value;
}

// Reads a word, or leaves `*value` alone.
ST_INLINE bool st_machine_read(struct st_machine *machine, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - machine->stack_start;
	if (offset >= machine->stack.size || machine->stack.size - offset < machine->word) {
		machine->ran_out = true;
		return false;
	}
	if (machine->word == 8) {
		memcpy(value, machine->stack.data + offset, 8);
	} else {
		uint32_t narrow;
		memcpy(&narrow, machine->stack.data + offset, 4);
		*value = narrow;
	}
	return true;
}
