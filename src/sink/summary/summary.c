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

struct st_summary {
	struct st_process_tree processes;
	struct st_traffic traffic[ST_COUNT(traffic_sections)];
	struct st_kernel_time deferred_work, interrupts;
	struct st_failures failures;
};

struct st_summary *st_summary_new(void)
{
	return calloc(1, sizeof(struct st_summary));
}

void st_summary_add(struct st_summary *summary, struct st_view *view)
{
	const struct st_event *event = view->event;
	enum st_role role = event->schema->role;
	if (event->pid != ST_NO_ID)
		st_process_tree_add(&summary->processes, view);
	if ((role == ST_ROLE_INPUT || role == ST_ROLE_OUTPUT) &&
	    event->outcome == ST_OUTCOME_FINE) {
		for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
			if (event->schema->handler == traffic_sections[i].handler)
				st_traffic_add(&summary->traffic[i], view);
	} else if (role == ST_ROLE_INTERRUPT || role == ST_ROLE_DEFERRED_WORK) {
		st_kernel_time_add(role == ST_ROLE_INTERRUPT ? &summary->interrupts
							     : &summary->deferred_work,
				   view);
	} else {
		st_failures_add(&summary->failures, view);
	}
}

void st_summary_add_process(struct st_summary *summary, const struct st_known_process *process)
{
	st_process_tree_add_known(&summary->processes, process);
}

void st_summary_format(struct st_summary *summary, bool complete, struct st_buf *out)
{
	struct st_page page = { out, complete };
	st_process_tree_format(&summary->processes, &page);
	for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
		st_traffic_format(&summary->traffic[i], &traffic_sections[i].words, &page);
	st_kernel_time_format(&summary->deferred_work, "DPC", &page);
	st_kernel_time_format(&summary->interrupts, "ISR", &page);
	st_failures_format(&summary->failures, &page);
}

void st_summary_free(struct st_summary *summary)
{
	if (!summary)
		return;
	st_process_tree_free(&summary->processes);
	for (size_t i = 0; i < ST_COUNT(traffic_sections); i++)
		st_map_free(&summary->traffic[i].rows, NULL);
	st_kernel_time_free(&summary->deferred_work);
	st_kernel_time_free(&summary->interrupts);
	st_failures_free(&summary->failures);
	free(summary);
}
