#include "symbols/debug_file.h"

#include "base/units.h"
#include "symbols/files.h"

#include <unistd.h>
#include <zlib.h>

#define MAX_CHECKSUMMED (4096 * ST_MIB)

// %f a folder, %d the module's folder, %n its name, %l the link, %b the link's last part,
// %i the build id, and %x the same with a slash after its first byte.
static const char *const in_user_folder[] = {
	"%f/.build-id/%x.debug",
	"%f/%x.debug",
	"%f/%i/debuginfo",
	"%f/%i.debug",
	"%f/%b",
	"%f%d/%b",
	"%f/.dwz/%b",
	"%f/%n.debug",
	"%f/%n",
};
static const char *const in_root[] = {
	"%f/usr/lib/debug/.build-id/%x.debug",
	"%f%d/%l",
	"%f%d/.debug/%b",
	"%f/usr/lib/debug%d/%b",
	"%f/%l", // dwz names its shared files by absolute path
};

static bool add_build_id(struct st_buf *out, struct st_str id, const char *separator)
{
	if (id.size < 2)
		return false;
	st_buf_hex_bytes(out, (struct st_str){ id.data, 1 });
	st_buf_str(out, st_str_of(separator));
	st_buf_hex_bytes(out, st_str_from(id, 1));
	return true;
}

static bool add_name(struct st_buf *out, struct st_str name)
{
	st_buf_str(out, name);
	return name.size > 0;
}

// False if the search lacks that part.
static bool add_part(struct st_buf *out, char part, const struct st_debug_search *search,
		     struct st_str folder)
{
	struct st_str name = st_str_after_last(search->path, '/');
	switch (part) {
	case 'f':
		st_buf_str(out, folder);
		return true;
	case 'd':
		return add_name(
			out, (struct st_str){ search->path.data, search->path.size - name.size });
	case 'n':
		return add_name(out, name);
	case 'l':
		return add_name(out, search->link);
	case 'b':
		return add_name(out, st_str_after_last(search->link, '/'));
	default:
		return add_build_id(out, search->build_id, part == 'x' ? "/" : "");
	}
}

static bool expand(struct st_buf *out, const char *pattern, const struct st_debug_search *search,
		   struct st_str folder)
{
	out->size = 0;
	for (; *pattern; pattern++) {
		if (*pattern != '%')
			st_buf_char(out, *pattern);
		else if (!add_part(out, *++pattern, search, folder))
			return false;
	}
	return !out->failed;
}

static bool has_crc(int fd, uint32_t expected)
{
	unsigned char piece[32 * ST_KIB];
	uLong crc = 0;
	for (size_t offset = 0; offset < MAX_CHECKSUMMED;) {
		ssize_t size = pread(fd, piece, sizeof piece, (off_t)offset);
		if (size <= 0)
			return size == 0 && crc == expected;
		crc = crc32(crc, piece, (uInt)size);
		offset += size;
	}
	return false;
}

// A stripped copy of the module has the right build id too, and must not end the search.
static bool is_useful(Elf *elf)
{
	return st_elf_section(elf, ".symtab") || st_elf_section(elf, ".debug_info") ||
	       st_elf_section(elf, ".debug_str");
}

static bool matches(const struct st_debug_search *search, Elf *elf, int fd)
{
	if (search->build_id.size)
		return st_str_equal(st_elf_build_id(elf), search->build_id);
	return search->has_crc && has_crc(fd, search->crc);
}

static bool try_path(const struct st_debug_search *search, const char *path,
		     struct st_debug_file *file)
{
	struct stat status;
	int fd = st_open_regular(path, 0, &status);
	if (fd < 0)
		return false;
	// The files of /proc have no size, and reading some of them takes their contents away.
	Elf *elf = status.st_size ? st_elf_begin(fd) : NULL;
	if (elf && is_useful(elf) && matches(search, elf, fd)) {
		*file = (struct st_debug_file){ elf, fd, strdup(path) };
		return true;
	}
	elf_end(elf);
	close(fd);
	return false;
}

static bool try_folder(const struct st_debug_search *search, struct st_str folder,
		       const char *const *patterns, size_t count, struct st_debug_file *file)
{
	struct st_buf path = { 0 };
	bool found = false;
	for (size_t i = 0; i < count && !found; i++)
		found = expand(&path, patterns[i], search, folder) &&
			try_path(search, st_buf_c_str(&path), file);
	st_buf_free(&path);
	return found;
}

bool st_debug_file_find(const struct st_debug_search *search, struct st_debug_file *file)
{
	for (struct st_str rest = search->folders; rest.size;) {
		struct st_str folder = st_str_split(&rest, ':');
		if (folder.size &&
		    try_folder(search, folder, in_user_folder, ST_COUNT(in_user_folder), file))
			return true;
	}
	struct st_buf root = { 0 };
	st_buf_printf(&root, "/proc/%u/root", search->pid);
	bool found = try_folder(search, ST_STR(""), in_root, ST_COUNT(in_root), file) ||
		     try_folder(search, st_buf_view(&root), in_root, ST_COUNT(in_root), file);
	st_buf_free(&root);
	return found;
}
