#include "symbols/symbols.h"

#include "base/units.h"
#include "symbols/locate.h"
#include "symbols/module.h"
#include "symbols/vdso.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MAX_MODULES 65536
#define MAX_OPEN_FILES 128
#define DWARF_BUDGET (2048 * ST_MIB)

#ifdef __aarch64__
#define OWN_ABI ST_ABI_ARM64
#else
#define OWN_ABI ST_ABI_X86_64
#endif

// A module's key is this and then its path.
struct identity {
	uint64_t device, inode, size;
	struct timespec modified;
};

struct st_symbols {
	struct st_module_context context;
	struct st_map modules;
	struct st_map latest; // from inode and path to a module, for when the file has gone
	struct st_map vdsos;  // from the image to its module
	struct st_module *vdso[ST_ABI_ARM64 + 1];
	// An open descriptor keeps a file readable after it is deleted, at no cost in memory.
	struct st_module *opened[MAX_OPEN_FILES];
	size_t opened_count;
	struct st_buf key;
};

struct st_symbols *st_symbols_new(const char *search_path)
{
	struct st_symbols *symbols = calloc(1, sizeof *symbols);
	if (!symbols)
		return NULL;
	elf_version(EV_CURRENT);
	symbols->context.dwarf_budget = DWARF_BUDGET;
	for (; search_path && *search_path; search_path++)
		st_buf_char(&symbols->context.folders, *search_path == ';' ? ':' : *search_path);
	return symbols;
}

static void close_module(void *module)
{
	st_module_close(module);
}

void st_symbols_free(struct st_symbols *symbols)
{
	if (!symbols)
		return;
	st_module_free_frames(&symbols->context);
	st_map_free(&symbols->modules, close_module);
	st_map_free(&symbols->vdsos, close_module);
	st_map_free(&symbols->latest, NULL);
	st_buf_free(&symbols->context.folders);
	st_buf_free(&symbols->key);
	free(symbols);
}

static struct st_str key_of(struct st_symbols *symbols, struct st_str head, struct st_str path)
{
	st_buf_set(&symbols->key, head);
	st_buf_str(&symbols->key, path);
	return st_buf_view(&symbols->key);
}

// Gives the module a place among the open files, by having the oldest read into memory.
static void keep_open(struct st_symbols *symbols, struct st_module *module)
{
	struct st_module **place = &symbols->opened[symbols->opened_count++ % MAX_OPEN_FILES];
	if (*place)
		st_module_read_file(*place);
	*place = module;
}

static struct st_module *add_module(struct st_symbols *symbols, struct st_map *map,
				    struct st_str key)
{
	if (map->count >= MAX_MODULES || symbols->key.failed)
		return NULL;
	struct st_module *module = st_map_obtain(map, key, sizeof *module);
	if (module)
		*module = (struct st_module){ .context = &symbols->context, .fd = -1 };
	return module;
}

static struct st_module *check_module(struct st_map *map, struct st_module *module)
{
	if (st_module_measure(module))
		return module;
	st_module_close(module);
	st_map_remove(map, module);
	return NULL;
}

// Takes over `fd`.
static struct st_module *module_of(struct st_symbols *symbols, int fd, const struct stat *status,
				   struct st_str path)
{
	struct identity identity = { status->st_dev, status->st_ino, status->st_size,
				     status->st_mtim };
	struct st_str key = key_of(symbols, ST_BYTES(identity), path);
	struct st_module *known = st_map_find(&symbols->modules, key);
	struct st_module *module =
		known || !status->st_size ? NULL : add_module(symbols, &symbols->modules, key);
	if (!module) {
		close(fd);
		return known;
	}
	module->path = st_str_from(st_map_key(module), sizeof identity);
	module->fd = fd;
	module->elf = st_elf_begin(fd);
	module = check_module(&symbols->modules, module);
	if (module)
		keep_open(symbols, module);
	return module;
}

struct st_module *st_symbols_open(struct st_symbols *symbols, uint32_t pid, struct st_str path,
				  uint64_t inode)
{
	struct stat status;
	int fd = st_locate_mapped(pid, path, inode, &status);
	if (fd < 0) {
		struct st_module **latest =
			st_map_find(&symbols->latest, key_of(symbols, ST_BYTES(inode), path));
		return latest && !symbols->key.failed ? *latest : NULL;
	}
	struct st_module *module = module_of(symbols, fd, &status, path);
	if (!module)
		return NULL;
	module->pid = pid;
	struct st_module **latest = st_map_obtain(
		&symbols->latest, key_of(symbols, ST_BYTES(inode), path), sizeof(void *));
	if (latest)
		*latest = module;
	return module;
}

static struct st_module *vdso_of(struct st_symbols *symbols, struct st_str image)
{
	struct st_module *module = st_map_find(&symbols->vdsos, image);
	if (module)
		return module;
	module = add_module(symbols, &symbols->vdsos, image);
	if (!module)
		return NULL;
	module->path = ST_STR("[vdso]");
	module->elf = elf_memory((char *)st_map_key(module).data, image.size);
	return check_module(&symbols->vdsos, module);
}

struct st_module *st_symbols_vdso(struct st_symbols *symbols, enum st_abi abi, uint32_t pid,
				  uint64_t base)
{
	if (abi == OWN_ABI) {
		if (symbols->vdso[abi])
			return symbols->vdso[abi];
		pid = getpid();
		base = getauxval(AT_SYSINFO_EHDR);
	}
	struct st_buf image = { 0 };
	struct st_module *module =
		st_vdso_copy(&image, pid, base) ? vdso_of(symbols, st_buf_view(&image)) : NULL;
	st_buf_free(&image);
	if (module)
		symbols->vdso[abi] = module;
	return symbols->vdso[abi];
}
