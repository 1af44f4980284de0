#include "symbols/unwind.h"

#include "base/units.h"
#include "symbols/expression.h"
#include "symbols/rules.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// A "frame pointer" further than this from the stack pointer is just a number.
#define MAX_FRAME_SIZE (8 * ST_MIB)
// Where x0 is in a signal frame: after siginfo_t, the head of ucontext_t and the fault address.
#define ARM64_SIGNAL_REGISTERS (128 + 176 + 8)

static const struct st_abi_facts abis[] = {
	[ST_ABI_X86_64] = { EM_X86_64, 8, 17, ST_X86_64_SP, ST_X86_64_FP, 16 },
	[ST_ABI_I386] = { EM_386, 4, 9, ST_I386_SP, ST_I386_FP, 8 },
	[ST_ABI_ARM64] = { EM_AARCH64, 8, 32, ST_ARM64_SP, ST_ARM64_FP, ST_ARM64_LR },
};

struct st_unwinder {
	struct st_rules rules;
	uint64_t address_mask; // clears arm64's pointer authentication codes
};

struct walk {
	struct st_unwinder *unwinder;
	struct st_machine machine;
	const struct st_abi_facts *abi;
	st_module_finder *find;
	void *context;
	struct st_module *module; // the last one found
	uint64_t base;
	bool is_return;	   // the frame made a call, rather than being interrupted
	bool is_innermost; // of the stack, or of what a signal interrupted
	bool followed_fp;  // the frame was reached by the frame pointer
};

