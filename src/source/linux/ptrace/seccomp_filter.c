#include "source/linux/ptrace/seccomp_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define IF(test, value, then_skip, else_skip) \
	BPF_JUMP(BPF_JMP | BPF_##test | BPF_K, value, then_skip, else_skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ADD(program, ...) \
	st_buf_str(program, ST_BYTES(((const struct sock_filter[]){ __VA_ARGS__ })))

// Anonymous mappings and fcntl's flags are common, and not worth a stop.
static void add_call(struct st_buf *program, uint32_t number, const struct st_call_plan *plan)
{
	if (plan->action == ST_COLLECT_IF_FILE_BACKED && !plan->in_memory)
		ADD(program, IF(JEQ, number, 0, 4), LOAD(args[3]), IF(JSET, ST_MAP_ANONYMOUS, 0, 1),
		    RETURN(ALLOW), RETURN(TRACE));
	else if (plan->action == ST_COLLECT_IF_LOCKING)
		ADD(program, IF(JEQ, number, 0, 4), LOAD(args[1]), IF(JGE, F_GETLK, 1, 0),
		    RETURN(ALLOW), RETURN(TRACE));
	else
		ADD(program, IF(JEQ, number, 0, 1), RETURN(TRACE));
}

static void add_abi(struct st_buf *program, const struct st_tracer_setup *setup,
		    uint32_t architecture, uint32_t base)
{
	struct st_buf calls = { 0 };
	ADD(&calls, LOAD(nr));
	for (uint32_t number = 0; number < ST_CALLS_PER_ABI; number++) {
		uint8_t special = setup->specials[base + number];
		if (setup->calls->plans[base + number].action >= ST_COLLECT ||
		    (special && special != ST_RESTARTS))
			add_call(&calls, number, &setup->calls->plans[base + number]);
	}
	ADD(&calls, RETURN(ALLOW));
	ADD(program, IF(JEQ, architecture, 1, 0),
	    BPF_STMT(BPF_JMP | BPF_JA, (uint32_t)(calls.size / sizeof(struct sock_filter))));
	st_buf_str(program, st_buf_view(&calls));
	program->failed |= calls.failed;
	st_buf_free(&calls);
}

void st_seccomp_build(struct st_buf *program, const struct st_tracer_setup *setup)
{
	ADD(program, LOAD(arch));
	add_abi(program, setup, seccomp_arch_native(), ST_CALLS_NATIVE);
	add_abi(program, setup, st_32_bit_architecture(), ST_CALLS_32_BIT);
	ADD(program, RETURN(ALLOW));
}

// Without the flag, some kernels slow a filtered program down to guard against speculation.
static bool install(const struct st_buf *program)
{
	struct sock_fprog filter = { (unsigned short)(program->size / sizeof(struct sock_filter)),
				     (void *)program->data };
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       &filter) == 0;
}

bool st_seccomp_install(const void *program)
{
	return install(program) ||
	       (errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install(program));
}
