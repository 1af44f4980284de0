// From what the user typed to clauses, and back.
#include "event/filter.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

#define FIELD_PREFIX "fields."

static const char *const keyword_names[] = {
	[ST_KEYWORD_PID] = "pid",	    [ST_KEYWORD_TID] = "tid",
	[ST_KEYWORD_LEVEL] = "level",	    [ST_KEYWORD_DURATION] = "duration",
	[ST_KEYWORD_PNAME] = "pname",	    [ST_KEYWORD_NAME] = "name",
	[ST_KEYWORD_PROVIDER] = "provider", [ST_KEYWORD_RESULT] = "result",
	[ST_KEYWORD_PATH] = "path",	    [ST_KEYWORD_FIELD] = "fields.NAME",
	[ST_KEYWORD_DETAILS] = "details",
};

// Longer spellings come before their prefixes. Those with `instead` are common mistakes.
static const struct spelling {
	const char *text, *instead;
	enum st_operator op;
	bool excludes;
} spellings[] = {
	{ "==", .instead = "=" },
	{ "=~", .instead = "~" },
	{ "~=", .instead = "~" },
	{ "=>", .instead = ">=" },
	{ "=<", .instead = "<=" },
	{ "!=", .instead = "<>" },
	{ "<>", .op = ST_OP_EQUAL, .excludes = true },
	{ "!~", .op = ST_OP_CONTAINS, .excludes = true },
	{ ">=", .op = ST_OP_AT_LEAST },
	{ "<=", .op = ST_OP_AT_MOST },
	{ "=", .op = ST_OP_EQUAL },
	{ "~", .op = ST_OP_CONTAINS },
	{ ">", .instead = ">=" },
	{ "<", .instead = "<=" },
};

static const struct {
	const char *name;
	enum st_level level;
} level_names[] = {
	{ "critical", ST_LEVEL_CRITICAL }, { "error", ST_LEVEL_ERROR },
	{ "warning", ST_LEVEL_WARNING },   { "info", ST_LEVEL_INFO },
	{ "debug", ST_LEVEL_DEBUG },	   { "verbose", ST_LEVEL_DEBUG },
};

struct parts {
	const char *whole;
	struct st_str keyword, value;
	const struct spelling *spelling;
};

static const struct spelling *spelling_at(struct st_str text)
{
	for (size_t i = 0; i < ST_COUNT(spellings); i++)
		if (st_str_starts(text, st_str_of(spellings[i].text)))
			return &spellings[i];
	return NULL;
}

// A value may be quoted, as the banner shows it, and so keep spaces at its ends.
static struct st_str unquote(struct st_str value)
{
	if (value.size >= 2 && (value.data[0] == '\'' || value.data[0] == '"') &&
	    value.data[value.size - 1] == value.data[0])
		return (struct st_str){ value.data + 1, value.size - 2 };
	return value;
}

static bool split(struct parts *parts, struct st_error *error)
{
	struct st_str text = st_str_trim(st_str_of(parts->whole));
	size_t at = 0;
	while (at < text.size && !(parts->spelling = spelling_at(st_str_from(text, at))))
		at++;
	if (!parts->spelling) {
		*parts = (struct parts){ parts->whole, ST_STR("name"), text,
					 spelling_at(ST_STR("~")) };
		if (text.size && !memchr(text.data, ' ', text.size))
			return true;
		return st_fail(
			error, EINVAL,
			"bad filter '%s': write KEYWORD OP VALUE, such as 'path ~ /etc', where OP is =, <>, >=, <=, ~ or !~",
			parts->whole);
	}
	parts->keyword = st_str_trim((struct st_str){ text.data, at });
	parts->value = unquote(st_str_trim(st_str_from(text, at + strlen(parts->spelling->text))));
	if (!parts->spelling->instead)
		return true;
	return st_fail(
		error, EINVAL,
		"bad filter '%s': there is no operator '%s'; write '%.*s %s %.*s' (the operators are =, <>, >=, <=, ~ and !~)",
		parts->whole, parts->spelling->text, (int)parts->keyword.size, parts->keyword.data,
		parts->spelling->instead, (int)parts->value.size, parts->value.data);
}

