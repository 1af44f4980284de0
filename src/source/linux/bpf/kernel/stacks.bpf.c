// Copies out a thread's registers and stack. Unwinding happens later, outside the kernel.

#define STACK_PAGE 4096

// These copies are extras, and must not crowd events out.
__noinline int send_extra(struct large_record *record)
{
	return record && ring_usage() < config.ring_size / 2 && send_large(record);
}

struct stack_copy {
	struct large_record *out;
	uint64_t start, end;
	bool bounded; // `end` is the top of the stack, and not just our limit
};

// A page that the program has never touched is not there yet, and counts as zeros.
static long copy_stack_page(uint32_t index, struct stack_copy *copy)
{
	uint64_t page = (copy->start & ~(uint64_t)(STACK_PAGE - 1)) + (uint64_t)index * STACK_PAGE;
	uint64_t start = index ? page : copy->start,
		 end = page + STACK_PAGE < copy->end ? page + STACK_PAGE : copy->end;
	uint64_t size = at_most(end - start, STACK_PAGE);
	copy->out->head.size = (uint16_t)(sizeof copy->out->head + size);
	if (bpf_probe_read_user(&copy->out->head + 1, (uint32_t)size, (void *)start) &&
	    !copy->bounded)
		return 1;
	return !send_extra(copy->out) || end == copy->end;
}

// Returns the thread's own pointer, which the C library puts at the top of its stack.
static __always_inline uint64_t read_all_registers(struct st_registers_record *record,
						   struct task_struct *task)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
#ifdef __TARGET_ARCH_x86
	const uint64_t values[] = { regs->ax,  regs->dx,  regs->cx,  regs->bx, regs->si,  regs->di,
				    regs->bp,  regs->sp,  regs->r8,  regs->r9, regs->r10, regs->r11,
				    regs->r12, regs->r13, regs->r14, regs->r15 };
	for (unsigned i = 0; i < sizeof values / sizeof *values; i++)
		record->registers[i] = values[i];
	record->pc = regs->ip;
	record->head.flags |= (uint16_t)peek(&regs->cs) == USER32_CS ? ST_REGISTERS_32_BIT : 0;
	return task->thread.fsbase;
#else
	bpf_probe_read_kernel(record->registers, sizeof record->registers, regs->regs);
	record->pc = regs->pc;
	record->head.flags |= task->thread_info.flags >> TIF_32BIT & 1 ? ST_REGISTERS_32_BIT : 0;
	return task->thread.uw.tp_value;
#endif
}

// The current thread's stack, for the record of that thread which has this time.
__noinline int send_stack(uint32_t program, uint32_t tid, uint64_t time, uint32_t flags)
{
	struct scratch *scratch = scratch_of(program);
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = GET(task, mm);
	if (!scratch)
		return 0;
	struct st_registers_record *record = &scratch->out.registers;
	record->head = (struct st_record){ sizeof *record, ST_RECORD_REGISTERS, (uint8_t)flags, tid,
					   time };
	record->vdso = (uint64_t)GET(mm, context.vdso);
	uint64_t own = read_all_registers(record, task),
		 start = record->registers[ST_STACK_POINTER];
	uint64_t top = GET(mm, start_stack) - start <= ST_MOST_STACK
			       ? GET(mm, start_stack) + sizeof top
			       : own;
	bool bounded = top - start <= ST_MOST_STACK;
	struct stack_copy copy = { &scratch->out, start, bounded ? top : start + ST_MOST_STACK,
				   bounded || GET(mm, start_stack) - start < 128 * ST_MOST_STACK };
	if (!send_large(&scratch->out))
		return 0;
	record->head.type = ST_RECORD_STACK;
	bpf_loop(ST_MOST_STACK / STACK_PAGE + 1, copy_stack_page, &copy, 0);
	return 0;
}

// For what the kernel does of its own accord, where its own stack tells why.
static __always_inline void send_kernel_stack(void *context, uint32_t program,
					      struct st_record head)
{
	struct scratch *scratch = config.want_stacks ? scratch_of(program) : NULL;
	if (!scratch)
		return;
	long size = bpf_get_stack(context, &scratch->out.head + 1,
				  ST_MOST_KERNEL_FRAMES * sizeof(uint64_t), 0);
	scratch->out.head = (struct st_record){ (uint16_t)(sizeof head + (uint64_t)size),
						ST_RECORD_KERNEL_STACK, 0, head.tid, head.time };
	if (size > 0)
		send_extra(&scratch->out);
}
