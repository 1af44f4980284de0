#include "symbols/vdso.h"

#include "base/units.h"

#include <elf.h>
#include <sys/uio.h>

#define MAX_IMAGE (256 * ST_KIB)

static bool copy(struct st_buf *image, uint32_t pid, uint64_t base, size_t size)
{
	image->size = 0;
	struct iovec to = { st_buf_reserve(image, size), size }, from = { (void *)base, size };
	if (!to.iov_base || process_vm_readv((pid_t)pid, &to, 1, &from, 1, 0) != (ssize_t)size)
		return false;
	image->size = size;
	return true;
}

// The section headers come last.
static uint64_t size_of(const void *header)
{
	const Elf32_Ehdr *narrow = header;
	const Elf64_Ehdr *wide = header;
	if (narrow->e_ident[EI_CLASS] == ELFCLASS32)
		return narrow->e_shoff + narrow->e_shnum * sizeof(Elf32_Shdr);
	return wide->e_shoff + wide->e_shnum * sizeof(Elf64_Shdr);
}

bool st_vdso_copy(struct st_buf *image, uint32_t pid, uint64_t base)
{
	if (!copy(image, pid, base, sizeof(Elf64_Ehdr)) ||
	    !st_str_starts(st_buf_view(image), ST_STR(ELFMAG)))
		return false;
	uint64_t size = size_of(image->data);
	return size >= sizeof(Elf64_Ehdr) && size <= MAX_IMAGE && copy(image, pid, base, size);
}
