#include "symbols/elf_file.h"

#include "base/units.h"

#include <unistd.h>

// A sparse file can claim a section of any size at no cost to its maker.
#define MAX_SECTION (1024 * ST_MIB)

Elf *st_elf_begin(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return NULL;
	}
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_size > MAX_SECTION)
			st_elf_hide(section);
	return elf;
}

void st_elf_detach(Elf *elf, int fd)
{
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
}

const char *st_elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *st_elf_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    strcmp(st_elf_section_name(elf, &header), name) == 0)
			return section;
	return NULL;
}

void st_elf_hide(Elf_Scn *section)
{
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	header.sh_name = 0;
	header.sh_size = 0;
	gelf_update_shdr(section, &header);
}

static struct st_str build_id_in(Elf_Data *notes)
{
	GElf_Nhdr note;
	size_t name, contents;
	for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &contents));) {
		const char *bytes = notes->d_buf;
		if (note.n_type == NT_GNU_BUILD_ID &&
		    st_str_equal((struct st_str){ bytes + name, note.n_namesz }, ST_STR("GNU\0")))
			return (struct st_str){ bytes + contents, note.n_descsz };
	}
	return ST_STR("");
}

// libdw has a call for this, but it would link in all of libdwfl and its debuginfod client.
struct st_str st_elf_build_id(Elf *elf)
{
	struct st_str id = ST_STR("");
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; !id.size && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			id = build_id_in(elf_getdata(section, NULL));
	return id;
}
