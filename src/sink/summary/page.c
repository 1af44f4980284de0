// What the summary's sections share.
#include "sink/summary/sections.h"

void st_page_title(const struct st_page *page, const char *title)
{
	static const char rule[] = "--------------------------------";
	int width = (int)(strlen(rule) + strlen(title)) / 2;
	st_buf_printf(page->out, "\n%s\n%*s\n%s\n", rule, width, title, rule);
}

size_t st_page_limit(const struct st_page *page, size_t count)
{
	return page->complete ? count : ST_MIN(count, ST_TOP_ROWS);
}

void st_page_rest(const struct st_page *page, size_t count)
{
	size_t rest = count - st_page_limit(page, count);
	if (rest)
		st_buf_printf(page->out, "... and %zu more (-v shows all)\n", rest);
}

void *st_table_row(struct st_map *table, struct st_str key, size_t row_size)
{
	return table->bytes < ST_TABLE_BUDGET ? st_map_obtain(table, key, row_size)
					      : st_map_find(table, key);
}
