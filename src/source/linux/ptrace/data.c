// Copies out what a call read or wrote, and the stack that made it.
#include "source/linux/ptrace/tracer.h"

#include "base/cursor.h"
#include "source/linux/listen.h"
#include "source/linux/proc/collecting.h"
#include "source/linux/records.h"

#include <elf.h>
#include <sys/uio.h>
#include <sys/user.h>

// Sockets that close unseen leave their entries behind. A forgotten one is just looked at anew.
#define MAX_INTERESTS 65536

uint8_t st_tracer_hearing(const struct st_tracer *tracer)
{
	const struct st_probe *probe = &tracer->probe;
	uint64_t start[2] = { 0 };
	if (probe->record.kind >= ST_OBJECT_UNIX)
		return st_hearing_of_socket(&tracer->setup->calls->listening, probe->record.kind,
					    &probe->endpoints);
	st_copy((char *)start, probe->tail.data, ST_MIN(probe->tail.size, sizeof start));
	return st_hearing_of_file(&tracer->setup->calls->listening, start, probe->tail.size);
}

static struct st_slot_state *heard_slot(struct st_tracee *tracee, const struct st_call_plan *plan)
{
	struct st_slot_state *slot =
		tracee->call.slots[0] == ST_NO_SLOT ? NULL : &tracee->slots[tracee->call.slots[0]];
	return slot && plan->data.kind && !(slot->hearing & st_deafness_to(plan)) ? slot : NULL;
}

void st_tracee_announce_write(struct st_tracer *tracer, struct st_tracee *tracee,
			      const struct st_call_plan *plan)
{
	struct st_record head =
		st_record_head(ST_RECORD_WRITING, sizeof head, tracee->tid, tracee->call.head.time);
	const struct st_slot_state *slot = plan->data.written ? heard_slot(tracee, plan) : NULL;
	head.flags = tracee->call.slots[0];
	if (slot && !(slot->hearing & ST_HEARS_SETTING))
		st_record_add(&tracer->out, &head, ST_STR(""));
}

static uint64_t share_of(struct st_tracer *tracer, struct st_call_record *call,
			 const struct st_call_plan *plan, struct st_slot_state *slot)
{
	uint8_t room[ST_HTTP_GLIMPSE];
	if (slot->hearing & ST_HEARS_SETTING)
		return st_share_of_setting(call, plan);
	if (call->result <= 0)
		return 0;
	if (slot->hearing & ST_HEARS_DNS)
		return ST_MIN((uint64_t)call->result, ST_MOST_PER_CALL);
	if (tracer->interests.count > MAX_INTERESTS)
		st_map_free(&tracer->interests, NULL);
	struct st_interest *interest =
		st_map_obtain(&tracer->interests, ST_BYTES(slot->inode), sizeof *interest);
	if (!interest)
		return 0;
	if (tracer->setup->shared->ignored[slot->inode % ST_IGNORED_SOCKETS] == slot->inode)
		interest->carries = ST_CARRIES_NOTHING;
	if (st_should_look(interest, plan, &slot->hearing))
		interest->carries =
			st_look(&tracer->setup->calls->listening, call, plan, slot->hearing);
	if (st_starts_http_turn(interest) && st_announces_chunks(call, plan, room))
		interest->carries = ST_CARRIES_CHUNKS;
	return st_share_of(interest, (uint64_t)call->result);
}

// Returns whether all of it could be read.
static bool append_memory(struct st_buf *out, uint32_t tid, uint64_t address, size_t size)
{
	char *end = st_buf_reserve(out, size);
	size_t copied = end ? st_proc_memory(tid, end, size, address) : 0;
	out->size += copied;
	return copied == size;
}

void st_tracee_send_data(struct st_tracer *tracer, struct st_tracee *tracee,
			 const struct st_call_plan *plan)
{
	struct st_call_record *call = &tracee->call;
	struct st_slot_state *slot = heard_slot(tracee, plan);
	struct st_buf *data = &tracer->items;
	uint64_t share = slot ? share_of(tracer, call, plan, slot) : 0, address, size;
	data->size = 0;
	for (uint64_t i = 0; data->size < share && i < ST_MAX_SEGMENTS &&
			     st_segment(call, plan, i, &address, &size);
	     i++)
		if (!append_memory(data, tracee->tid, address, ST_MIN(size, share - data->size)))
			break;
	if (data->size)
		st_record_add_pieces(&tracer->out, ST_RECORD_DATA, call->head, st_buf_view(data),
				     false);
}

// Returns the thread's own pointer, which the C library puts at the top of its stack; or 0.
static uint64_t read_registers(uint32_t tid, struct st_registers_record *record)
{
	struct user_regs_struct regs = { 0 };
#ifdef __x86_64__
	enum {
		USER32_CS = 0x23
	};
	ptrace(PTRACE_GETREGS, tid, 0, &regs);
	const uint64_t values[] = { regs.rax, regs.rdx, regs.rcx, regs.rbx, regs.rsi, regs.rdi,
				    regs.rbp, regs.rsp, regs.r8,  regs.r9,  regs.r10, regs.r11,
				    regs.r12, regs.r13, regs.r14, regs.r15 };
	memcpy(record->registers, values, sizeof values);
	record->pc = regs.rip;
	record->head.flags |= regs.cs == USER32_CS ? ST_REGISTERS_32_BIT : 0;
	return regs.fs_base;
#else
	struct iovec room = { &regs, sizeof regs };
	ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &room);
	memcpy(record->registers, &regs, sizeof record->registers);
	record->pc = regs.pc;
	record->head.flags |= room.iov_len < sizeof regs ? ST_REGISTERS_32_BIT : 0;
	return 0;
#endif
}

// The auxiliary vector says where the vDSO is. Its random bytes lie just above the first stack.
static void learn_layout(struct st_tracer *tracer, struct st_tracee *tracee, size_t word)
{
	st_proc_read(st_proc_path(tracee->tid, "auxv"), &tracer->scratch);
	for (struct st_cursor in = { .rest = st_buf_view(&tracer->scratch) }; in.rest.size;) {
		uint64_t type = st_cursor_le(&in, word), value = st_cursor_le(&in, word);
		tracee->vdso = type == AT_SYSINFO_EHDR ? value : tracee->vdso;
		tracee->first_stack = type == AT_RANDOM ? value : tracee->first_stack;
	}
}

void st_tracee_send_stack(struct st_tracer *tracer, struct st_tracee *tracee, uint64_t time,
			  bool in_call)
{
	struct st_registers_record record = { st_record_head(ST_RECORD_REGISTERS, sizeof record,
							     tracee->tid, time) };
	if (!tracer->setup->want_stacks)
		return;
	record.head.flags = in_call ? ST_REGISTERS_IN_CALL : 0;
	uint64_t own = read_registers(tracee->tid, &record),
		 start = record.registers[ST_STACK_POINTER];
	if (!tracee->first_stack)
		learn_layout(tracer, tracee, record.head.flags & ST_REGISTERS_32_BIT ? 4 : 8);
	record.vdso = tracee->vdso;
	tracer->items.size = 0;
	append_memory(&tracer->items, tracee->tid, start,
		      ST_MIN(ST_MIN(own - start, tracee->first_stack - start), ST_MOST_STACK));
	st_record_add(&tracer->out, &record.head, ST_STR(""));
	st_record_add_pieces(&tracer->out, ST_RECORD_STACK, record.head,
			     st_buf_view(&tracer->items), false);
}
