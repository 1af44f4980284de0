// Errors by path. Most failed look-ups are steps along a search path, so those that the same
// process made good under the same file name are set apart from those that it never did.
#include "sink/summary/sections.h"

#include "base/text.h"
#include "event/render.h"

#include <inttypes.h>
#include <stdlib.h>

// Every row starts with this. Rows print most frequent first, then in order of appearance.
struct tally {
	uint64_t count, serial;
};

enum fate {
	NEVER_FOUND,
	FOUND_ELSEWHERE,
	APPEARED_LATER
};

struct miss {
	struct tally tally;
	enum fate fate;
	bool in_search;
	struct miss *next_in_search;
};

struct search {
	struct miss *misses;
};

static void *count_row(struct st_failures *failures, struct st_map *table, struct st_str key,
		       size_t size)
{
	struct tally *tally = st_table_row(table, key, size);
	if (!tally)
		failures->left_out++;
	else if (tally->count++ == 0)
		tally->serial = table->count;
	return tally;
}

static struct st_str search_key(struct st_failures *failures, uint32_t pid, struct st_str path)
{
	st_buf_set(&failures->key, ST_BYTES(pid));
	st_buf_str(&failures->key, st_str_after_last(st_str_after_last(path, '/'), '\\'));
	return st_buf_view(&failures->key);
}

static void add_miss(struct st_failures *failures, const struct st_event *event)
{
	struct miss *miss = count_row(failures, &failures->misses, event->path, sizeof *miss);
	if (!miss || miss->in_search)
		return;
	struct st_str key = search_key(failures, event->pid, event->path);
	struct search *search = st_table_row(&failures->searches, key, sizeof *search);
	if (search) {
		miss->in_search = true;
		miss->next_in_search = search->misses;
		search->misses = miss;
	}
}

static void end_search(struct st_failures *failures, const struct st_event *event,
		       struct st_str name)
{
	struct search *search =
		st_map_find(&failures->searches, search_key(failures, event->pid, name));
	if (!search)
		return;
	for (struct miss *miss = search->misses; miss; miss = miss->next_in_search) {
		miss->in_search = false;
		if (miss->fate == NEVER_FOUND) {
			miss->fate = FOUND_ELSEWHERE;
			count_row(failures, &failures->finds, event->path, sizeof(struct tally));
		}
	}
	st_map_remove(&failures->searches, search);
}

static void note_existence(struct st_failures *failures, struct st_str path)
{
	struct miss *miss = path.size ? st_map_find(&failures->misses, path) : NULL;
	if (miss && miss->fate == NEVER_FOUND)
		miss->fate = APPEARED_LATER;
}

static void add_success(struct st_failures *failures, struct st_view *view)
{
	const struct st_event *event = view->event;
	enum st_role role = event->schema->role;
	if (failures->misses.count == 0 ||
	    (role != ST_ROLE_LOOKUP && role != ST_ROLE_CREATE && role != ST_ROLE_PROCESS_EXEC))
		return;
	note_existence(failures, st_render_role(view, ST_FIELD_NEW_PATH));
	note_existence(failures, event->path);
	// A link resolves to another name: libz.so.1 is found as libz.so.1.2.13.
	struct st_str given = st_render_role(view, ST_FIELD_GIVEN_PATH);
	note_existence(failures, given);
	if (role != ST_ROLE_CREATE)
		end_search(failures, event, given.size ? given : event->path);
}

// The key is the printed row, less its count.
static void add_error(struct st_failures *failures, struct st_view *view)
{
	const struct st_event *event = view->event;
	struct st_buf *key = &failures->key;
	struct st_str path = event->path;
	// Each attempt to connect comes from a new local port.
	if (event->schema->role == ST_ROLE_CONNECT)
		path = st_str_after_last(path, ' ');
	st_buf_set(key, path.size ? ST_STR("'") : ST_STR(""));
	st_text_escape(key, path.size ? path : st_render_role(view, ST_FIELD_OPERATION));
	st_buf_str(key, path.size ? ST_STR("' ") : key->size ? ST_STR(" ") : ST_STR(""));
	st_text_escape(key, event->schema->name);
	ST_BUF_LITERAL(key, " -> ");
	st_text_escape(key, event->result);
	count_row(failures, &failures->errors, st_buf_view(key), sizeof(struct tally));
}

