#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <setjmp.h>

#define MAX_DEPTH 128

// libdw reads and inflates every section that it knows, and these are large and of no use here.
static const char *const unused_sections[] = {
	".debug_loc",	   ".debug_loclists", ".debug_macro", ".debug_macinfo",
	".debug_pubnames", ".debug_aranges",  ".debug_types",
};

// libdw's own handler for a lack of memory ends the program.
static _Thread_local jmp_buf on_no_memory;

__attribute__((noreturn)) static void give_up(void)
{
	longjmp(on_no_memory, 1);
}

static uint64_t inflated_size(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr compression;
	if (!gelf_getshdr(section, &header))
		return 0;
	struct st_str name = st_str_of(st_elf_section_name(elf, &header));
	if (st_str_starts(name, ST_STR(".zdebug_")))
		return ST_MAX(dwelf_scn_gnu_compressed_size(section), 0);
	if (header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
		return compression.ch_size;
	return st_str_starts(name, ST_STR(".debug_")) ? header.sh_size : 0;
}

// Left to itself, libdw would open and map whatever the link names.
static void take_shared_link(struct st_debug_info *info, Elf *elf)
{
	for (Elf_Scn *section; (section = st_elf_section(elf, ".gnu_debugaltlink"));) {
		Elf_Data *data = elf_rawdata(section, NULL);
		if (data && data->d_buf) {
			info->shared_build_id = (struct st_str){ data->d_buf, data->d_size };
			info->shared_link = st_str_split(&info->shared_build_id, '\0');
		}
		st_elf_hide(section);
	}
}

bool st_debug_info_open(struct st_debug_info *info, Elf *elf, size_t *budget)
{
	take_shared_link(info, elf);
	for (size_t i = 0; i < ST_COUNT(unused_sections); i++)
		st_elf_hide(st_elf_section(elf, unused_sections[i]));
	size_t left = *budget;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (__builtin_sub_overflow(left, inflated_size(elf, section), &left))
			return false;
	info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!info->dwarf)
		return false;
	*budget = left;
	dwarf_new_oom_handler(info->dwarf, give_up);
	if (setjmp(on_no_memory))
		info->out_of_memory = true;
	else
		info->frames = dwarf_getcfi(info->dwarf);
	return true;
}

static void add_ranges(struct st_ranges *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
		if (start) // the linker leaves the code that it discarded at 0
			st_ranges_add(ranges,
				      (struct st_range){ start, end, dwarf_dieoffset(die) });
}

// .debug_aranges would do, but Clang does not write it.
static void index_units(struct st_debug_info *info)
{
	Dwarf_Die die;
	uint8_t type;
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_ranges(&info->units, &die);
	st_ranges_sort(&info->units);
	info->indexed = true;
}

// Functions can be anywhere in the tree: a lambda's is inside a class inside another function.
static void index_functions(struct st_ranges *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	if (depth == MAX_DEPTH || dwarf_child(parent, &die) != 0)
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			add_ranges(functions, &die);
		index_functions(functions, &die, depth + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static const struct st_range *find_function(struct st_debug_info *info, Dwarf_Die *unit,
					    uint64_t address)
{
	Dwarf_Off key = dwarf_dieoffset(unit);
	struct st_ranges *functions = st_map_find(&info->functions, ST_BYTES(key));
	if (!functions) {
		functions = st_map_obtain(&info->functions, ST_BYTES(key), sizeof *functions);
		if (!functions)
			return NULL;
		index_functions(functions, unit, 0);
		st_ranges_sort(functions);
	}
	return st_ranges_find(functions, address);
}

// Moves `scope` to its child that covers the address.
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	int status = dwarf_child(scope, scope);
	while (status == 0 && dwarf_haspc(scope, address) != 1)
		status = dwarf_siblingof(scope, scope);
	return status == 0;
}

// The function and the calls inlined into it that cover the address, outermost first.
static size_t find_calls(Dwarf_Die scope, uint64_t address, Dwarf_Die calls[ST_MAX_INLINED])
{
	size_t count = 0;
	calls[count++] = scope;
	while (count < ST_MAX_INLINED && descend(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[count++] = scope;
	return count;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? otherwise : number;
}

// A mangled name says more than the plain one; other linkage names are internal aliases.
static const char *name_of(Dwarf_Die *function)
{
	const char *linkage = text_of(function, DW_AT_linkage_name);
	if (st_str_starts(st_str_of(linkage), ST_STR("_Z")))
		return linkage;
	return text_of(function, DW_AT_name);
}

static struct st_source_place place_of_address(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0;
	dwarf_lineno(row, &line);
	return (struct st_source_place){ NULL, dwarf_linesrc(row, NULL, NULL),
					 text_of(unit, DW_AT_comp_dir), line };
}

static struct st_source_place place_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
	struct st_source_place place = { .folder = text_of(unit, DW_AT_comp_dir),
					 .line = (uint32_t)number_of(call, DW_AT_call_line, 0) };
	Dwarf_Files *files;
	if (dwarf_getsrcfiles(unit, &files, NULL) == 0)
		place.file = dwarf_filesrc(files, number_of(call, DW_AT_call_file, -1), NULL, NULL);
	return place;
}

static void find_places(struct st_debug_info *info, uint64_t address,
			struct st_source_places *places)
{
	if (!info->indexed)
		index_units(info);
	Dwarf_Die unit, function, calls[ST_MAX_INLINED];
	const struct st_range *range = st_ranges_find(&info->units, address);
	if (!range || !dwarf_offdie(info->dwarf, range->value, &unit))
		return;
	places->at[0] = place_of_address(&unit, address);
	places->count = 1;
	range = find_function(info, &unit, address);
	if (!range || !dwarf_offdie(info->dwarf, range->value, &function))
		return;
	places->function_start = range->start;
	size_t count = find_calls(function, address, calls);
	for (size_t i = 0; i < count; i++) {
		if (i)
			places->at[i] = place_of_call(&unit, &calls[count - i]);
		places->at[i].function = name_of(&calls[count - 1 - i]);
	}
	places->count = count;
}

void st_debug_info_find(struct st_debug_info *info, uint64_t address,
			struct st_source_places *places)
{
	places->count = 0;
	if (!info->dwarf || info->out_of_memory)
		return;
	if (setjmp(on_no_memory))
		info->out_of_memory = true;
	else
		find_places(info, address, places);
}

static void free_functions(void *functions)
{
	st_ranges_free(functions);
}

void st_debug_info_close(struct st_debug_info *info)
{
	st_map_free(&info->functions, free_functions);
	st_ranges_free(&info->units);
	dwarf_end(info->dwarf);
	*info = (struct st_debug_info){ 0 };
}
