#include "unit.h"

#include "symbols/expression.h"

#include <dwarf.h>

#define FAILS 0xdead

static const uint64_t memory[] = { 0x1122334455667788 };

// Each operation is taken to be three bytes long, as a branch is.
static uint64_t evaluate(const Dwarf_Op *given, size_t word)
{
	Dwarf_Op ops[6];
	size_t count = 0;
	for (; given[count].atom; count++) {
		ops[count] = given[count];
		ops[count].offset = 3 * count;
	}
	struct st_machine machine = { 0, { [7] = 0x100 }, word, 0x100, ST_BYTES(memory) };
	uint64_t value;
	return st_expression_value((struct st_expression){ ops, count }, &machine, 0, &value)
		       ? value
		       : FAILS;
}

TEST(computes_binary_operations)
{
	static const int64_t cases[][4] = {
		{ 7, DW_OP_minus, 2, 5 },   { -7, DW_OP_div, 2, -3 },
		{ 7, DW_OP_div, 0, FAILS }, { INT64_MIN, DW_OP_div, -1, INT64_MIN },
		{ 7, DW_OP_mod, 4, 3 },	    { 1, DW_OP_shl, 64, 0 },
		{ -8, DW_OP_shra, 1, -4 },  { -1, DW_OP_shr, 63, 1 },
		{ -1, DW_OP_lt, 0, 1 },	    { 1, DW_OP_le, 1, 1 },
		{ 1, DW_OP_gt, 1, 0 },	    { 1, DW_OP_ge, 2, 0 },
		{ 1, DW_OP_eq, 1, 1 },	    { 1, DW_OP_ne, 1, 0 },
		{ 1, DW_OP_swap, 2, 1 },    { 1, DW_OP_over, 2, 1 },
		{ 1, DW_OP_rot, 2, FAILS }, { 1, DW_OP_call2, 2, FAILS },
	};
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		const Dwarf_Op ops[4] = { { DW_OP_consts, cases[i][0] },
					  { DW_OP_consts, cases[i][2] },
					  { (uint8_t)cases[i][1] } };
		assert_int_equal(evaluate(ops, 8), cases[i][3]);
	}
}

TEST(reads_memory_and_branches)
{
	static const struct {
		size_t word;
		uint64_t value;
		Dwarf_Op ops[6];
	} cases[] = {
		{ 8, 0x1122334455667788, { { DW_OP_breg7 }, { DW_OP_deref } } },
		{ 4, 0x11223344, { { DW_OP_breg7, 4 }, { DW_OP_deref } } },
		{ 8, 0x7788, { { DW_OP_breg7 }, { DW_OP_deref_size, 2 } } },
		{ 8, FAILS, { { DW_OP_breg7, 4 }, { DW_OP_deref } } },
		{ 4, 0xffffffff, { { DW_OP_lit1 }, { DW_OP_neg } } },
		{ 4, 1, { { DW_OP_consts, -1 }, { DW_OP_abs } } },
		{ 8, 2, { { DW_OP_lit1 }, { DW_OP_lit2 }, { DW_OP_lit3 }, { DW_OP_rot } } },
		{ 8, 5, { { DW_OP_lit5 }, { DW_OP_lit1 }, { DW_OP_bra, 3 }, { DW_OP_lit6 } } },
		{ 8, 6, { { DW_OP_lit5 }, { DW_OP_lit0 }, { DW_OP_bra, 3 }, { DW_OP_lit6 } } },
		{ 8, FAILS, { { DW_OP_lit1 }, { DW_OP_skip, -3 } } },
		{ 8, FAILS, { { DW_OP_lit1 }, { DW_OP_skip, -6 } } },
	};
	for (size_t i = 0; i < ST_COUNT(cases); i++)
		assert_int_equal(evaluate(cases[i].ops, cases[i].word), cases[i].value);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(computes_binary_operations),
		cmocka_unit_test(reads_memory_and_branches),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
