// System calls under ptrace, each collected as its plan says.
#include "source/linux/ptrace/tracer.h"

#include "source/linux/clock.h"
#include "source/linux/proc/collecting.h"
#include "source/linux/proc/rundown.h"
#include "source/linux/records.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ARGUMENT_SIZE (128 * 1024)
#define MAX_ARGUMENTS_SIZE (8 * 1024 * 1024)

static const struct st_call_plan *plan_of(const struct st_tracer *tracer,
					  const struct st_tracee *tracee)
{
	return st_plan_of(tracer->setup->calls->plans, tracee->call.call);
}

static void warn_of_secrecy(struct st_tracer *tracer, const struct st_tracee *tracee)
{
	st_tracer_notice(
		tracer,
		"process %u keeps its memory and descriptors from us, so its events have no names; run systrail with sudo",
		tracee->pid);
	tracer->warned_of_secrecy = true;
}

int st_tracee_name(struct st_tracer *tracer, struct st_tracee *tracee, struct st_proc_path path,
		   int fd, uint32_t slot)
{
	struct st_probe *probe = &tracer->probe;
	struct st_slot_state *state = &tracee->slots[slot];
	if (!st_probe_link(probe, path)) {
		if (errno == EACCES && !tracer->warned_of_secrecy)
			warn_of_secrecy(tracer, tracee);
		return ST_NOTHING_THERE;
	}
	uint64_t fingerprint = (st_hash(st_buf_view(&probe->link)) + tracer->root_changes * 2) | 1;
	if (state->fingerprint == fingerprint &&
	    (state->settled || state->bindings == tracer->bindings))
		return state->kind;
	st_probe_describe(probe, tracee->pid, tracee->tid, path, fd);
	st_rundown_name(&tracer->out, tracee->call.head, probe, slot);
	uint8_t kind = probe->record.kind;
	bool settled = kind == ST_OBJECT_TCP ? probe->endpoints.remote_port
					     : kind != ST_OBJECT_UDP && kind != ST_OBJECT_UNIX;
	*state = (struct st_slot_state){
		fingerprint, probe->record.inode, kind, st_tracer_hearing(tracer), probe->seekable,
		settled,     tracer->bindings
	};
	return kind;
}

static int name_fd(struct st_tracer *tracer, struct st_tracee *tracee, uint32_t fd, uint32_t slot,
		   uint8_t *named)
{
	int kind = st_tracee_name(tracer, tracee, st_proc_path(tracee->tid, "fd/%u", fd), (int)fd,
				  slot);
	*named = kind == ST_NOTHING_THERE ? ST_NO_SLOT : (uint8_t)slot;
	return kind;
}

