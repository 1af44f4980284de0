// The time that the kernel spends on interrupts and deferred work: wtrace's ISR and DPC.
#pragma once

#include "event/event.h"

struct st_deferred *st_deferred_open(struct st_error *error);
void st_deferred_halt(struct st_deferred *deferred);
// Delivers one event for each handler that ran.
void st_deferred_report(struct st_deferred *deferred, int64_t time, struct st_consumer *consumer);
void st_deferred_close(struct st_deferred *deferred);
