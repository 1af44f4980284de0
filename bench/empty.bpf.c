// The least that any tracer on these tracepoints costs a process that it does not trace.
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sys_enter")
int on_enter(void *context)
{
	return 0;
}

SEC("tp_btf/sys_exit")
int on_exit(void *context)
{
	return 0;
}
