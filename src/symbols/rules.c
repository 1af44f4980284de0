#include "symbols/rules.h"

#include "base/units.h"
#include "symbols/expression.h"
#include "symbols/symtab.h"

#include <dwarf.h>
#include <malloc.h>

// libdw makes room for the highest register that a file names, however absurd.
#define MAX_GENERAL_RULE (4 * ST_KIB)

// libdw gives "CFA + n" as the CFA and then, unless n is 0, an addition.
static bool is_saved_near_cfa(struct st_expression place, int16_t *distance)
{
	if (place.ops[0].atom != DW_OP_call_frame_cfa || place.count > 2 ||
	    (place.count == 2 && place.ops[1].atom != DW_OP_plus_uconst))
		return false;
	int64_t wide = place.count == 2 ? (int64_t)place.ops[1].number : 0;
	*distance = (int16_t)wide;
	return *distance == wide;
}

static bool is_cfa(struct st_expression place)
{
	return place.count == 2 && place.ops[0].atom == DW_OP_call_frame_cfa &&
	       place.ops[1].atom == DW_OP_stack_value;
}

// libdw calls a register "undefined" when nothing is said of it, even some that calls preserve, so
// those are taken to be unchanged.
static bool simplify_register(struct st_rule *rule, const struct st_abi_facts *abi,
			      Dwarf_Frame *frame, uint8_t number)
{
	Dwarf_Op room[3];
	struct st_expression place;
	if (dwarf_frame_register(frame, number, room, &place.ops, &place.count) != 0)
		return false;
	if (place.count == 0)
		return true;
	if (number == abi->sp)
		return is_cfa(place);
	if (rule->count == ST_MAX_SAVED || !is_saved_near_cfa(place, &rule->places[rule->count]))
		return false;
	rule->registers[rule->count++] = number;
	return true;
}

static bool simplify(struct st_rule *rule, const struct st_abi_facts *abi, Dwarf_Frame *frame)
{
	struct st_expression cfa;
	if (dwarf_frame_cfa(frame, &cfa.ops, &cfa.count) != 0 || cfa.count != 1 ||
	    cfa.ops->atom != DW_OP_bregx || cfa.ops->number >= abi->register_count)
		return false;
	rule->cfa_register = (uint8_t)cfa.ops->number;
	rule->cfa_offset = (int64_t)cfa.ops->number2;
	for (uint8_t number = 0; number < abi->register_count; number++)
		if (!simplify_register(rule, abi, frame, number))
			return false;
	return true;
}

static enum st_rule_kind classify(struct st_rule *rule, const struct st_abi_facts *abi,
				  Dwarf_Frame *frame)
{
	int link = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
	Dwarf_Op room[3];
	struct st_expression place;
	if (link < 0 || link >= abi->register_count ||
	    dwarf_frame_register(frame, link, room, &place.ops, &place.count) != 0)
		return ST_RULE_NONE;
	if (place.count == 0 && place.ops && link == abi->link)
		return ST_RULE_OUTERMOST;
	if (link == abi->link && simplify(rule, abi, frame))
		return ST_RULE_SIMPLE;
	return malloc_usable_size(frame) <= MAX_GENERAL_RULE ? ST_RULE_GENERAL : ST_RULE_NONE;
}

// A handler returns to the very start of its trampoline, so the look-up is one byte short. glibc
// allows for that with padding, but recent 32-bit vDSOs do not.
static Dwarf_Frame *call_frame_at(struct st_module *module, uint64_t address)
{
	Dwarf_Frame *frame = st_module_call_frame(module, address);
	if (frame)
		return frame;
	frame = st_module_call_frame(module, address + 1);
	bool is_signal;
	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) >= 0 && is_signal)
		return frame;
	free(frame);
	return NULL;
}

// This trampoline has no call frame information at all.
static bool is_arm64_sigreturn(const struct st_module *module, uint64_t address)
{
	const struct st_range *symbol = st_ranges_find(&module->functions, address + 1);
	return module->machine == EM_AARCH64 && symbol &&
	       st_str_equal(st_symtab_name(symbol), ST_STR("__kernel_rt_sigreturn"));
}

static void release(struct st_rule *rule)
{
	if (rule->kind == ST_RULE_GENERAL)
		free(rule->general);
}

void st_rules_add(struct st_rule set[2], const struct st_abi_facts *abi, struct st_module *module,
		  uint64_t offset)
{
	release(&set[1]);
	set[1] = set[0];
	struct st_rule *rule = &set[0];
	*rule = (struct st_rule){ module, offset };
	Dwarf_Frame *frame = call_frame_at(module, module->origin + offset);
	if (frame) {
		rule->kind = (uint8_t)classify(rule, abi, frame);
	} else if (is_arm64_sigreturn(module, module->origin + offset)) {
		rule->kind = ST_RULE_ARM64_SIGNAL;
		rule->is_signal = true;
	}
	if (rule->kind == ST_RULE_GENERAL)
		rule->general = frame;
	else
		free(frame);
}

void st_rules_release(struct st_rules *rules)
{
	for (size_t i = 0; i < ST_COUNT(rules->sets); i++) {
		release(&rules->sets[i][0]);
		release(&rules->sets[i][1]);
	}
}
