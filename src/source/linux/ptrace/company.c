#include "source/linux/ptrace/company.h"

#define STREAK_BEFORE_MOVING 32

static void join(struct st_company *company, uint32_t tid)
{
	int processor = sched_getcpu();
	if (processor < 0 ||
	    sched_getaffinity(0, sizeof company->our_own, &company->our_own) != 0 ||
	    sched_getaffinity((pid_t)tid, sizeof company->its_own, &company->its_own) != 0 ||
	    !CPU_ISSET(processor, &company->its_own))
		return;
	CPU_ZERO(&company->shared);
	CPU_SET(processor, &company->shared);
	if (sched_setaffinity((pid_t)tid, sizeof company->shared, &company->shared) != 0)
		return;
	sched_setaffinity(0, sizeof company->shared, &company->shared);
	company->guest = tid;
}

void st_company_note_stop(struct st_company *company, uint32_t tid)
{
	if (tid != company->latest)
		st_company_part(company);
	company->latest = tid;
	if (++company->streak == STREAK_BEFORE_MOVING)
		join(company, tid);
}

void st_company_part(struct st_company *company)
{
	cpu_set_t now;
	pid_t guest = (pid_t)company->guest;
	company->streak = company->guest = 0;
	if (!guest)
		return;
	// Someone outside may have given it other processors meanwhile.
	if (sched_getaffinity(guest, sizeof now, &now) == 0 && CPU_EQUAL(&now, &company->shared))
		sched_setaffinity(guest, sizeof company->its_own, &company->its_own);
	sched_setaffinity(0, sizeof company->our_own, &company->our_own);
}
