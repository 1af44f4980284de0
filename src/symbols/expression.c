#include "symbols/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 32
#define MAX_STEPS 256
// An opcode and a 16-bit distance.
#define BRANCH_SIZE 3

// Like a cursor, it sets `failed` and carries on with zeros.
struct evaluation {
	struct st_machine *machine;
	uint64_t cfa;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	bool failed;
};

static uint64_t fail(struct evaluation *run)
{
	run->failed = true;
	return 0;
}

static void push(struct evaluation *run, uint64_t value)
{
	if (run->depth == MAX_DEPTH)
		fail(run);
	else
		run->stack[run->depth++] = st_machine_wrap(run->machine, value);
}

static uint64_t pop(struct evaluation *run)
{
	return run->depth ? run->stack[--run->depth] : fail(run);
}

static uint64_t pick(struct evaluation *run, uint64_t index)
{
	return index < run->depth ? run->stack[run->depth - 1 - index] : fail(run);
}

// Moves the top entry under the `count` below it.
static void bury(struct evaluation *run, size_t count)
{
	if (count >= run->depth) {
		fail(run);
		return;
	}
	uint64_t *lowest = &run->stack[run->depth - 1 - count], top = lowest[count];
	memmove(lowest + 1, lowest, count * sizeof top);
	*lowest = top;
}

static int64_t signed_of(const struct evaluation *run, uint64_t value)
{
	return run->machine->word == 4 ? (int32_t)value : (int64_t)value;
}

static uint64_t register_of(struct evaluation *run, uint64_t number)
{
	return number < ST_REGISTER_COUNT ? run->machine->registers[number] : fail(run);
}

static uint64_t load(struct evaluation *run, uint64_t size)
{
	uint64_t value;
	if (size == 0 || size > run->machine->word ||
	    !st_machine_read(run->machine, pop(run), &value))
		return fail(run);
	return value & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t compare(struct evaluation *run, uint8_t atom, int64_t a, int64_t b)
{
	// The outcomes for less, equal and greater, from DW_OP_eq on: eq, ge, gt, le, lt, ne.
	static const bool outcomes[][3] = { { 0, 1, 0 }, { 0, 1, 1 }, { 0, 0, 1 },
					    { 1, 1, 0 }, { 1, 0, 0 }, { 1, 0, 1 } };
	if (atom < DW_OP_eq || atom > DW_OP_ne)
		return fail(run);
	return outcomes[atom - DW_OP_eq][ST_ORDER(a, b) + 1];
}

static uint64_t combine(struct evaluation *run, uint8_t atom)
{
	uint64_t b = pop(run), a = pop(run);
	int64_t signed_a = signed_of(run, a), signed_b = signed_of(run, b);
	switch (atom) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (signed_b == -1) // the most negative number would trap
			return -a;
		return signed_b ? (uint64_t)(signed_a / signed_b) : fail(run);
	case DW_OP_mod:
		return b ? a % b : fail(run);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> ST_MIN(b, 63);
	default:
		return compare(run, atom, signed_a, signed_b);
	}
}

// What an operation pushes.
static uint64_t result_of(struct evaluation *run, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_of(run, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return register_of(run, op->number) + op->number2;
	case DW_OP_regx:
		return register_of(run, op->number);
	case DW_OP_call_frame_cfa:
		return run->cfa;
	case DW_OP_dup:
		return pick(run, 0);
	case DW_OP_over:
		return pick(run, 1);
	case DW_OP_pick:
		return pick(run, op->number);
	case DW_OP_deref:
		return load(run, run->machine->word);
	case DW_OP_deref_size:
		return load(run, op->number);
	case DW_OP_plus_uconst:
		return pop(run) + op->number;
	case DW_OP_abs:
		return signed_of(run, pick(run, 0)) < 0 ? -pop(run) : pop(run);
	case DW_OP_neg:
		return -pop(run);
	case DW_OP_not:
		return ~pop(run);
	default:
		return combine(run, op->atom);
	}
}

// Branches count in bytes. One past the last operation ends the expression.
static size_t target_of(struct evaluation *run, struct st_expression expression, const Dwarf_Op *op)
{
	uint64_t target = op->offset + BRANCH_SIZE + (int16_t)op->number;
	for (size_t i = 0; i < expression.count; i++)
		if (expression.ops[i].offset == target)
			return i;
	if (target < expression.ops[expression.count - 1].offset)
		fail(run);
	return expression.count;
}

// Returns the index of the next operation.
static size_t execute(struct evaluation *run, struct st_expression expression, size_t index)
{
	const Dwarf_Op *op = &expression.ops[index];
	switch (op->atom) {
	case DW_OP_skip:
		return target_of(run, expression, op);
	case DW_OP_bra:
		return pop(run) ? target_of(run, expression, op) : index + 1;
	case DW_OP_drop:
		pop(run);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		bury(run, op->atom == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_nop:
	case DW_OP_stack_value:
		break;
	default:
		push(run, result_of(run, op));
	}
	return index + 1;
}

bool st_expression_value(struct st_expression expression, struct st_machine *machine, uint64_t cfa,
			 uint64_t *value)
{
	struct evaluation run;
	run.machine = machine;
	run.cfa = cfa;
	run.depth = 0;
	run.failed = false;
	size_t next = 0;
	for (int steps = 0; next < expression.count && steps < MAX_STEPS && !run.failed; steps++)
		next = execute(&run, expression, next);
	if (run.failed || next < expression.count || run.depth == 0)
		return false;
	*value = pop(&run);
	return true;
}

bool st_expression_contents(struct st_expression expression, struct st_machine *machine,
			    uint64_t cfa, uint64_t *value)
{
	uint8_t last = expression.count ? expression.ops[expression.count - 1].atom : 0;
	if (last == DW_OP_stack_value || last == DW_OP_regx)
		return st_expression_value(expression, machine, cfa, value);
	uint64_t address;
	return st_expression_value(expression, machine, cfa, &address) &&
	       st_machine_read(machine, address, value);
}
