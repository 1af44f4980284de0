// The functions in an ELF file's symbol tables.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/ranges.h"

// Adds those of .symtab and .dynsym, and sorts `functions`. The names last as long as `elf`.
void st_symtab_load(struct st_ranges *functions, Elf *elf);
// The name of one of those ranges, without its version.
struct st_str st_symtab_name(const struct st_range *function);
