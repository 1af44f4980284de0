#include "symbols/module.h"

#include "symbols/debug_file.h"
#include "symbols/symtab.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <unistd.h>

// Only the first segment tells where offset 0 is: lld gives each a different distance between its
// offset and its address.
bool st_module_measure(struct st_module *module)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(module->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return false;
	module->machine = header.e_machine;
	GElf_Phdr segment;
	for (int i = 0; i < header.e_phnum && gelf_getphdr(module->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		if (!module->extent)
			module->origin = segment.p_vaddr - segment.p_offset;
		uint64_t end = segment.p_vaddr + segment.p_memsz - module->origin;
		module->extent = ST_MAX(module->extent, end);
	}
	return module->extent > 0;
}

uint64_t st_module_extent(const struct st_module *module)
{
	return module->extent;
}

void st_module_read_file(struct st_module *module)
{
	if (module->has_read_file)
		return;
	module->has_read_file = true;
	module->eh_frame = dwarf_getcfi_elf(module->elf);
	module->build_id = st_elf_build_id(module->elf);
	module->debug_link = st_str_of(dwelf_elf_gnu_debuglink(module->elf, &module->debug_crc));
	st_symtab_load(&module->functions, module->elf);
	st_debug_info_open(&module->info, module->elf, &module->context->dwarf_budget);
	if (module->fd >= 0)
		st_elf_detach(module->elf, module->fd);
	module->fd = -1;
}

static struct st_debug_search search_for(const struct st_module *module, struct st_str path,
					 struct st_str build_id, struct st_str link)
{
	return (struct st_debug_search){ st_buf_view(&module->context->folders), module->pid, path,
					 build_id, link };
}

// `path` is that of the file with the DWARF, which a relative link starts from.
static void read_shared_file(struct st_module *module, struct st_str path)
{
	struct st_debug_search search =
		search_for(module, path, module->info.shared_build_id, module->info.shared_link);
	struct st_debug_file file;
	if (!module->info.dwarf || !search.build_id.size || !st_debug_file_find(&search, &file))
		return;
	module->shared_elf = file.elf;
	if (st_debug_info_open(&module->shared_info, file.elf, &module->context->dwarf_budget))
		dwarf_setalt(module->info.dwarf, module->shared_info.dwarf);
	st_elf_detach(file.elf, file.fd);
	free(file.path);
}

static void read_debug_file(struct st_module *module)
{
	struct st_debug_search search = search_for(module, module->path, module->build_id,
						   st_str_after_last(module->debug_link, '/'));
	search.has_crc = module->debug_link.size;
	search.crc = module->debug_crc;
	struct st_debug_file file;
	if (!st_debug_file_find(&search, &file))
		return;
	module->debug_elf = file.elf;
	st_symtab_load(&module->functions, file.elf);
	// A stripped file can still have the only .debug_frame.
	module->own_info = module->info;
	module->info = (struct st_debug_info){ 0 };
	st_debug_info_open(&module->info, file.elf, &module->context->dwarf_budget);
	st_elf_detach(file.elf, file.fd);
	read_shared_file(module, st_str_of(file.path));
	free(file.path);
}

void st_module_read_debug(struct st_module *module)
{
	if (module->has_searched)
		return;
	module->has_searched = true;
	st_module_read_file(module);
	if (st_elf_section(module->elf, ".debug_info") ||
	    st_elf_section(module->elf, ".zdebug_info"))
		read_shared_file(module, module->path);
	else
		read_debug_file(module);
}

Dwarf_Frame *st_module_call_frame(struct st_module *module, uint64_t address)
{
	Dwarf_Frame *frame;
	st_module_read_file(module);
	if (dwarf_cfi_addrframe(module->eh_frame, address, &frame) == 0)
		return frame;
	st_module_read_debug(module);
	if (dwarf_cfi_addrframe(module->info.frames, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(module->own_info.frames, address, &frame) == 0)
		return frame;
	return NULL;
}

void st_module_close(struct st_module *module)
{
	st_debug_info_close(&module->info);
	st_debug_info_close(&module->own_info);
	st_debug_info_close(&module->shared_info);
	st_ranges_free(&module->functions);
	dwarf_cfi_end(module->eh_frame);
	elf_end(module->shared_elf);
	elf_end(module->debug_elf);
	elf_end(module->elf);
	if (module->fd >= 0)
		close(module->fd);
}
