// Keeps a thread that makes call after call on the tracer's own processor, where a stop costs a
// third of what it does across two. The thread has its own processors back before it can ask for
// them or pass them on, and as soon as it pauses or another thread stops.
#pragma once

#include <sched.h>
#include <stdint.h>

// Starts zeroed.
struct st_company {
	uint32_t guest; // the thread that we have moved, or 0
	uint32_t latest, streak;
	cpu_set_t shared, its_own, our_own;
};

// For each stop at a call that has nothing to do with processors or new threads.
void st_company_note_stop(struct st_company *company, uint32_t tid);
void st_company_part(struct st_company *company);
