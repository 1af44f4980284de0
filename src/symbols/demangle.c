#include "symbols/demangle.h"

#include "base/units.h"

#include <setjmp.h>

// Back references let a name of a few hundred bytes stand for gigabytes.
#define MAX_DEMANGLED (16 * ST_KIB)
// The demangler takes stack in proportion to the name.
#define MAX_MANGLED ST_KIB

// From libsupc++: __cxa_demangle, but writing through a callback and allocating nothing, so that
// it can be abandoned.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __gcclibcxx_demangle_callback(const char *name, void (*add)(const char *, size_t, void *),
				  void *context);

struct writer {
	struct st_buf *out;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct writer *writer = context;
	if (writer->out->size + size > MAX_DEMANGLED || writer->out->failed)
		longjmp(writer->too_long, 1);
	st_buf_add(writer->out, piece, size);
}

static bool add_demangled(struct st_buf *out, const char *name)
{
	struct writer writer = { .out = out };
	if (setjmp(writer.too_long))
		return false;
	return __gcclibcxx_demangle_callback(name, add_piece, &writer) == 0;
}

void st_demangle(struct st_buf *out, struct st_str name)
{
	out->size = 0;
	if (st_str_starts(name, ST_STR("_Z")) && name.size <= MAX_MANGLED) {
		char terminated[MAX_MANGLED + 1] = { 0 };
		memcpy(terminated, name.data, name.size);
		if (add_demangled(out, terminated))
			return;
	}
	st_buf_set(out, name);
}