static uint64_t position_of(struct st_tracer *tracer, struct st_tracee *tracee,
			    const struct st_operand_plan *plan, uint32_t fd)
{
	struct stat status;
	uint64_t given = st_position_of(&tracee->call, plan, ST_UNKNOWN, ST_UNKNOWN);
	if (given != ST_UNKNOWN && !plan->writes)
		return given;
	char text[128] = ""; // the position and the flags come first
	int info = open(st_proc_path(tracee->tid, "fdinfo/%u", fd).text, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(info, text, sizeof text);
	close(info);
	st_buf_set(&tracer->scratch, (struct st_str){ text, size > 0 ? (size_t)size : 0 });
	bool appends = plan->writes && st_proc_number(&tracer->scratch, "flags", 8, 0) & O_APPEND &&
		       stat(st_proc_path(tracee->tid, "fd/%u", fd).text, &status) == 0;
	return st_position_of(&tracee->call, plan,
			      st_proc_number(&tracer->scratch, "pos", 10, ST_UNKNOWN),
			      appends ? (uint64_t)status.st_size : ST_UNKNOWN);
}

static int collect_operand(struct st_tracer *tracer, struct st_tracee *tracee, int which)
{
	struct st_call_record *call = &tracee->call;
	const struct st_operand_plan *plan = &plan_of(tracer, tracee)->on[which];
	uint32_t fd = (uint32_t)call->args[plan->arg];
	if (plan->kind == ST_ON_NOTHING)
		return ST_NOTHING_THERE;
	if (st_operand_is_cwd(plan, fd)) {
		int kind = st_tracee_name(tracer, tracee, st_proc_path(tracee->tid, "cwd"), -1,
					  ST_SLOT_CWD);
		call->slots[which] = kind == ST_NOTHING_THERE ? ST_NO_SLOT : ST_SLOT_CWD;
		return kind;
	}
	uint32_t slot = st_slot_for(fd, which ? call->slots[0] : ST_NO_SLOT);
	int kind = name_fd(tracer, tracee, fd, slot, &call->slots[which]);
	if (plan->position)
		call->args[plan->position_arg] =
			kind != ST_NOTHING_THERE && tracee->slots[slot].seekable
				? position_of(tracer, tracee, plan, fd)
				: ST_UNKNOWN;
	return kind;
}

static bool begin_call(struct st_tracer *tracer, struct st_tracee *tracee,
		       const struct st_call_plan *plan)
{
	if (!st_call_is_collected(plan, tracee->call.args))
		return false;
	if (plan->sequel == ST_THEN_ARGV)
		st_tracee_before_exec(tracee, plan);
	if (tracee->mode == ST_TRACEE_ARMED)
		return false;
	int first = st_opens_by_path(plan) ? ST_NOTHING_THERE : collect_operand(tracer, tracee, 0);
	if (!st_call_is_wanted(plan, first, collect_operand(tracer, tracee, 1)))
		return false;
	if (first >= ST_OBJECT_UNIX && first <= ST_OBJECT_UDP && plan->sequel == ST_THEN_CLOSED)
		st_tracee_before_close(tracer, tracee);
	st_tracee_announce_write(tracer, tracee, plan);
	return true;
}

static void note_entry(const struct st_tracer_setup *setup, struct st_tracee *tracee)
{
	const struct st_call_record *call = &tracee->call;
	struct st_entry *entry = &setup->shared->entries[tracee->tid % ST_ENTRIES];
	if (setup->specials[call->call] != ST_RESTARTS &&
	    !(tracee->resuming && entry->call == call->call))
		*entry = (struct st_entry){ call->head.time, tracee->tid, call->call };
	tracee->resuming = false;
}

void st_tracee_enter(struct st_tracer *tracer, struct st_tracee *tracee,
		     const struct __ptrace_syscall_info *info)
{
	struct st_call_record *call = &tracee->call;
	bool narrow = !(info->arch & __AUDIT_ARCH_64BIT);
	*call = (struct st_call_record){
		.head = st_record_head(ST_RECORD_CALL, sizeof *call, tracee->tid, st_record_time()),
		.call = (uint16_t)(ST_MIN(info->entry.nr, ST_CALLS_PER_ABI - 1) +
				   (narrow ? ST_CALLS_32_BIT : 0)),
		.slots = { ST_NO_SLOT, ST_NO_SLOT },
		.new_slot = ST_NO_SLOT,
	};
	for (size_t i = 0; i < ST_CALL_ARGS; i++)
		call->args[i] = narrow ? (uint32_t)info->entry.args[i] : info->entry.args[i];
	if (narrow)
		st_normalise_32_bit_call(call, tracer->setup->calls->plans);
	tracee->collecting = begin_call(tracer, tracee, plan_of(tracer, tracee));
	enum st_special_call special = tracer->setup->specials[call->call];
	bool exit_matters = special == ST_CLONES ? call->args[0] & CLONE_UNTRACED
						 : special && special != ST_USES_AFFINITY;
	tracee->in_call = tracee->collecting || tracee->mode == ST_TRACEE_ARMED || exit_matters;
	if (special == ST_MAKES_URING || special == ST_CLONES || special == ST_USES_AFFINITY)
		st_company_part(&tracer->company);
	call->head.time = st_record_time(); // our own work is not the call's
	note_entry(tracer->setup, tracee);
}

static void add_item(struct st_tracer *tracer, struct st_call_record *call,
		     const struct st_item_plan *item, int which)
{
	struct st_buf *items = &tracer->items;
	uint64_t address = call->args[item->arg];
	size_t start = items->size;
	bool readable = true;
	if (item->kind == ST_ITEM_STRING && address) {
		readable = st_proc_string(call->head.tid, items, ST_ITEM_MAX, address);
		call->head.flags |= items->size - start == ST_ITEM_MAX ? ST_CALL_CUT : 0;
	} else if (item->kind > ST_ITEM_STRING) {
		size_t size = st_locate_item(call, item, &address);
		char *end = st_buf_reserve(items, size = ST_MIN(size, ST_ITEM_MAX));
		readable = end && (size == 0 || st_read_caller(call, end, size, address));
		items->size += size;
	}
	if (!readable) {
		items->size = start;
		call->head.flags |= (uint8_t)(ST_CALL_UNREADABLE_0 << which);
	}
}

static void send_call(struct st_tracer *tracer, struct st_tracee *tracee,
		      const struct st_call_plan *plan)
{
	struct st_call_record *call = &tracee->call;
	st_tracee_send_data(tracer, tracee, plan);
	tracer->items.size = 0;
	add_item(tracer, call, &plan->items[0], 0);
	call->item_size = (uint16_t)tracer->items.size;
	add_item(tracer, call, &plan->items[1], 1);
	st_record_add(&tracer->out, &call->head, st_buf_view(&tracer->items));
}

static void send_exec_arguments(struct st_tracer *tracer, struct st_call_record *call,
				uint64_t argv)
{
	struct st_buf *arguments = &tracer->items;
	bool whole = true;
	arguments->size = 0;
	for (uint64_t string;
	     whole && (string = st_read_number(call, argv, st_word_size(call), ST_UNKNOWN));
	     argv += st_word_size(call)) {
		whole = st_proc_string(call->head.tid, arguments, MAX_ARGUMENT_SIZE, string) &&
			arguments->size < MAX_ARGUMENTS_SIZE;
		st_buf_add(arguments, "", whole);
	}
	st_record_add_pieces(&tracer->out, ST_RECORD_ARGS, call->head, st_buf_view(arguments),
			     !whole);
}

// A send gives a socket an address only if it had none, and a connected one has.
static void rename_socket(struct st_tracer *tracer, struct st_tracee *tracee,
			  const struct st_call_plan *plan)
{
	uint8_t slot = tracee->call.slots[0];
	bool sends = tracer->setup->calls->rows[tracee->call.call]->operation <= ST_DOES_WRITE;
	if (slot == ST_NO_SLOT ||
	    (sends && (tracee->slots[slot].settled || tracee->slots[slot].kind == ST_OBJECT_UNIX)))
		return;
	tracer->bindings += !sends;
	tracee->slots[slot].fingerprint = 0;
	name_fd(tracer, tracee, (uint32_t)tracee->call.args[plan->on[0].arg], slot,
		&tracee->call.slots[0]);
}

static void collect_sequel(struct st_tracer *tracer, struct st_tracee *tracee,
			   const struct st_call_plan *plan)
{
	struct st_call_record *call = &tracee->call;
	if (plan->sequel == ST_THEN_ARGV) {
		send_exec_arguments(tracer, call, call->args[plan->sequel_arg]);
	} else if (plan->sequel == ST_THEN_CLOSED) {
		st_tracee_after_close(tracer, tracee);
	} else if (plan->sequel == ST_THEN_REBOUND || plan->sequel == ST_THEN_MESSAGES) {
		rename_socket(tracer, tracee, plan);
	} else if (plan->sequel && call->result >= 0) {
		uint32_t fd = st_new_descriptor(call, plan);
		tracee->slots[fd % ST_FD_SLOTS].fingerprint =
			0; // the same name may be another file now
		name_fd(tracer, tracee, fd, fd % ST_FD_SLOTS, &call->new_slot);
	} else if (st_opens_by_path(plan)) {
		collect_operand(tracer, tracee, 0);
	}
}

static void finish_call(struct st_tracer *tracer, struct st_tracee *tracee)
{
	struct st_call_record *call = &tracee->call;
	const struct st_call_plan *plan = plan_of(tracer, tracee);
	st_tracee_send_stack(tracer, tracee, call->head.time, true);
	collect_sequel(tracer, tracee, plan);
	if (call->slots[0] != ST_NO_SLOT && tracee->slots[call->slots[0]].kind == ST_OBJECT_TCP &&
	    plan->sequel != ST_THEN_CLOSED)
		st_tracee_check_connecting(tracer, tracee,
					   call->result < 0 ? (int)-call->result : 0);
	if (plan->sequel != ST_THEN_MESSAGES || call->result <= 0) {
		send_call(tracer, tracee, plan);
		return;
	}
	for (int64_t count = ST_MIN(call->result, ST_MAX_MESSAGES); count; count--) {
		st_take_message(call, plan);
		send_call(tracer, tracee, plan);
		st_pass_message(call, plan);
	}
}

static void finish_special(struct st_tracer *tracer, struct st_tracee *tracee,
			   enum st_special_call special)
{
	struct st_call_record *call = &tracee->call;
	uint32_t fd = (uint32_t)call->args[0];
	tracer->root_changes += special == ST_CHANGES_ROOT;
	if (special == ST_CLONES && call->args[0] & CLONE_UNTRACED && tracer->setup->launched)
		st_tracer_notice(
			tracer,
			"process %u made a child that ptrace may not follow, so that child's file and network calls fail with ENOSYS; use eBPF, as root",
			tracee->pid);
	if (special == ST_MAKES_URING && !tracer->warned_of_uring) {
		st_tracer_notice(
			tracer,
			"process %u uses io_uring, which ptrace cannot see into; run systrail with sudo to use eBPF",
			tracee->pid);
		tracer->warned_of_uring = true;
	}
	if (special == ST_ASKS_SOCKET && tracer->connecting.count &&
	    (int)call->args[1] == SOL_SOCKET && (int)call->args[2] == SO_ERROR &&
	    name_fd(tracer, tracee, fd, fd % ST_FD_SLOTS, &call->slots[0]) == ST_OBJECT_TCP)
		st_tracee_check_connecting(tracer, tracee,
					   (int)st_read_number(call, call->args[3], 4, 0));
}

void st_tracee_leave(struct st_tracer *tracer, struct st_tracee *tracee, int64_t result)
{
	struct st_call_record *call = &tracee->call;
	if (!tracee->in_call || tracee->mode != ST_TRACEE_TRACED)
		return;
	uint64_t now = st_record_time();
	call->duration = now - call->head.time;
	call->head.time = now;
	call->result = st_call_result(call, result);
	if (tracee->collecting && !st_tracee_restarts_unseen(tracer, tracee, call->result))
		finish_call(tracer, tracee);
	if (tracer->setup->specials[call->call] && call->result >= 0)
		finish_special(tracer, tracee, tracer->setup->specials[call->call]);
	tracee->in_call = tracee->collecting = false;
}
