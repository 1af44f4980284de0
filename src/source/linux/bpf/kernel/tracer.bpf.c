// The eBPF programs of a live trace. They are one translation unit, because linking several
// would need bpftool at build time.
#include "source/linux/bpf/kernel/types.h"

#include "source/linux/bpf/config.h"
#include "source/linux/listen.h"

const volatile struct st_bpf_config config;

// Without `volatile` the compiler could take the configuration for zeros, so this hides whose it
// is.
static __always_inline const void *configured(const volatile void *part)
{
	const void *pointer = (const void *)part;
	asm("" : "+r"(pointer));
	return pointer;
}

#define PLANS ((const struct st_call_plan *)configured(config.plans))
#define LISTENING ((const struct st_listening *)configured(&config.listening))

#include "source/linux/bpf/kernel/peek.h"

// The kernel offers its tracing helpers only to programs under a GPL-compatible licence.
char licence[] SEC("license") = "Dual MIT/GPL";

// NOLINTBEGIN(bugprone-suspicious-include)
#include "output.bpf.c"
#include "names.bpf.c"
#include "scope.bpf.c"
#include "stacks.bpf.c"
#include "data.bpf.c"
#include "lives.bpf.c"
#include "calls.bpf.c"
#include "tcp.bpf.c"
#include "uring.bpf.c"
// NOLINTEND(bugprone-suspicious-include)
