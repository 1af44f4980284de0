// The summary's sections. Each starts zeroed, takes events, and prints itself if it has rows.
#pragma once

#include "base/map.h"
#include "base/units.h"
#include "event/payload.h"

// A table that holds this much takes no new rows, and says what it has left out.
#define ST_TABLE_BUDGET (16 * ST_MIB)
#define ST_TOP_ROWS 20

struct st_page {
	struct st_buf *out;
	bool complete;
	const struct st_map *hosts;
};

void st_page_title(const struct st_page *page, const char *title);
// How many of `count` rows to print.
size_t st_page_limit(const struct st_page *page, size_t count);
// Says how many of `count` rows were not printed, if any.
void st_page_rest(const struct st_page *page, size_t count);
// Adds text, escaped, with the name beside each remote address that has one.
void st_page_endpoints(const struct st_page *page, struct st_str text);
void st_hosts_add(struct st_map *hosts, struct st_view *view);
// The key's row. NULL if it is new and the table is full.
void *st_table_row(struct st_map *table, struct st_str key, size_t row_size);

struct st_process_tree {
	struct st_map nodes;   // by serial number
	struct st_map running; // pid to node
	struct st_process_node *first_root, *last_root, *recent;
	uint64_t left_out;
};

void st_process_tree_add(struct st_process_tree *tree, struct st_view *view);
void st_process_tree_add_known(struct st_process_tree *tree,
			       const struct st_known_process *process);
void st_process_tree_format(struct st_process_tree *tree, const struct st_page *page);
void st_process_tree_free(struct st_process_tree *tree);

struct st_traffic_row {
	uint64_t in, out;
};

struct st_traffic {
	struct st_map rows; // by path
	struct st_traffic_row *recent, left_out;
};

struct st_traffic_words {
	const char *title, *quote, *out, *in;
};

void st_traffic_add(struct st_traffic *traffic, struct st_view *view);
void st_traffic_format(const struct st_traffic *traffic, const struct st_traffic_words *words,
		       const struct st_page *page);

struct st_timed {
	struct st_map rows;
	struct st_buf key;
	uint64_t left_out;
};

void st_timed_add_call(struct st_timed *table, const struct st_event *event, bool starts);
void st_timed_add_runs(struct st_timed *table, struct st_view *view);
void st_timed_format(const struct st_timed *table, const char *title, bool calls,
		     const struct st_page *page);
void st_timed_free(struct st_timed *table);

struct st_failures {
	struct st_map errors;	// by path, result and operation
	struct st_map misses;	// by path
	struct st_map searches; // by process and file name: the misses that it has yet to make good
	struct st_map finds;	// by the path at which a search ended
	struct st_buf key;
	uint64_t routine, left_out;
};

void st_failures_add(struct st_failures *failures, struct st_view *view);
void st_failures_format(const struct st_failures *failures, const struct st_page *page);
void st_failures_free(struct st_failures *failures);