void st_failures_add(struct st_failures *failures, struct st_view *view)
{
	const struct st_event *event = view->event;
	enum st_role role = event->schema->role;
	if (event->outcome == ST_OUTCOME_FINE)
		add_success(failures, view);
	else if (event->outcome == ST_OUTCOME_ROUTINE)
		failures->routine++;
	else if (event->outcome == ST_OUTCOME_NOT_FOUND && event->path.size &&
		 (role == ST_ROLE_LOOKUP || role == ST_ROLE_PROCESS_EXEC))
		add_miss(failures, event);
	else if (event->result.size)
		add_error(failures, view);
}

static int by_count(const void *first, const void *second)
{
	const struct tally *a = *(void *const *)first, *b = *(void *const *)second;
	return a->count != b->count ? ST_ORDER(b->count, a->count) : ST_ORDER(a->serial, b->serial);
}

struct listing {
	const char *heading, *quote, *unit;
	uint64_t least_count_shown;
	bool (*includes)(const void *row);
};

static void format_row(const struct st_page *page, const struct listing *listing,
		       const struct tally *row)
{
	struct st_buf *out = page->out;
	st_buf_printf(out, "  %s", listing->quote);
	st_page_endpoints(page, st_map_key(row));
	st_buf_str(out, st_str_of(listing->quote));
	if (row->count >= listing->least_count_shown)
		st_buf_printf(out, " (%" PRIu64 " %s)", row->count, listing->unit);
	st_buf_char(out, '\n');
}

static void format_listing(const struct st_page *page, const struct st_map *table,
			   const struct listing *listing)
{
	void **rows = st_map_sorted(table, by_count, SIZE_MAX);
	size_t count = 0;
	for (size_t i = 0; rows && i < table->count; i++)
		if (!listing->includes || listing->includes(rows[i]))
			rows[count++] = rows[i];
	if (count)
		st_buf_printf(page->out, "%s:\n", listing->heading);
	for (size_t i = 0; rows && i < st_page_limit(page, count); i++)
		format_row(page, listing, rows[i]);
	st_page_rest(page, count);
	free(rows);
}

static bool never_found(const void *row)
{
	return ((const struct miss *)row)->fate == NEVER_FOUND;
}

static bool appeared_later(const void *row)
{
	return ((const struct miss *)row)->fate == APPEARED_LATER;
}

void st_failures_format(const struct st_failures *failures, const struct st_page *page)
{
	if (!failures->errors.count && !failures->misses.count)
		return;
	st_page_title(page, "Failures");
	format_listing(page, &failures->errors,
		       &(struct listing){ "Errors", "", "times", 2, NULL });
	format_listing(
		page, &failures->misses,
		&(struct listing){ "Looked for and never found", "'", "times", 2, never_found });
	format_listing(page, &failures->finds,
		       &(struct listing){ "Found after misses elsewhere on a search path", "'",
					  "missed", 1, NULL });
	format_listing(page, &failures->misses,
		       &(struct listing){ "Missing at first, there later", "'", "times", 2,
					  appeared_later });
	if (failures->routine)
		st_buf_printf(page->out,
			      "Routine refusals, such as EAGAIN and ENOTTY: %" PRIu64 "\n",
			      failures->routine);
	if (failures->left_out)
		st_buf_printf(page->out,
			      "(%" PRIu64 " more failures came after the table was full)\n",
			      failures->left_out);
}

void st_failures_free(struct st_failures *failures)
{
	st_map_free(&failures->errors, NULL);
	st_map_free(&failures->misses, NULL);
	st_map_free(&failures->searches, NULL);
	st_map_free(&failures->finds, NULL);
	st_buf_free(&failures->key);
}
