#include "source/linux/decode/tasks.h"

#include "source/linux/decode/stacks.h"

#include <stdlib.h>

struct st_thread *st_tasks_look_up_thread(struct st_tasks *tasks, uint32_t tid)
{
	return tasks->recent = st_map_find(&tasks->threads, ST_BYTES(tid));
}

struct st_thread *st_tasks_obtain_thread(struct st_tasks *tasks, uint32_t tid)
{
	struct st_thread *thread = st_tasks_thread(tasks, tid);
	if (!thread && (thread = st_map_obtain(&tasks->threads, ST_BYTES(tid), sizeof *thread)))
		thread->tid = tid;
	return thread;
}

static void release_thread(void *value)
{
	struct st_thread *thread = value;
	for (size_t i = 0; i < ST_SLOT_COUNT; i++)
		st_buf_free(&thread->slots[i].name);
	st_buf_free(&thread->arguments);
	st_buf_free(&thread->data);
	if (thread->stack) {
		st_buf_free(&thread->stack->bytes);
		st_buf_free(&thread->stack->kernel);
		free(thread->stack);
	}
}

void st_thread_join(struct st_thread *thread, struct st_process *process)
{
	if (thread->process)
		LIST_REMOVE(thread, siblings);
	thread->process = process;
	if (process)
		LIST_INSERT_HEAD(&process->threads, thread, siblings);
}

void st_tasks_remove_thread(struct st_tasks *tasks, struct st_thread *thread)
{
	if (!thread)
		return;
	st_thread_join(thread, NULL);
	release_thread(thread);
	st_map_remove(&tasks->threads, thread);
	tasks->recent = NULL;
}

struct st_process *st_tasks_process(const struct st_tasks *tasks, uint32_t pid)
{
	return st_map_find(&tasks->processes, ST_BYTES(pid));
}

static void release_process(void *value)
{
	struct st_process *process = value;
	st_buf_free(&process->name);
	st_buf_free(&process->arguments);
	st_buf_free(&process->images);
}

static void remove_process(struct st_tasks *tasks, struct st_process *process)
{
	if (!process)
		return;
	// Threads are left only if their exits were lost, and one may have been reused already.
	while (!LIST_EMPTY(&process->threads))
		st_thread_join(LIST_FIRST(&process->threads), NULL);
	if (process->grave)
		*process->grave = NULL;
	release_process(process);
	st_map_remove(&tasks->processes, process);
}

struct st_process *st_tasks_add_process(struct st_tasks *tasks, uint32_t pid)
{
	remove_process(tasks, st_tasks_process(tasks, pid));
	struct st_process *process =
		st_map_obtain(&tasks->processes, ST_BYTES(pid), sizeof *process);
	if (process)
		process->pid = pid;
	return process;
}

void st_tasks_bury(struct st_tasks *tasks, struct st_process *process)
{
	struct st_process **grave = &tasks->graves[tasks->next_grave++ % ST_GRAVES];
	remove_process(tasks, *grave);
	*grave = process;
	process->grave = grave;
	process->stopped = true;
	st_buf_free(&process->arguments);
	st_buf_free(&process->images);
}

void st_tasks_free(struct st_tasks *tasks)
{
	st_map_free(&tasks->threads, release_thread);
	st_map_free(&tasks->processes, release_process);
}
