// The lives of processes and threads.
#include "source/linux/decode/internal.h"

#include <sys/wait.h>

static struct st_str comm_of(const char comm[ST_COMM_SIZE])
{
	return (struct st_str){ comm, strnlen(comm, ST_COMM_SIZE - 1) };
}

// The kernel keeps 15 bytes of a program's name. The file's own name has the rest.
static void set_name(struct st_process *process, const char comm[ST_COMM_SIZE],
		     struct st_str program)
{
	struct st_str name = comm_of(comm), file = st_str_after_last(program, '/');
	st_buf_set(&process->name,
		   name.size == ST_COMM_SIZE - 1 && st_str_starts(file, name) ? file : name);
}

static void take_identity(struct st_process *process, const struct st_task_record *record)
{
	process->ppid = record->ppid;
	process->uid = record->uid;
	process->birth = record->birth;
}

static void take_arguments(struct st_process *process, struct st_thread *thread)
{
	st_buf_free(&process->arguments);
	process->arguments = thread->arguments;
	process->arguments_cut = thread->arguments_cut;
	thread->arguments = (struct st_buf){ 0 };
	thread->arguments_cut = false;
}

static void show_process(struct st_fields *fields, const struct st_process *process,
			 const struct st_buf *arguments, bool cut)
{
	st_fields_text(fields, ST_F_ARGV, st_buf_view(arguments));
	st_fields_number(fields, ST_F_UID, process->uid);
	if (process->ppid)
		st_fields_number(fields, ST_F_PPID, process->ppid);
	if (cut || arguments->failed)
		st_fields_number(fields, ST_F_TRUNCATED, true);
}

static void begin_process_event(struct st_decoder *decoder, const struct st_process *process,
				uint32_t tid, const struct st_object *cwd)
{
	st_event_begin(decoder, process, tid);
	show_process(&decoder->fields, process, &process->arguments, process->arguments_cut);
	st_fields_text(&decoder->fields, ST_F_CWD, st_object_name(cwd));
}

void st_describe_failed_exec(struct st_decoder *decoder, const struct st_call *call)
{
	struct st_thread *thread = call->thread;
	show_process(&decoder->fields, thread->process, &thread->arguments, thread->arguments_cut);
	if (call->record->slots[0] == ST_SLOT_CWD)
		st_fields_text(&decoder->fields, ST_F_CWD, st_object_name(call->operands[0]));
}

void st_decode_args(struct st_decoder *decoder, const struct st_record *head)
{
	struct st_thread *thread = st_tasks_obtain_thread(&decoder->tasks, head->tid);
	decoder->out_of_memory |= !thread;
	if (!thread)
		return;
	if (head->flags & ST_PIECE_FIRST)
		thread->arguments.size = 0;
	thread->arguments_cut = head->flags & ST_PIECE_CUT;
	st_buf_add(&thread->arguments, head + 1, head->size - sizeof *head);
}

static void forget_program(struct st_decoder *decoder, struct st_process *process, uint64_t time)
{
	st_streams_abandon(decoder, process, time);
	if (process && decoder->stacks)
		st_jit_symbols_forget(&decoder->stacks->jit, process->pid);
}

// The record's thread, joined to its process. `*known` says whether we had that process already.
static struct st_thread *meet(struct st_decoder *decoder, const struct st_task_record *record,
			      bool *known)
{
	struct st_process *process = st_tasks_process(&decoder->tasks, record->pid);
	bool born = record->head.type == ST_RECORD_FORKED && record->head.tid == record->pid;
	*known = process && !born && process->birth == record->birth;
	if (!*known) {
		forget_program(decoder, process, record->head.time);
		process = st_tasks_add_process(&decoder->tasks, record->pid);
	}
	struct st_thread *thread =
		process ? st_tasks_obtain_thread(&decoder->tasks, record->head.tid) : NULL;
	decoder->out_of_memory |= !thread;
	if (thread) {
		st_thread_join(thread, process);
		take_identity(process, record);
	}
	return thread;
}

void st_decode_found(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_task_record *record = (const void *)head;
	bool known;
	struct st_thread *thread = meet(decoder, record, &known);
	if (!thread)
		return;
	// A known process may be introduced again after a lost exec. An ending one has no
	// arguments.
	if (known && (head->tid != record->pid || thread->arguments.size == 0)) {
		st_buf_free(&thread->arguments);
		return;
	}
	take_arguments(thread->process, thread);
	struct st_str arguments = st_buf_view(&thread->process->arguments);
	set_name(thread->process, record->comm, st_str_split(&arguments, '\0'));
	struct st_known_process process = { record->pid, record->ppid,
					    st_buf_view(&thread->process->name),
					    head->flags & ST_TASK_BACKGROUND };
	if (!known)
		decoder->consumer->process(decoder->consumer, &process);
}

static void inherit(struct st_process *child, const struct st_process *parent)
{
	st_buf_set(&child->name, st_buf_view(&parent->name));
	st_buf_set(&child->arguments, st_buf_view(&parent->arguments));
	st_buf_set(&child->images, st_buf_view(&parent->images));
	child->arguments_cut = parent->arguments_cut;
}

