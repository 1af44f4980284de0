// Time spent in interrupts or in deferred work, by module and handler.
#include "sink/summary/sections.h"

#include "base/text.h"
#include "event/render.h"

#include <inttypes.h>
#include <stdlib.h>

struct row {
	uint64_t count, total, longest;
};

// An event is one run, or the sum of many. The key is the start of the printed row.
void st_kernel_time_add(struct st_kernel_time *table, struct st_view *view)
{
	static const enum st_field_role words[] = { ST_FIELD_KIND, ST_FIELD_OPERATION };
	const struct st_event *event = view->event;
	st_buf_set(&table->key, ST_STR("'"));
	st_text_escape(&table->key, event->path);
	st_buf_char(&table->key, '\'');
	for (size_t i = 0; i < ST_COUNT(words); i++) {
		struct st_str word = st_render_role(view, words[i]);
		st_buf_add(&table->key, " ", word.size > 0);
		st_text_escape(&table->key, word);
	}
	struct row *row = st_table_row(&table->rows, st_buf_view(&table->key), sizeof *row);
	uint64_t total =
		st_view_number(view, ST_FIELD_TOTAL_TIME, (uint64_t)ST_MAX(event->duration, 0));
	uint64_t longest = st_view_number(view, ST_FIELD_LONGEST_TIME, total);
	if (row)
		*row = (struct row){ row->count + st_view_number(view, ST_FIELD_COUNT, 1),
				     row->total + total, ST_MAX(row->longest, longest) };
}

static int by_total(const void *first, const void *second)
{
	const struct row *a = *(void *const *)first, *b = *(void *const *)second;
	return a->total != b->total ? ST_ORDER(b->total, a->total)
				    : st_str_order(st_map_key(a), st_map_key(b));
}

void st_kernel_time_format(const struct st_kernel_time *table, const char *title,
			   const struct st_page *page)
{
	size_t limit = st_page_limit(page, table->rows.count);
	struct row **rows =
		limit ? (struct row **)st_map_sorted(&table->rows, by_total, limit) : NULL;
	if (!rows)
		return;
	st_page_title(page, title);
	for (struct row **row = rows; *row; row++) {
		st_buf_str(page->out, st_map_key(*row));
		st_buf_printf(page->out, ", Total: %.3f ms (%" PRIu64 " event(s)), Longest: ",
			      (double)(*row)->total / ST_MILLISECOND, (*row)->count);
		st_format_duration(page->out, (int64_t)(*row)->longest);
		st_buf_char(page->out, '\n');
	}
	st_page_rest(page, table->rows.count);
	free(rows);
}

void st_kernel_time_free(struct st_kernel_time *table)
{
	st_map_free(&table->rows, NULL);
	st_buf_free(&table->key);
}
