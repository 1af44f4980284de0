// The names that DNS answers gave to addresses.
#include "sink/summary/sections.h"

#include "base/text.h"
#include "event/render.h"

struct host {
	uint8_t size;
	char name[255];
};

void st_hosts_add(struct st_map *hosts, struct st_view *view)
{
	const struct st_value *answers = st_view_find(view, ST_FIELD_ANSWERS);
	struct st_str name = view->event->path, address;
	if (!answers || name.size > sizeof((struct host *)NULL)->name)
		return;
	ST_EACH_VALUE(answer, answers) {
		st_render_scalar(view, answer, &address);
		struct host *host = st_table_row(hosts, address, sizeof *host);
		if (host) {
			host->size = (uint8_t)name.size;
			st_copy(host->name, name.data, name.size);
		}
	}
}

// "192.0.2.1:80" or "[2001:db8::1]:80", perhaps in quotes.
static const struct host *host_in(const struct st_map *hosts, struct st_str word)
{
	size_t port = st_str_after_last(word, ':').size;
	if (port == word.size)
		return NULL;
	word.size -= port + 1;
	if (st_str_starts(word, ST_STR("'")))
		word = st_str_from(word, 1);
	if (word.size > 2 && word.data[0] == '[')
		word = (struct st_str){ word.data + 1, word.size - 2 };
	return st_map_find(hosts, word);
}

void st_page_endpoints(const struct st_page *page, struct st_str text)
{
	for (struct st_str rest = text; rest.size;) {
		struct st_str word = st_str_split(&rest, ' ');
		const struct host *host =
			st_str_starts(rest, ST_STR("-> ")) ? NULL : host_in(page->hosts, word);
		st_text_escape(page->out, word);
		if (host) {
			ST_BUF_LITERAL(page->out, " (");
			st_text_escape(page->out, (struct st_str){ host->name, host->size });
			st_buf_char(page->out, ')');
		}
		if (word.data + word.size < text.data + text.size)
			st_buf_char(page->out, ' ');
	}
}
