#include "symbols/symtab.h"

// Outweighs st_rank_name.
#define EXPORTED_RANK (1 << 16)

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	// Assembly often leaves the type out. Without a size as well, it is a mere label.
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC ||
		(type == STT_NOTYPE && symbol->st_size));
}

struct st_str st_symtab_name(const struct st_range *function)
{
	const char *name = (const char *)(uintptr_t)function->value;
	return (struct st_str){ name, strcspn(name, "@") };
}

static void add_function(struct st_ranges *functions, const GElf_Sym *symbol, const char *name)
{
	if (!name || !*name)
		return;
	struct st_range range = { symbol->st_value, symbol->st_value + ST_MAX(symbol->st_size, 1),
				  (uintptr_t)name };
	range.rank = st_rank_name(st_symtab_name(&range));
	if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL)
		range.rank += EXPORTED_RANK;
	st_ranges_add(functions, range);
}

void st_symtab_load(struct st_ranges *functions, Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *table = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(table, i, &symbol); i++)
			if (is_function(&symbol))
				add_function(functions, &symbol,
					     elf_strptr(elf, header.sh_link, symbol.st_name));
	}
	st_ranges_sort(functions);
}