// Mapped rather than allocated, so that the rules are aligned and cost nothing until used.
struct st_unwinder *st_unwinder_new(void)
{
	struct st_unwinder *unwinder = mmap(NULL, sizeof *unwinder, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (unwinder == MAP_FAILED)
		return NULL;
	// The codes fill the bits above the address space, whose top is where our stack starts.
	unwinder->address_mask = UINT64_MAX >> __builtin_clzll(getauxval(AT_RANDOM));
	return unwinder;
}

void st_unwinder_free(struct st_unwinder *unwinder)
{
	if (!unwinder)
		return;
	st_rules_release(&unwinder->rules);
	munmap(unwinder, sizeof *unwinder);
}

static bool is_inside(const struct walk *walk, uint64_t address)
{
	return walk->module && address - walk->base < walk->module->extent;
}

// Completes `entry` from its address, and gives the rule there.
ST_INLINE const struct st_rule *locate(struct walk *walk, struct st_stack_entry *entry)
{
	static const struct st_rule none = { .kind = ST_RULE_NONE };
	uint64_t address = entry->address - entry->is_return;
	if (!is_inside(walk, address))
		walk->module = walk->find(walk->context, address, &walk->base);
	if (!is_inside(walk, address))
		return &none;
	entry->module = walk->module;
	entry->offset = entry->address - walk->base;
	if (walk->module->machine != walk->abi->machine)
		return &none;
	return st_rules_find(&walk->unwinder->rules, walk->abi, walk->module, address - walk->base);
}

// On arm64 a frame pointer does not tell where the frame ends, so after following one the stack
// pointer is unknown. But the frame pointer points at where its own old value is saved.
static uint64_t simple_cfa(const struct walk *walk, const struct st_rule *rule)
{
	const uint64_t *registers = walk->machine.registers;
	if (walk->followed_fp && walk->abi->machine == EM_AARCH64)
		for (size_t i = 0; i < rule->count; i++)
			if (rule->registers[i] == ST_ARM64_FP)
				return registers[ST_ARM64_FP] - rule->places[i];
	return st_machine_wrap(&walk->machine, registers[rule->cfa_register] + rule->cfa_offset);
}

// A register whose place cannot be read keeps its value. That is right in an epilogue, where the
// rules still name places that have been popped.
static bool step_simple(struct walk *walk, const struct st_rule *rule)
{
	struct st_machine *machine = &walk->machine;
	uint64_t cfa = simple_cfa(walk, rule);
	bool has_link = walk->is_innermost && walk->abi->machine == EM_AARCH64;
	for (size_t i = 0; i < rule->count; i++) {
		uint8_t number = rule->registers[i];
		uint64_t place = cfa + rule->places[i];
		bool was_read = st_machine_read(machine, place, &machine->registers[number]);
		if (number == walk->abi->link)
			has_link = was_read || (has_link && place < machine->stack_start);
	}
	machine->registers[walk->abi->sp] = cfa;
	machine->pc = machine->registers[walk->abi->link];
	return has_link;
}

static bool step_general(struct walk *walk, Dwarf_Frame *frame)
{
	struct st_machine *machine = &walk->machine;
	struct st_expression place;
	uint64_t cfa, caller[ST_REGISTER_COUNT];
	if (dwarf_frame_cfa(frame, &place.ops, &place.count) != 0 ||
	    !st_expression_value(place, machine, 0, &cfa))
		return false;
	memcpy(caller, machine->registers, sizeof caller);
	caller[walk->abi->sp] = cfa;
	int link = dwarf_frame_info(frame, NULL, NULL, NULL);
	for (int number = 0; number < walk->abi->register_count; number++) {
		Dwarf_Op room[3];
		if (dwarf_frame_register(frame, number, room, &place.ops, &place.count) != 0)
			return false;
		if (place.count && !st_expression_contents(place, machine, cfa, &caller[number]) &&
		    (number == link || number == walk->abi->sp))
			return false;
	}
	memcpy(machine->registers, caller, sizeof caller);
	machine->pc = caller[link];
	return true;
}

// The kernel saves x0 to x30, sp and pc, in that order.
static bool step_arm64_signal(struct st_machine *machine)
{
	uint64_t place = machine->registers[ST_ARM64_SP] + ARM64_SIGNAL_REGISTERS;
	for (size_t number = 0; number <= ST_ARM64_SP; number++, place += 8)
		st_machine_read(machine, place, &machine->registers[number]);
	return st_machine_read(machine, place, &machine->pc);
}

// 32-bit programs enter the kernel through the vDSO, which we may have no copy of. That pushes ecx,
// edx and ebp, and the last of them gives it away.
static bool step_i386_vsyscall(struct st_machine *machine)
{
	uint64_t *sp = &machine->registers[ST_I386_SP], top;
	if (!st_machine_read(machine, *sp, &top) || top != machine->registers[ST_I386_FP] ||
	    !st_machine_read(machine, *sp + 12, &machine->pc))
		return false;
	*sp += 16;
	return true;
}

// The gaps in a module's call frame information are stubs with no frame, such as glibc's clone and
// lld's PLT entries. The guess is kept only if it leads to code that has such information.
static bool step_frameless(struct walk *walk)
{
	struct st_machine *machine = &walk->machine;
	uint64_t *sp = &machine->registers[walk->abi->sp];
	struct st_stack_entry caller = { machine->registers[walk->abi->link], .is_return = true };
	size_t pushed = walk->abi->machine == EM_AARCH64 ? 0 : machine->word;
	if ((pushed && !st_machine_read(machine, *sp, &caller.address)) ||
	    locate(walk, &caller)->kind == ST_RULE_NONE)
		return false;
	machine->pc = caller.address;
	*sp += pushed;
	return true;
}

// The frame pointer points at its own old value, and the return address follows that.
static bool step_frame_pointer(struct walk *walk)
{
	struct st_machine *machine = &walk->machine;
	uint64_t *fp = &machine->registers[walk->abi->fp], *sp = &machine->registers[walk->abi->sp];
	if (*fp - *sp > MAX_FRAME_SIZE || *fp % machine->word ||
	    !st_machine_read(machine, *fp + machine->word, &machine->pc))
		return false;
	*sp = *fp + 2 * machine->word;
	return st_machine_read(machine, *fp, fp);
}

static bool step_without_rule(struct walk *walk, const struct st_stack_entry *entry)
{
	struct st_machine *machine = &walk->machine;
	if (walk->abi->machine == EM_386 && walk->is_innermost && !entry->module &&
	    step_i386_vsyscall(machine))
		return true;
	if (walk->is_innermost && entry->module && entry->module->eh_frame && step_frameless(walk))
		return true;
	// The ABIs mark the outermost frame so, but unknown code may have any use for the register.
	if (machine->registers[walk->abi->fp] == 0 && !walk->is_innermost &&
	    (entry->module || walk->followed_fp)) {
		machine->pc = 0;
		return true;
	}
	walk->followed_fp = true;
	return step_frame_pointer(walk);
}

// Moves to the caller's frame. The outermost frame's caller is at address 0.
static bool step(struct walk *walk, const struct st_rule *rule, const struct st_stack_entry *entry)
{
	bool stepped = true;
	switch (rule->kind) {
	case ST_RULE_NONE:
		return step_without_rule(walk, entry);
	case ST_RULE_SIMPLE:
		stepped = step_simple(walk, rule);
		break;
	case ST_RULE_GENERAL:
		stepped = step_general(walk, rule->general);
		break;
	case ST_RULE_ARM64_SIGNAL:
		stepped = step_arm64_signal(&walk->machine);
		break;
	default:
		walk->machine.pc = 0;
	}
	walk->followed_fp = false;
	return stepped;
}

// A caller's frame lies above its callee's, though a handler may run on a stack of its own and an
// innermost function may have no frame.
static bool has_climbed(const struct walk *walk, bool is_signal, uint64_t old_sp)
{
	uint64_t sp = walk->machine.registers[walk->abi->sp];
	return sp > old_sp || is_signal || (sp == old_sp && walk->is_innermost);
}

static enum st_stack_end climb(struct walk *walk, struct st_stack *stack)
{
	struct st_machine *machine = &walk->machine;
	for (stack->count = 0; stack->count < ST_MAX_FRAMES;) {
		struct st_stack_entry *entry = &stack->entries[stack->count++];
		*entry = (struct st_stack_entry){ machine->pc, .is_return = walk->is_return };
		const struct st_rule *rule = locate(walk, entry);
		bool is_signal = rule->is_signal; // a step can push the rule out of the cache
		// A handler returns to the start of a trampoline that never called it.
		entry->is_return &= !is_signal;
		// The expressions for PLT entries ask for the pc.
		if (walk->abi->machine != EM_AARCH64)
			machine->registers[walk->abi->link] = machine->pc;
		uint64_t sp = machine->registers[walk->abi->sp];
		machine->ran_out = false;
		if (!step(walk, rule, entry))
			return machine->ran_out ? ST_STACK_CUT : ST_STACK_LOST;
		if (walk->abi->machine == EM_AARCH64)
			machine->pc &= walk->unwinder->address_mask;
		if (machine->pc == 0 && !is_signal)
			return ST_STACK_COMPLETE;
		if (!has_climbed(walk, is_signal, sp))
			return ST_STACK_LOST;
		walk->is_innermost = is_signal;
		walk->is_return = !is_signal;
	}
	return ST_STACK_TOO_DEEP;
}

void st_unwind(struct st_unwinder *unwinder, const struct st_thread_state *thread,
	       st_module_finder *find, void *context, struct st_stack *stack)
{
	const struct st_abi_facts *abi = &abis[thread->abi];
	struct walk walk = {
		.unwinder = unwinder,
		.machine = { .pc = thread->pc, .word = abi->word, .stack = thread->stack },
		.abi = abi,
		.find = find,
		.context = context,
		.is_return = thread->in_system_call,
		.is_innermost = true,
	};
	for (size_t i = 0; i < abi->register_count; i++)
		walk.machine.registers[i] = st_machine_wrap(&walk.machine, thread->registers[i]);
	walk.machine.stack_start = walk.machine.registers[abi->sp];
	stack->end = climb(&walk, stack);
}
