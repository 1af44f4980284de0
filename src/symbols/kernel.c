#include "symbols/kernel.h"

#include "base/units.h"
#include "symbols/files.h"

#include <limits.h>

// The list gives no sizes: a function ends at the next symbol, or after this much.
#define MAX_FUNCTION (64 * ST_KIB)
// The rank of a symbol that only ends the function before it.
#define NOT_CODE INT_MIN

struct line {
	uint64_t address;
	struct st_str type, name, module;
};

// "ffffffffc0201000 t name\t[module]"
static bool take_line(struct st_str *text, struct line *line)
{
	struct st_str rest = st_str_split(text, '\n');
	if (!st_take_hex(&rest, ' ', &line->address))
		return false;
	line->type = st_str_split(&rest, ' ');
	line->name = st_str_split(&rest, '\t');
	st_str_split(&rest, '[');
	line->module = st_str_split(&rest, ']');
	return line->type.size == 1 && line->name.size;
}

static bool is_code(const struct line *line)
{
	int type = line->type.data[0] | 0x20;
	return (type == 't' || type == 'w') && !st_str_equal(line->name, ST_STR("_etext")) &&
	       !st_str_equal(line->name, ST_STR("_einittext"));
}

static void index_text(struct st_kernel_symbols *symbols)
{
	for (struct st_str rest = st_buf_view(&symbols->text); rest.data && rest.size;) {
		size_t position = symbols->text.size - rest.size;
		struct line line;
		// Under kptr_restrict every address reads as zero.
		if (!take_line(&rest, &line) || line.address == 0)
			continue;
		int rank = is_code(&line) ? st_rank_name(line.name) : NOT_CODE;
		uint64_t end = line.address + ST_MIN(MAX_FUNCTION, UINT64_MAX - line.address);
		st_ranges_add(&symbols->ranges,
			      (struct st_range){ line.address, end, position, rank });
	}
	// With symbols missing, their addresses would be given to their neighbours.
	if (symbols->text.failed || symbols->ranges.items.failed)
		st_ranges_free(&symbols->ranges);
	st_ranges_sort(&symbols->ranges);
	symbols->loaded = true;
}

void st_kernel_symbols_parse(struct st_kernel_symbols *symbols, struct st_str text)
{
	if (text.size)
		st_buf_set(&symbols->text, text);
	index_text(symbols);
}

bool st_kernel_symbols_find(struct st_kernel_symbols *symbols, uint64_t address, bool is_return,
			    struct st_kernel_frame *frame)
{
	if (!symbols->loaded) {
		st_read_proc(&symbols->text, "/proc/kallsyms");
		index_text(symbols);
	}
	const struct st_range *range = st_ranges_find(&symbols->ranges, address - is_return);
	if (!range || range->rank == NOT_CODE)
		return false;
	struct st_str text = st_str_from(st_buf_view(&symbols->text), range->value);
	struct line line = { 0 };
	take_line(&text, &line);
	frame->function = line.name;
	frame->module = line.module.size ? line.module : ST_STR("kernel");
	frame->offset = address - range->start;
	return true;
}

void st_kernel_symbols_free(struct st_kernel_symbols *symbols)
{
	st_buf_free(&symbols->text);
	st_ranges_free(&symbols->ranges);
	symbols->loaded = false;
}
