#include "base/cursor.h"
#include "symbols/expression.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The input is both the operations and the stack that they read.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_cursor input = { { (const char *)data, size } };
	struct st_machine machine = { .stack = input.rest };
	machine.word = st_cursor_le(&input, 1) % 2 ? 4 : 8;
	Dwarf_Op ops[64];
	struct st_expression expression = { ops, 0 };
	for (; input.rest.size && expression.count < ST_COUNT(ops); expression.count++) {
		Dwarf_Op *op = &ops[expression.count];
		*op = (Dwarf_Op){ (uint8_t)st_cursor_le(&input, 1), .offset = expression.count };
		op->number = op->number2 = st_cursor_le(&input, st_cursor_le(&input, 1) % 9);
	}
	uint64_t value;
	if (st_expression_contents(expression, &machine, 0, &value) &&
	    value != st_machine_wrap(&machine, value))
		abort();
	return 0;
}
