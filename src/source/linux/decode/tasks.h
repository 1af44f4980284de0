// What the decoder remembers about the traced processes and their threads.
#pragma once

#include "base/map.h"
#include "source/linux/decode/object.h"

#include <sys/queue.h>

// Signals and TCP events can arrive after a process has stopped, and still need its name.
#define ST_GRAVES 256

struct st_image {
	uint64_t base, code; // `code` is where its executable part starts
	size_t path_size;
	struct st_module *module; // only where stacks are wanted
};

struct st_process {
	uint32_t pid, ppid, uid;
	uint64_t birth;
	bool stopped, arguments_cut;
	struct st_buf name, arguments;
	struct st_buf images; // struct st_image, each followed by its padded path
	LIST_HEAD(, st_thread) threads;
	LIST_HEAD(, st_stream) streams;
	struct st_process **grave;
};

struct st_thread {
	uint32_t tid;
	struct st_process *process; // NULL until a task record says
	LIST_ENTRY(st_thread) siblings;
	struct st_object slots[ST_SLOT_COUNT];
	// Gathered for the next exec or introduction.
	struct st_buf arguments;
	bool arguments_cut;
	// What the next call moved, if it has this time.
	struct st_buf data;
	uint64_t data_time;
	bool writing;		     // it counts among its stream's writers
	struct st_stack_copy *stack; // only where stacks are wanted
	// The latest mapping of the start of a file, which is where a library's base is.
	struct {
		uint64_t inode, start, end;
	} mapped;
};

struct st_tasks {
	struct st_map processes, threads;
	struct st_thread *recent;
	struct st_process *graves[ST_GRAVES];
	size_t next_grave;
};

struct st_thread *st_tasks_look_up_thread(struct st_tasks *tasks, uint32_t tid);

static inline struct st_thread *st_tasks_thread(struct st_tasks *tasks, uint32_t tid)
{
	return tasks->recent && tasks->recent->tid == tid ? tasks->recent
							  : st_tasks_look_up_thread(tasks, tid);
}

// The thread, added if it is new. Like st_tasks_add_process, NULL without memory.
struct st_thread *st_tasks_obtain_thread(struct st_tasks *tasks, uint32_t tid);
void st_tasks_remove_thread(struct st_tasks *tasks, struct st_thread *thread);
void st_thread_join(struct st_thread *thread, struct st_process *process);

struct st_process *st_tasks_process(const struct st_tasks *tasks, uint32_t pid);
// Replaces any earlier process with that pid.
struct st_process *st_tasks_add_process(struct st_tasks *tasks, uint32_t pid);
void st_tasks_bury(struct st_tasks *tasks, struct st_process *process);
void st_tasks_free(struct st_tasks *tasks);

// The process's next image, or its first for NULL.
const struct st_image *st_image_after(const struct st_process *process,
				      const struct st_image *image);

static inline const struct st_object *st_thread_object(const struct st_thread *thread, uint8_t slot)
{
	return thread && slot < ST_SLOT_COUNT ? &thread->slots[slot] : NULL;
}

static inline struct st_str st_object_name(const struct st_object *object)
{
	return object ? st_buf_view(&object->name) : (struct st_str){ 0 };
}
