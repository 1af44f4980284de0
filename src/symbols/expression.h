// The DWARF expressions that call frame information may hold, as libdw decodes them.
#pragma once

#include "symbols/machine.h"

#include <elfutils/libdw.h>

struct st_expression {
	Dwarf_Op *ops;
	size_t count;
};

// The value that the expression leaves. False if it is malformed, runs too long or reads memory
// that we do not have.
bool st_expression_value(struct st_expression expression, struct st_machine *machine, uint64_t cfa,
			 uint64_t *value);
// The word at the place that the expression describes.
bool st_expression_contents(struct st_expression expression, struct st_machine *machine,
			    uint64_t cfa, uint64_t *value);
