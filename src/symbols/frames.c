// Joins what the symbol tables and DWARF say of an address into frames, and keeps them.
#include "symbols/module.h"

#include "base/units.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"

#include <stdlib.h>

#define NAME_BUDGET (512 * ST_MIB)

struct key {
	uint64_t module, offset, is_return;
};

static struct st_str intern(struct st_module_context *context, const struct st_buf *text)
{
	void *entry = text->failed ? NULL : st_map_obtain(&context->strings, st_buf_view(text), 0);
	return entry ? st_map_key(entry) : ST_STR("");
}

// Distributions build with a made-up relative folder, which would add nothing.
static void set_file(struct st_buf *out, const struct st_source_place *place)
{
	out->size = 0;
	if (!place->file)
		return;
	if (place->file[0] != '/' && place->folder && place->folder[0] == '/')
		st_buf_printf(out, "%s/", place->folder);
	st_buf_str(out, st_str_of(place->file));
}

static void describe(struct st_frame *frame, struct st_module *module, struct st_str function,
		     const struct st_source_place *place)
{
	struct st_buf text = { 0 };
	st_demangle(&text, function);
	frame->function = intern(module->context, &text);
	set_file(&text, place);
	frame->file = intern(module->context, &text);
	frame->line = place->line;
	frame->module = module->path;
	st_buf_free(&text);
}

// The symbol is preferred, as it has the name that callers know the function by.
static void describe_outermost(struct st_frame *frame, struct st_module *module, uint64_t address,
			       bool is_return, const struct st_source_places *places)
{
	const struct st_source_place *place = &places->at[places->count - 1];
	const struct st_range *symbol = st_ranges_find(&module->functions, address - is_return);
	describe(frame, module, symbol ? st_symtab_name(symbol) : st_str_of(place->function),
		 place);
	if (frame->function.size)
		frame->offset = address - (symbol ? symbol->start : places->function_start);
}

static bool resolve(struct st_frame *frame, struct st_module *module, uint64_t offset,
		    bool is_return)
{
	st_module_read_debug(module);
	uint64_t address = module->origin + offset;
	struct st_source_places places = { 0 };
	st_debug_info_find(&module->info, address - is_return, &places);
	places.count = ST_MAX(places.count, 1);
	size_t outer_count = places.count - 1;
	struct st_frame *outer = outer_count ? calloc(outer_count, sizeof *outer) : NULL;
	if (outer_count && !outer)
		return false;
	module->context->inlined_bytes += outer_count * sizeof *outer;
	for (size_t i = 0; i < outer_count; i++) {
		describe(frame, module, st_str_of(places.at[i].function), &places.at[i]);
		frame->module_offset = offset;
		frame->inlined_into = &outer[i];
		frame = &outer[i];
	}
	describe_outermost(frame, module, address, is_return, &places);
	frame->module_offset = offset;
	return true;
}

const struct st_frame *st_module_frames(struct st_module *module, uint64_t offset, bool is_return)
{
	struct st_module_context *context = module->context;
	const struct key key = { (uintptr_t)module, offset, is_return };
	struct st_frame *frame = st_map_find(&context->frames, ST_BYTES(key));
	if (frame ||
	    context->frames.bytes + context->strings.bytes + context->inlined_bytes > NAME_BUDGET)
		return frame;
	frame = st_map_obtain(&context->frames, ST_BYTES(key), sizeof *frame);
	if (!frame || resolve(frame, module, offset, is_return))
		return frame;
	st_map_remove(&context->frames, frame);
	return NULL;
}

static void free_outer_frames(void *innermost)
{
	free((void *)((struct st_frame *)innermost)->inlined_into);
}

void st_module_free_frames(struct st_module_context *context)
{
	st_map_free(&context->frames, free_outer_frames);
	st_map_free(&context->strings, NULL);
}
