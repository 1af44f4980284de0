// Whether an event passes a filter.
#include "event/filter.h"

#include "base/text.h"
#include "event/render.h"
#include "os/os.h"

#include <ctype.h>

// What a clause has found so far. A keyword can have several values: a path and the name that
// the program gave, or the elements of an array.
struct verdict {
	struct st_filter *filter;
	const struct st_clause *clause;
	bool included, excluded;
};

void st_filter_fold(struct st_buf *out, struct st_str text)
{
	while (text.size) {
		char first = text.data[0];
		uint32_t code = st_utf8_take(&text);
		if (code == ST_NOT_UTF8)
			st_buf_char(out, first);
		else
			st_utf8_add(out, code < 0x80 ? (uint32_t)tolower(first)
						     : st_os_lower_case(code));
	}
}

static bool matches_at(const char *text, struct st_str lower)
{
	for (size_t i = 0; i < lower.size; i++)
		if ((text[i] >= 'A' && text[i] <= 'Z' ? text[i] | 0x20 : text[i]) != lower.data[i])
			return false;
	return true;
}

static bool text_matches(struct st_filter *filter, const struct st_condition *condition,
			 struct st_str text)
{
	struct st_str wanted = st_buf_view(&condition->folded);
	if (!condition->ascii) {
		filter->folded.size = 0;
		st_filter_fold(&filter->folded, text);
		text = st_buf_view(&filter->folded);
	}
	if (text.size < wanted.size || (condition->op == ST_OP_EQUAL && text.size != wanted.size))
		return false;
	if (wanted.size == 0)
		return true;
	size_t slack = text.size - wanted.size;
	size_t first = condition->op == ST_OP_AT_MOST ? slack : 0;
	size_t last = condition->op == ST_OP_AT_LEAST ? 0 : slack;
	for (size_t at = first; at <= last; at++)
		if (matches_at(text.data + at, wanted))
			return true;
	return false;
}

static bool number_matches(const struct st_condition *condition, st_number number)
{
	const struct st_condition *other = condition->other_bound;
	if (condition->op == ST_OP_AT_LEAST)
		return number >= condition->number && (!other || number <= other->number);
	if (condition->op == ST_OP_AT_MOST)
		return number <= condition->number && (!other || number >= other->number);
	return number == condition->number;
}

// A value may be offered as a number, as text or, like a signal, as both.
static void offer(struct verdict *verdict, const st_number *number, const struct st_str *text)
{
	for (const struct st_condition *each = verdict->clause->conditions; each;
	     each = each->next) {
		bool match = number && each->numeric
				     ? number_matches(each, *number)
				     : text && text_matches(verdict->filter, each, *text);
		*(each->excludes ? &verdict->excluded : &verdict->included) |= match;
	}
}

static void offer_number(struct verdict *verdict, bool present, int64_t number)
{
	if (present)
		offer(verdict, &(st_number){ (st_number)number }, NULL);
}

static void offer_text(struct verdict *verdict, struct st_str text)
{
	offer(verdict, NULL, &text);
}

static void offer_scalar(struct verdict *verdict, struct st_view *view,
			 const struct st_value *value)
{
	struct st_str text;
	st_render_scalar(view, value, &text);
	// A mode is typed as it is shown, and "0644" is not six hundred and forty-four.
	if (value->kind == ST_VALUE_BYTES || value->field->style == ST_STYLE_OCTAL) {
		offer_text(verdict, text);
		return;
	}
	st_number number = value->kind == ST_VALUE_REAL	    ? (st_number)value->real
			   : value->kind == ST_VALUE_SIGNED ? (st_number)(int64_t)value->number
							    : (st_number)value->number;
	offer(verdict, &number, &text);
}

// Offers what `path`, such as "peer.port", names below `value`.
static void offer_field(struct verdict *verdict, struct st_view *view, const struct st_value *value,
			struct st_str path)
{
	if (value->kind < ST_VALUE_ARRAY && path.size == 0)
		offer_scalar(verdict, view, value);
	ST_EACH_VALUE(child, value) {
		size_t size = child->field->name.size;
		if (value->kind == ST_VALUE_ARRAY || path.size == 0)
			offer_field(verdict, view, child, path);
		else if (size <= path.size && (size == path.size || path.data[size] == '.') &&
			 matches_at(child->field->name.data, (struct st_str){ path.data, size }))
			offer_field(verdict, view, child,
				    st_str_from(path, ST_MIN(size + 1, path.size)));
	}
}

static void offer_paths(struct verdict *verdict, struct st_view *view)
{
	struct st_str given = st_render_role(view, ST_FIELD_GIVEN_PATH);
	if (given.size)
		offer_text(verdict, given);
	offer_text(verdict, view->event->path);
}

static void offer_details(struct verdict *verdict, struct st_view *view)
{
	struct st_buf *details = &verdict->filter->details;
	details->size = 0;
	st_render_details(details, view);
	offer_text(verdict, st_buf_view(details));
}

static void offer_keyword(struct verdict *verdict, struct st_view *view)
{
	const struct st_event *event = view->event;
	struct st_str name = st_buf_view(&verdict->clause->name);
	switch (verdict->clause->keyword) {
	case ST_KEYWORD_PID:
		return offer_number(verdict, event->pid != ST_NO_ID, event->pid);
	case ST_KEYWORD_TID:
		return offer_number(verdict, event->tid != ST_NO_ID, event->tid);
	case ST_KEYWORD_LEVEL:
		return offer_number(verdict, true, event->level);
	case ST_KEYWORD_DURATION:
		return offer_number(verdict, event->duration != ST_NO_DURATION, event->duration);
	case ST_KEYWORD_PNAME:
		return offer_text(verdict, event->process_name);
	case ST_KEYWORD_NAME:
		return offer_text(verdict, event->schema->name);
	case ST_KEYWORD_PROVIDER:
		return offer_text(verdict, event->schema->provider);
	case ST_KEYWORD_RESULT:
		return offer_text(verdict, event->result);
	case ST_KEYWORD_PATH:
		return offer_paths(verdict, view);
	case ST_KEYWORD_FIELD:
		st_str_split(&name, '.');
		return offer_field(verdict, view, st_view_fields(view), name);
	case ST_KEYWORD_DETAILS:
		return offer_details(verdict, view);
	}
}

static bool clause_passes(struct st_filter *filter, const struct st_clause *clause,
			  struct st_view *view)
{
	struct verdict verdict = { filter, clause, .included = true };
	for (const struct st_condition *each = clause->conditions; each; each = each->next)
		verdict.included &= each->excludes;
	offer_keyword(&verdict, view);
	return verdict.included && !verdict.excluded;
}

bool st_filter_passes(struct st_filter *filter, struct st_view *view)
{
	// What was lost might have passed, so the gap always shows.
	if (view->event->schema->role == ST_ROLE_LOST)
		return true;
	if (filter->failures_only && view->event->outcome == ST_OUTCOME_FINE)
		return false;
	for (const struct st_clause *clause = filter->clauses; clause; clause = clause->next)
		if (!clause_passes(filter, clause, view))
			return false;
	return true;
}
