// How to get from a frame to its caller's: call frame information, boiled down and cached.
#pragma once

#include "symbols/machine.h"
#include "symbols/module.h"

// x19 to x30 on arm64.
#define ST_MAX_SAVED 12
#define ST_RULE_SET_BITS 14

// Registers are given by DWARF number.
struct st_abi_facts {
	uint16_t machine; // as in an ELF header
	uint8_t word, register_count;
	uint8_t sp, fp;
	uint8_t link; // the return address: a real register on arm64, the pc on x86
};

enum st_rule_kind {
	ST_RULE_NONE, // there is no call frame information
	ST_RULE_OUTERMOST,
	ST_RULE_SIMPLE,
	ST_RULE_GENERAL,
	ST_RULE_ARM64_SIGNAL,
};

// One cache line. The CFA is the stack pointer as it was in the caller.
struct st_rule {
	const struct st_module *module;
	uint64_t offset;
	union {
		int64_t cfa_offset;   // of a simple rule
		Dwarf_Frame *general; // owned
	};
	uint8_t kind;
	bool is_signal; // the "caller" was interrupted, and made no call
	// The rest of a simple rule: each register is saved at its place from the CFA.
	uint8_t cfa_register, count;
	uint8_t registers[ST_MAX_SAVED];
	int16_t places[ST_MAX_SAVED];
};

// Each set holds the newer rule first.
struct st_rules {
	struct st_rule sets[1 << ST_RULE_SET_BITS][2];
};

// Makes the rule for `offset` and puts it first in `set`.
void st_rules_add(struct st_rule set[2], const struct st_abi_facts *abi, struct st_module *module,
		  uint64_t offset);
void st_rules_release(struct st_rules *rules);

// Valid until the next call. The module must be one for `abi`.
ST_INLINE const struct st_rule *st_rules_find(struct st_rules *rules,
					      const struct st_abi_facts *abi,
					      struct st_module *module, uint64_t offset)
{
	uint64_t hash = ((uintptr_t)module + offset) * UINT64_C(0x9e3779b97f4a7c15);
	struct st_rule *set = rules->sets[hash >> (64 - ST_RULE_SET_BITS)];
	if (set[0].module == module && set[0].offset == offset)
		return &set[0];
	if (set[1].module == module && set[1].offset == offset)
		return &set[1];
	st_rules_add(set, abi, module, offset);
	return &set[0];
}