static bool parse_keyword(const struct parts *parts, struct st_clause *clause,
			  struct st_error *error)
{
	struct st_str word =
		st_text_is(parts->keyword, "eventname") ? ST_STR("name") : parts->keyword;
	size_t prefix = strlen(FIELD_PREFIX);
	st_filter_fold(&clause->name, word);
	clause->keyword = ST_KEYWORD_FIELD;
	if (word.size > prefix && st_text_is((struct st_str){ word.data, prefix }, FIELD_PREFIX))
		return true;
	for (clause->keyword = 0; clause->keyword < ST_COUNT(keyword_names); clause->keyword++)
		if (st_text_is(word, keyword_names[clause->keyword]))
			return true;
	struct st_buf known = { 0 };
	for (size_t i = 0; i < ST_COUNT(keyword_names); i++)
		st_buf_printf(&known, "%s%s", i ? ", " : "", keyword_names[i]);
	st_fail(error, EINVAL, "bad filter '%s': unknown keyword '%.*s'; choose from %s",
		parts->whole, (int)word.size, word.data, st_buf_c_str(&known));
	st_buf_free(&known);
	return false;
}

static bool parse_whole_number(struct st_str value, st_number *number)
{
	return st_parse_number(value, number) && *number >= 0 && *number <= UINT32_MAX &&
	       *number == (uint32_t)*number;
}

static bool parse_level(struct st_str value, st_number *number)
{
	for (size_t i = 0; i < ST_COUNT(level_names); i++) {
		*number = level_names[i].level;
		if (st_text_is(value, level_names[i].name))
			return true;
	}
	return parse_whole_number(value, number);
}

static bool parse_duration(struct st_str value, st_number *number)
{
	int64_t nanoseconds = 0;
	bool parsed = st_parse_duration(value, 0, &nanoseconds);
	*number = (st_number)nanoseconds;
	return parsed;
}

static const struct {
	bool (*parse)(struct st_str value, st_number *number);
	const char *expected;
} number_parsers[] = {
	[ST_KEYWORD_PID] = { parse_whole_number, "a number, as in 'pid = 812'" },
	[ST_KEYWORD_TID] = { parse_whole_number, "a number, as in 'tid = 812'" },
	[ST_KEYWORD_LEVEL] = { parse_level, "a number or critical, error, warning, info or debug" },
	[ST_KEYWORD_DURATION] = { parse_duration,
				  "a number with ns, us, ms, s, m or h, as in 'duration >= 10ms'" },
};

// A field's type is not known until an event has it, so its value is kept both ways.
static bool parse_field_number(struct st_str value, st_number *number)
{
	uint64_t bytes;
	if (st_parse_number(value, number))
		return true;
	if (!st_parse_size(value, &bytes))
		return false;
	*number = (st_number)bytes;
	return true;
}

static bool parse_value(const struct parts *parts, enum st_keyword keyword,
			struct st_condition *condition, struct st_error *error)
{
	condition->op = parts->spelling->op;
	condition->excludes = parts->spelling->excludes;
	condition->ascii = true;
	for (size_t i = 0; i < parts->value.size; i++)
		condition->ascii &= (uint8_t)parts->value.data[i] < 0x80;
	st_buf_str(&condition->typed, parts->value);
	st_filter_fold(&condition->folded, parts->value);
	if (condition->typed.failed || condition->folded.failed)
		return st_fail_memory(error);
	if (keyword == ST_KEYWORD_FIELD)
		condition->numeric = parse_field_number(parts->value, &condition->number);
	if (keyword >= ST_COUNT(number_parsers))
		return true;
	condition->numeric = number_parsers[keyword].parse(parts->value, &condition->number);
	return condition->numeric ||
	       st_fail(error, EINVAL, "bad filter '%s': %s takes %s", parts->whole,
		       keyword_names[keyword], number_parsers[keyword].expected);
}

static bool is_free_bound(const struct st_condition *condition, enum st_operator op)
{
	return condition->numeric && condition->op == op && !condition->other_bound;
}

// Bounds pair up into ranges, narrowest first, so the order in which they were typed is no matter.
static void pair_bounds(struct st_clause *clause)
{
	for (struct st_condition *each = clause->conditions; each; each = each->next)
		each->other_bound = NULL;
	for (;;) {
		struct st_condition *lower = NULL, *upper = NULL;
		for (struct st_condition *a = clause->conditions; a; a = a->next) {
			for (struct st_condition *b = clause->conditions; b; b = b->next) {
				if (is_free_bound(a, ST_OP_AT_LEAST) &&
				    is_free_bound(b, ST_OP_AT_MOST) && a->number <= b->number &&
				    (!lower ||
				     b->number - a->number < upper->number - lower->number)) {
					lower = a;
					upper = b;
				}
			}
		}
		if (!lower)
			return;
		lower->other_bound = upper;
		upper->other_bound = lower;
	}
}

