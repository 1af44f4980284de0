// ELF files, read on demand and never mapped: a mapped file that someone truncates raises SIGBUS.
#pragma once

#include "base/str.h"

#include <gelf.h>

// NULL unless `fd` is an ELF file. The caller still owns `fd`.
Elf *st_elf_begin(int fd);
// Closes `fd`. What has been read from it stays usable.
void st_elf_detach(Elf *elf, int fd);

const char *st_elf_section_name(Elf *elf, const GElf_Shdr *header);
// NULL if there is no such section, or if this file does not hold its contents.
Elf_Scn *st_elf_section(Elf *elf, const char *name);
// Makes a section look as if it had been stripped, so that nothing reads it.
void st_elf_hide(Elf_Scn *section);
// Empty if there is none.
struct st_str st_elf_build_id(Elf *elf);
