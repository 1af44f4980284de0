// How often something ran and for how long: RPC calls, interrupts and deferred work.
#include "sink/summary/sections.h"

#include "base/text.h"
#include "event/render.h"

#include <inttypes.h>
#include <stdlib.h>

struct row {
	uint64_t count, failures, total, longest;
};

static struct row *row_for(struct st_timed *table, struct st_str key)
{
	struct row *row = st_table_row(&table->rows, key, sizeof *row);
	table->left_out += !row;
	return row;
}

// As in wtrace, it is the starts that count.
void st_timed_add_call(struct st_timed *table, const struct st_event *event, bool starts)
{
	struct row *row =
		starts ? row_for(table, event->path) : st_map_find(&table->rows, event->path);
	uint64_t duration = (uint64_t)ST_MAX(event->duration, 0);
	if (row)
		*row = (struct row){ row->count + starts,
				     row->failures + (event->outcome != ST_OUTCOME_FINE),
				     row->total + duration, ST_MAX(row->longest, duration) };
}

// An event is one run, or the sum of many.
void st_timed_add_runs(struct st_timed *table, struct st_view *view)
{
	static const enum st_field_role words[] = { ST_FIELD_KIND, ST_FIELD_OPERATION };
	const struct st_event *event = view->event;
	st_buf_set(&table->key, ST_STR("'"));
	st_buf_str(&table->key, event->path);
	st_buf_char(&table->key, '\'');
	for (size_t i = 0; i < ST_COUNT(words); i++) {
		struct st_str word = st_render_role(view, words[i]);
		st_buf_add(&table->key, " ", word.size > 0);
		st_buf_str(&table->key, word);
	}
	struct row *row = row_for(table, st_buf_view(&table->key));
	uint64_t total =
		st_view_number(view, ST_FIELD_TOTAL_TIME, (uint64_t)ST_MAX(event->duration, 0));
	uint64_t longest = st_view_number(view, ST_FIELD_LONGEST_TIME, total);
	if (row)
		*row = (struct row){ row->count + st_view_number(view, ST_FIELD_COUNT, 1), 0,
				     row->total + total, ST_MAX(row->longest, longest) };
}

static int by_total(const void *first, const void *second)
{
	const struct row *a = *(void *const *)first, *b = *(void *const *)second;
	return a->total != b->total ? ST_ORDER(b->total, a->total)
				    : st_str_order(st_map_key(a), st_map_key(b));
}

static int by_count(const void *first, const void *second)
{
	const struct row *a = *(void *const *)first, *b = *(void *const *)second;
	return a->count != b->count ? ST_ORDER(b->count, a->count) : by_total(first, second);
}

static void format_row(const struct st_page *page, const struct row *row, bool calls)
{
	double milliseconds = (double)row->total / ST_MILLISECOND;
	if (calls) {
		st_page_endpoints(page, st_map_key(row));
		st_buf_printf(page->out, " calls: %" PRIu64 ", failed: %" PRIu64 ", Total: %.3f ms",
			      row->count, row->failures, milliseconds);
	} else {
		st_text_escape(page->out, st_map_key(row));
		st_buf_printf(page->out, ", Total: %.3f ms (%" PRIu64 " event(s))", milliseconds,
			      row->count);
	}
	ST_BUF_LITERAL(page->out, ", Longest: ");
	st_format_duration(page->out, (int64_t)row->longest);
	st_buf_char(page->out, '\n');
}

void st_timed_format(const struct st_timed *table, const char *title, bool calls,
		     const struct st_page *page)
{
	size_t limit = st_page_limit(page, table->rows.count);
	void **rows =
		limit ? st_map_sorted(&table->rows, calls ? by_count : by_total, limit) : NULL;
	if (!rows)
		return;
	st_page_title(page, title);
	for (size_t i = 0; i < limit; i++)
		format_row(page, rows[i], calls);
	st_page_rest(page, table->rows.count);
	if (table->left_out)
		st_buf_printf(page->out, "(%" PRIu64 " more came after the table was full)\n",
			      table->left_out);
	free(rows);
}

void st_timed_free(struct st_timed *table)
{
	st_map_free(&table->rows, NULL);
	st_buf_free(&table->key);
}
