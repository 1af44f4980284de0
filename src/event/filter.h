// The filter language: KEYWORD OP VALUE. docs/filters.md has its rules.
#pragma once

#include "base/units.h"
#include "event/payload.h"

enum st_keyword {
	ST_KEYWORD_PID,
	ST_KEYWORD_TID,
	ST_KEYWORD_LEVEL,
	ST_KEYWORD_DURATION,
	ST_KEYWORD_PNAME,
	ST_KEYWORD_NAME,
	ST_KEYWORD_PROVIDER,
	ST_KEYWORD_RESULT,
	ST_KEYWORD_PATH,
	ST_KEYWORD_FIELD,
	ST_KEYWORD_DETAILS,
};

enum st_operator {
	ST_OP_EQUAL,
	ST_OP_AT_LEAST, // on text, "starts with"
	ST_OP_AT_MOST,	// on text, "ends with"
	ST_OP_CONTAINS,
};

struct st_condition {
	enum st_operator op;
	bool excludes;	      // "<>" and "!~"
	struct st_buf typed;  // the value as given
	struct st_buf folded; // the value in lower case
	bool ascii, numeric;
	st_number number;
	// The two ends of a range point at each other.
	struct st_condition *other_bound;
	struct st_condition *next;
};

// The conditions on one keyword.
struct st_clause {
	enum st_keyword keyword;
	struct st_buf name; // as the banner shows it: "pid", "fields.size"
	struct st_condition *conditions;
	struct st_clause *next;
};

// A zeroed filter passes everything.
struct st_filter {
	struct st_clause *clauses; // cheapest first
	bool failures_only;
	struct st_buf details, folded;
};

bool st_filter_add(struct st_filter *filter, const char *text, struct st_error *error);
// As the filter was understood: "(pid = 1 or pid = 2) and name ~ 'Read'".
void st_filter_describe(const struct st_filter *filter, struct st_buf *out);
bool st_filter_passes(struct st_filter *filter, struct st_view *view);
void st_filter_free(struct st_filter *filter);

// Lower case, by the rule that matching uses.
void st_filter_fold(struct st_buf *out, struct st_str text);
