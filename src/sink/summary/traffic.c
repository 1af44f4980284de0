// Bytes moved, by file or by connection.
#include "sink/summary/sections.h"

#include <stdlib.h>

void st_traffic_add(struct st_traffic *traffic, struct st_view *view)
{
	const struct st_event *event = view->event;
	uint64_t size = st_view_number(view, ST_FIELD_SIZE, 0);
	if (size == 0)
		return;
	if (!traffic->recent || !st_str_equal(st_map_key(traffic->recent), event->path))
		traffic->recent =
			st_table_row(&traffic->rows, event->path, sizeof *traffic->recent);
	struct st_traffic_row *row = traffic->recent ? traffic->recent : &traffic->left_out;
	*(event->schema->role == ST_ROLE_INPUT ? &row->in : &row->out) += size;
}

static int by_total(const void *first, const void *second)
{
	const struct st_traffic_row *a = *(void *const *)first, *b = *(void *const *)second;
	int order = ST_ORDER(b->in + b->out, a->in + a->out);
	return order ? order : st_str_order(st_map_key(a), st_map_key(b));
}

static void format_sizes(struct st_buf *out, const struct st_traffic_words *words,
			 const struct st_traffic_row *row)
{
	ST_BUF_LITERAL(out, " Total: ");
	st_format_size(out, row->in + row->out);
	st_buf_printf(out, ", %s: ", words->out);
	st_format_size(out, row->out);
	st_buf_printf(out, ", %s: ", words->in);
	st_format_size(out, row->in);
	st_buf_char(out, '\n');
}

void st_traffic_format(const struct st_traffic *traffic, const struct st_traffic_words *words,
		       const struct st_page *page)
{
	size_t limit = st_page_limit(page, traffic->rows.count);
	void **rows = limit ? st_map_sorted(&traffic->rows, by_total, limit) : NULL;
	if (!rows)
		return;
	st_page_title(page, words->title);
	for (size_t i = 0; i < limit; i++) {
		st_buf_str(page->out, st_str_of(words->quote));
		st_page_endpoints(page, st_map_key(rows[i]));
		st_buf_str(page->out, st_str_of(words->quote));
		format_sizes(page->out, words, rows[i]);
	}
	st_page_rest(page, traffic->rows.count);
	if (traffic->left_out.in || traffic->left_out.out) {
		ST_BUF_LITERAL(page->out, "(others, first seen after the table was full)");
		format_sizes(page->out, words, &traffic->left_out);
	}
	free(rows);
}
