// Turns the user's pid and pname filters into rules that the eBPF programs can apply.
#pragma once

#include "event/filter.h"
#include "source/linux/bpf/config.h"

// A clause that does not fit, or cannot be expressed, is left to the real filter.
void st_prefilter_build(struct st_prefilter *prefilter, const struct st_filter *filter);
