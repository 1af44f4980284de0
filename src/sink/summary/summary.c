#include "sink/summary/summary.h"

#include "sink/summary/sections.h"

#include <stdlib.h>

static const struct {
	enum st_handler handler;
	struct st_traffic_words words;
} traffic_sections[] = {
	{ ST_HANDLER_FILE, { "File I/O", "'", "Writes", "Reads" } },
	{ ST_HANDLER_TCP, { "TCP/IP", "", "Sent", "Received" } },
	{ ST_HANDLER_UDP, { "UDP", "", "Sent", "Received" } },
};

enum {
	CLIENT_CALLS,
	SERVER_CALLS,
	DEFERRED_WORK,
	INTERRUPTS,
	TIMED_SECTIONS
};
static const char *const timed_titles[TIMED_SECTIONS] = { "RPC (client calls)",
							  "RPC (server calls)", "DPC", "ISR" };

struct st_summary {
	struct st_process_tree processes;
	struct st_traffic traffic[ST_COUNT(traffic_sections)];
	struct st_timed timed[TIMED_SECTIONS];
	struct st_map hosts;
	struct st_failures failures;
};

struct st_summary *st_summary_new(void)
{
	return calloc(1, sizeof(struct st_summary));
}

static void add_by_role(struct st_summary *summary, struct st_view *view, enum st_role role)
{
	if (role >= ST_ROLE_CLIENT_CALL_START && role <= ST_ROLE_SERVER_CALL_END)
		st_timed_add_call(&summary->timed[role <= ST_ROLE_CLIENT_CALL_END ? CLIENT_CALLS
										  : SERVER_CALLS],
				  view->event,
				  role == ST_ROLE_CLIENT_CALL_START ||
					  role == ST_ROLE_SERVER_CALL_START);
	else if (role == ST_ROLE_INTERRUPT || role == ST_ROLE_DEFERRED_WORK)
		st_timed_add_runs(
			&summary->timed[role == ST_ROLE_INTERRUPT ? INTERRUPTS : DEFERRED_WORK],
			view);
	else if (role == ST_ROLE_NAME_RESOLVED)
		st_hosts_add(&summary->hosts, view);
	st_failures_add(&summary->failures, view);
}

void st_summary_add(struct st_summary *summary, struct st_view *view)
{
	const struct st_event *event = view->event;
	enum st_role role = event->schema->role;
	if (event->repeats)
		return;
	if (event->pid != ST_NO_ID)
		st_process_tree_add(&summary->processes, view);
	if ((role != ST_ROLE_INPUT && role != ST_ROLE_OUTPUT) ||
	    event->outcome != ST_OUTCOME_FINE) {
		add_by_role(summary, view, role);
		return;
	}
	for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
		if (event->schema->handler == traffic_sections[i].handler)
			st_traffic_add(&summary->traffic[i], view);
}

void st_summary_add_process(struct st_summary *summary, const struct st_known_process *process)
{
	st_process_tree_add_known(&summary->processes, process);
}

void st_summary_format(struct st_summary *summary, bool complete, struct st_buf *out)
{
	struct st_page page = { out, complete, &summary->hosts };
	st_process_tree_format(&summary->processes, &page);
	for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
		st_traffic_format(&summary->traffic[i], &traffic_sections[i].words, &page);
	for (size_t i = 0; i < TIMED_SECTIONS; i++)
		st_timed_format(&summary->timed[i], timed_titles[i], i <= SERVER_CALLS, &page);
	st_failures_format(&summary->failures, &page);
}

void st_summary_free(struct st_summary *summary)
{
	if (!summary)
		return;
	st_process_tree_free(&summary->processes);
	for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
		st_map_free(&summary->traffic[i].rows, NULL);
	for (size_t i = 0; i < TIMED_SECTIONS; i++)
		st_timed_free(&summary->timed[i]);
	st_map_free(&summary->hosts, NULL);
	st_failures_free(&summary->failures);
	free(summary);
}
