// Finds the processes that carry our output: a pipe's reader, the terminal, sshd. Each line that
// we print makes them do something, so tracing them would never end.
#pragma once

#include "base/map.h"
#include "event/payload.h"

struct st_echo {
	struct st_consumer consumer; // passes on all events but the readers'
	struct st_consumer *next;
	struct st_map channels; // what our output passes through, as /proc names it
	struct st_map readers;	// by pid
	struct st_buf scratch;
	struct st_view view;
};

// `outputs` are the descriptors that events are written to. They end with -1.
void st_echo_init(struct st_echo *echo, const int *outputs, struct st_consumer *next);
void st_echo_free(struct st_echo *echo);