static void free_clause(struct st_clause *clause)
{
	if (!clause)
		return;
	for (struct st_condition *each = clause->conditions, *next; each; each = next) {
		next = each->next;
		st_buf_free(&each->typed);
		st_buf_free(&each->folded);
		free(each);
	}
	st_buf_free(&clause->name);
	free(clause);
}

// Takes over `fresh`, which has one condition.
static void merge_clause(struct st_filter *filter, struct st_clause *fresh)
{
	struct st_clause **link = &filter->clauses;
	for (; *link && (*link)->keyword <= fresh->keyword; link = &(*link)->next) {
		if (!st_str_equal(st_buf_view(&(*link)->name), st_buf_view(&fresh->name)))
			continue;
		struct st_condition **last = &(*link)->conditions;
		while (*last)
			last = &(*last)->next;
		*last = fresh->conditions;
		fresh->conditions = NULL;
		if (is_free_bound(*last, ST_OP_AT_LEAST) || is_free_bound(*last, ST_OP_AT_MOST))
			pair_bounds(*link);
		free_clause(fresh);
		return;
	}
	fresh->next = *link;
	*link = fresh;
}

bool st_filter_add(struct st_filter *filter, const char *text, struct st_error *error)
{
	struct parts parts = { .whole = text };
	struct st_clause *clause = calloc(1, sizeof *clause);
	if (!clause || !(clause->conditions = calloc(1, sizeof *clause->conditions))) {
		free_clause(clause);
		return st_fail_memory(error);
	}
	if (!split(&parts, error) || !parse_keyword(&parts, clause, error) ||
	    !parse_value(&parts, clause->keyword, clause->conditions, error)) {
		free_clause(clause);
		return false;
	}
	merge_clause(filter, clause);
	return true;
}

static void describe_condition(struct st_buf *out, const struct st_clause *clause,
			       const struct st_condition *condition)
{
	const struct spelling *spelling = spellings;
	while (spelling->instead || spelling->op != condition->op ||
	       spelling->excludes != condition->excludes)
		spelling++;
	const char *quote = condition->numeric ? "" : "'";
	st_text_escape(out, st_buf_view(&clause->name));
	st_buf_printf(out, " %s %s", spelling->text, quote);
	st_text_escape(out, st_buf_view(&condition->typed));
	st_buf_str(out, st_str_of(quote));
}

static bool starts_alternative(const struct st_condition *condition)
{
	return !condition->excludes && !(condition->other_bound && condition->op == ST_OP_AT_MOST);
}

static void add_joiner(struct st_buf *out, size_t start, const char *joiner)
{
	if (out->size > start)
		st_buf_str(out, st_str_of(joiner));
}

static void describe_alternatives(struct st_buf *out, size_t start, const struct st_clause *clause)
{
	size_t count = 0;
	for (const struct st_condition *each = clause->conditions; each; each = each->next)
		count += starts_alternative(each);
	if (count == 0)
		return;
	add_joiner(out, start, " and ");
	st_buf_str(out, st_str_of(count > 1 ? "(" : ""));
	size_t first = out->size;
	for (const struct st_condition *each = clause->conditions; each; each = each->next) {
		if (!starts_alternative(each))
			continue;
		add_joiner(out, first, " or ");
		describe_condition(out, clause, each);
		if (each->other_bound) {
			ST_BUF_LITERAL(out, " and ");
			describe_condition(out, clause, each->other_bound);
		}
	}
	st_buf_str(out, st_str_of(count > 1 ? ")" : ""));
}

void st_filter_describe(const struct st_filter *filter, struct st_buf *out)
{
	size_t start = out->size;
	if (filter->failures_only)
		ST_BUF_LITERAL(out, "failed");
	for (const struct st_clause *clause = filter->clauses; clause; clause = clause->next) {
		describe_alternatives(out, start, clause);
		for (const struct st_condition *each = clause->conditions; each;
		     each = each->next) {
			if (each->excludes) {
				add_joiner(out, start, " and ");
				describe_condition(out, clause, each);
			}
		}
	}
}

void st_filter_free(struct st_filter *filter)
{
	for (struct st_clause *clause = filter->clauses, *next; clause; clause = next) {
		next = clause->next;
		free_clause(clause);
	}
	st_buf_free(&filter->details);
	st_buf_free(&filter->folded);
	*filter = (struct st_filter){ 0 };
}
