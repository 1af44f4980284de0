#include "source/linux/bpf/prefilter.h"

#include <ctype.h>

// The programs pass any longer name, since the kernel may have cut it.
#define LONGEST_NAME (ST_COMM_SIZE - 2)
#define CASE_BIT 0x20

static bool add_pid_rule(struct st_prefilter *prefilter, const struct st_condition *condition)
{
	uint32_t number = (uint32_t)condition->number;
	struct st_pid_rule rule = { number, number, condition->excludes };
	if (condition->op == ST_OP_AT_LEAST)
		rule.highest = condition->other_bound ? (uint32_t)condition->other_bound->number
						      : UINT32_MAX;
	if (condition->op == ST_OP_AT_MOST)
		rule.lowest = condition->other_bound ? (uint32_t)condition->other_bound->number : 0;
	if (prefilter->pid_count == ST_MAX_PID_RULES)
		return false;
	prefilter->pids[prefilter->pid_count++] = rule;
	prefilter->pid_required |= !rule.excludes;
	return true;
}

static struct st_name_rule name_rule(const struct st_condition *condition, size_t start)
{
	struct st_name_rule rule = { .excludes = condition->excludes };
	uint8_t *value = (uint8_t *)rule.value + start, *mask = (uint8_t *)rule.mask + start;
	for (size_t i = 0; i < condition->folded.size; i++) {
		uint8_t byte = (uint8_t)condition->folded.data[i];
		mask[i] = islower(byte) ? UINT8_MAX - CASE_BIT : UINT8_MAX;
		value[i] = byte & mask[i];
	}
	if (condition->op == ST_OP_EQUAL || condition->op == ST_OP_AT_MOST)
		mask[condition->folded.size] = UINT8_MAX; // the name ends here
	return rule;
}

// One rule for each place at which the text could start.
static bool add_name_rules(struct st_prefilter *prefilter, const struct st_condition *condition)
{
	bool anchored = condition->op == ST_OP_EQUAL || condition->op == ST_OP_AT_LEAST;
	prefilter->name_required |= !condition->excludes;
	for (size_t start = 0;
	     start + condition->folded.size <= LONGEST_NAME && (start == 0 || !anchored); start++) {
		if (prefilter->name_count == ST_MAX_NAME_RULES)
			return false;
		prefilter->names[prefilter->name_count++] = name_rule(condition, start);
	}
	return condition->ascii;
}

void st_prefilter_build(struct st_prefilter *prefilter, const struct st_filter *filter)
{
	*prefilter = (struct st_prefilter){ 0 };
	for (const struct st_clause *clause = filter ? filter->clauses : NULL; clause;
	     clause = clause->next) {
		struct st_prefilter extended = *prefilter;
		bool fits =
			clause->keyword == ST_KEYWORD_PID || clause->keyword == ST_KEYWORD_PNAME;
		for (const struct st_condition *each = clause->conditions; fits && each;
		     each = each->next)
			fits = clause->keyword == ST_KEYWORD_PID ? add_pid_rule(&extended, each)
								 : add_name_rules(&extended, each);
		if (fits)
			*prefilter = extended;
	}
}
