// Records about a process, made from /proc.
#pragma once

#include "source/linux/proc/probe.h"

// Fills all but the slots and the caller. False if the thread is gone.
bool st_rundown_task(struct st_task_record *record, struct st_record head,
		     struct st_proc_status *status, struct st_buf *scratch);
// These append records for the thread and with the time of `head`.
void st_rundown_arguments(struct st_buf *out, struct st_record head, struct st_buf *scratch);
// The program first, then the rest. `head.flags` goes in each image record.
void st_rundown_images(struct st_buf *out, struct st_record head, uint32_t pid,
		       struct st_probe *probe);
// Introduces a thread that was there before the trace.
bool st_rundown_introduce(struct st_buf *out, struct st_record head, struct st_proc_status *status,
			  struct st_buf *scratch);
// Appends what `probe` has described.
void st_rundown_name(struct st_buf *out, struct st_record head, struct st_probe *probe,
		     uint32_t slot);
// Introduces the processes of st_proc_family, less systrail's own, and the images that they have.
void st_rundown_family(struct st_buf *out, uint32_t root, bool descendants, bool images,
		       bool background);
