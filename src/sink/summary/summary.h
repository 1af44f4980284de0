// The tables that follow a trace.
#pragma once

#include "event/payload.h"

struct st_summary *st_summary_new(void);
void st_summary_add(struct st_summary *summary, struct st_view *view);
void st_summary_add_process(struct st_summary *summary, const struct st_known_process *process);
// Only the top rows of each table, unless `complete`.
void st_summary_format(struct st_summary *summary, bool complete, struct st_buf *out);
void st_summary_free(struct st_summary *summary);