void st_decode_forked(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_task_record *record = (const void *)head;
	if (head->flags & ST_TASK_UNTRACED) {
		decoder->untraced_children++;
		return;
	}
	bool known;
	st_tasks_remove_thread(&decoder->tasks, st_tasks_thread(&decoder->tasks, head->tid));
	const struct st_thread *thread = meet(decoder, record, &known);
	const struct st_thread *caller = st_tasks_thread(&decoder->tasks, record->caller);
	if (!thread)
		return;
	if (!known && caller && caller->process && caller->process != thread->process)
		inherit(thread->process, caller->process);
	else if (!known)
		set_name(thread->process, record->comm, ST_STR(""));
	bool new_process = head->tid == record->pid;
	if (new_process)
		begin_process_event(decoder, thread->process, head->tid,
				    st_thread_object(caller, record->cwd_slot));
	else
		st_event_begin(decoder, thread->process, head->tid);
	decoder->stack_owner = record->caller;
	st_event_emit(decoder, new_process ? ST_SCHEMA(PROCESS_START) : ST_SCHEMA(THREAD_START),
		      head->time);
}

static void stop_thread(struct st_decoder *decoder, struct st_thread *thread, struct st_str name,
			uint64_t time)
{
	const struct st_process *process = thread->process;
	if (process && thread->tid != process->pid) {
		st_event_begin(decoder, process, thread->tid);
		if (name.size && !st_str_starts(st_buf_view(&process->name), name))
			st_fields_text(&decoder->fields, ST_F_NAME, name);
		st_event_emit(decoder, ST_SCHEMA(THREAD_STOP), time);
	}
	st_tasks_remove_thread(&decoder->tasks, thread);
}

static void emit_exec(struct st_decoder *decoder, const struct st_thread *thread,
		      const struct st_task_record *record)
{
	const struct st_object *cwd = st_thread_object(thread, record->cwd_slot);
	const struct st_object *program = st_thread_object(thread, record->program_slot);
	struct st_str given = ST_TAIL(record);
	begin_process_event(decoder, thread->process, thread->tid, cwd);
	if (program && !(record->head.flags & ST_TASK_SCRIPT)) {
		st_event_object(decoder, program);
	} else {
		st_path_join(&decoder->path, st_object_name(cwd), given);
		decoder->event.path = st_buf_view(&decoder->path);
	}
	if (!st_str_equal(given, decoder->event.path))
		st_fields_text(&decoder->fields, ST_F_GIVEN, given);
	st_event_result(decoder, 0);
	decoder->event.duration = (int64_t)record->duration;
	st_event_emit(decoder, ST_SCHEMA(PROCESS_EXEC), record->head.time);
}

void st_decode_execed(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_task_record *record = (const void *)head;
	bool known;
	// A thread that calls exec goes on as its process's first thread.
	struct st_thread *before = st_tasks_thread(&decoder->tasks, record->caller);
	if (before && record->caller != head->tid)
		stop_thread(decoder, before, ST_STR(""), head->time);
	struct st_thread *thread = meet(decoder, record, &known);
	if (!thread)
		return;
	take_arguments(thread->process, thread);
	set_name(thread->process, record->comm, ST_TAIL(record));
	thread->process->images.size = 0;
	if (decoder->stacks)
		st_jit_symbols_forget(&decoder->stacks->jit, record->pid);
	if (head->flags & ST_TASK_LAUNCHED) {
		begin_process_event(decoder, thread->process, head->tid,
				    st_thread_object(thread, record->cwd_slot));
		st_event_emit(decoder, ST_SCHEMA(PROCESS_START), head->time);
	}
	emit_exec(decoder, thread, record);
}

static void stop_process(struct st_decoder *decoder, struct st_process *process,
			 const struct st_exit_record *record)
{
	int status = (int)record->status;
	forget_program(decoder, process, record->head.time);
	// Threads that end together can report in any order.
	while (!LIST_EMPTY(&process->threads))
		stop_thread(decoder, LIST_FIRST(&process->threads), ST_STR(""), record->head.time);
	begin_process_event(decoder, process, process->pid, NULL);
	if (WIFSIGNALED(status))
		st_fields_number(&decoder->fields, ST_F_SIGNAL, (uint64_t)WTERMSIG(status));
	else
		st_fields_number(&decoder->fields, ST_F_EXIT_CODE, (uint64_t)WEXITSTATUS(status));
	if (WIFSIGNALED(status) && WCOREDUMP(status))
		st_fields_number(&decoder->fields, ST_F_CORE_DUMPED, true);
	if (status == 0)
		st_event_result(decoder, 0);
	else
		decoder->event.outcome = ST_OUTCOME_FAILED;
	st_event_emit(decoder, ST_SCHEMA(PROCESS_STOP), record->head.time);
	st_tasks_bury(&decoder->tasks, process);
}

void st_decode_exited(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_exit_record *record = (const void *)head;
	struct st_thread *thread = st_tasks_thread(&decoder->tasks, head->tid);
	if (!thread)
		return;
	struct st_process *process = thread->process;
	stop_thread(decoder, thread, comm_of(record->comm), head->time);
	if (process && !process->stopped && head->flags & ST_EXIT_LAST)
		stop_process(decoder, process, record);
}

void st_decode_signal(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_signal_record *record = (const void *)head;
	struct st_process unmet = { .pid = record->pid };
	const struct st_process *process = st_tasks_process(&decoder->tasks, record->pid);
	if (process && process->stopped)
		return;
	st_event_begin(decoder, process ? process : &unmet, head->tid);
	if (!process)
		decoder->event.process_name = comm_of(record->comm);
	st_fields_number(&decoder->fields, ST_F_SIGNAL, record->signal);
	if (record->sender)
		st_fields_number(&decoder->fields, ST_F_SENDER, record->sender);
	st_event_emit(decoder, ST_SCHEMA(PROCESS_SIGNAL), head->time);
}
