#include "source/linux/waiting.h"

#include "base/text.h"
#include "source/linux/clock.h"
#include "source/linux/proc/collecting.h"
#include "source/linux/proc/probe.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LINES 40
#define MAX_NAMED_FDS 4

struct group {
	uint32_t pid, tid; // of the thread that has waited longest
	size_t threads;
	uint64_t waited; // or ST_UNKNOWN
	bool at_least, stopped;
};

// One thread's call, and the description being made of it.
struct wait {
	struct st_call_record call;
	uint32_t pid;
	struct st_buf *out, *scratch;
	size_t fds;
};

static void add_name(struct wait *wait, struct st_probe *probe, struct st_str given)
{
	struct st_object object = { 0 };
	st_object_set(&object, &probe->record, probe->tail);
	if (given.size)
		st_path_join(&probe->scratch, st_object_name(&object), given);
	st_buf_str(wait->out, given.size ? st_buf_view(&probe->scratch) : st_object_name(&object));
	st_buf_free(&object.name);
}

static void add_fd(struct wait *wait, int fd)
{
	struct st_probe probe = { 0 };
	if (fd < 0 || wait->fds++ >= MAX_NAMED_FDS)
		return;
	st_buf_str(wait->out, wait->fds == 1 ? ST_STR(" on ") : ST_STR(", "));
	if (st_probe_fd(&probe, wait->pid, wait->call.head.tid, fd))
		add_name(wait, &probe, ST_STR(""));
	else
		st_buf_printf(wait->out, "descriptor %d", fd);
	st_probe_free(&probe);
}

static void add_path(struct wait *wait, const struct st_call_plan *plan)
{
	uint32_t tid = wait->call.head.tid, fd = (uint32_t)wait->call.args[plan->on[0].arg];
	struct st_proc_path path = st_operand_is_cwd(&plan->on[0], fd)
					   ? st_proc_path(tid, "cwd")
					   : st_proc_path(tid, "fd/%u", fd);
	struct st_probe probe = { 0 };
	wait->scratch->size = 0;
	st_proc_string(tid, wait->scratch, ST_ITEM_MAX, wait->call.args[plan->items[0].arg]);
	st_probe_link(&probe, path);
	st_probe_describe(&probe, wait->pid, tid, path, (int)fd);
	ST_BUF_LITERAL(wait->out, " on ");
	add_name(wait, &probe, st_buf_view(wait->scratch));
	st_probe_free(&probe);
}

static void add_operands(struct wait *wait, const struct st_call_plan *plan)
{
	if (plan->on[0].kind > ST_ON_FD)
		add_path(wait, plan);
	for (size_t i = 0; i < ST_COUNT(plan->on); i++)
		if (plan->on[i].kind == ST_ON_FD)
			add_fd(wait, (int)wait->call.args[plan->on[i].arg]);
}

static void add_poll(struct wait *wait)
{
	struct pollfd fds[FD_SETSIZE];
	size_t size = ST_MIN(wait->call.args[1], ST_COUNT(fds)) * sizeof *fds;
	size = st_proc_memory(wait->call.head.tid, fds, size, wait->call.args[0]);
	for (size_t i = 0; i < size / sizeof *fds; i++)
		add_fd(wait, fds[i].fd);
}

static void add_select(struct wait *wait)
{
	uint8_t sets[2][FD_SETSIZE / 8] = { 0 };
	uint32_t count = ST_MIN((uint32_t)wait->call.args[0], FD_SETSIZE);
	for (size_t i = 0; i < ST_COUNT(sets); i++)
		st_proc_memory(wait->call.head.tid, sets[i], (count + 7) / 8,
			       wait->call.args[1 + i]);
	for (uint32_t fd = 0; fd < count; fd++)
		if ((sets[0][fd / 8] | sets[1][fd / 8]) >> fd % 8 & 1)
			add_fd(wait, (int)fd);
}

static void add_epoll(struct wait *wait)
{
	static const char label[] = "\ntfd:";
	st_proc_read(st_proc_path(wait->call.head.tid, "fdinfo/%d", (int)wait->call.args[0]),
		     wait->scratch);
	for (const char *line = st_buf_c_str(wait->scratch); (line = strstr(line, label)); line++)
		add_fd(wait, (int)strtol(line + strlen(label), NULL, 10));
}

static void add_futex(struct wait *wait)
{
	ST_BUF_LITERAL(wait->out, " on ");
	st_buf_hex(wait->out, wait->call.args[0]);
}

static void add_child(struct wait *wait, int pid)
{
	if (pid > 0)
		st_buf_printf(wait->out, " for process %d", pid);
	else
		ST_BUF_LITERAL(wait->out, " for any child");
}

static void add_wait4(struct wait *wait)
{
	add_child(wait, (int)wait->call.args[0]);
}

static void add_waitid(struct wait *wait)
{
	add_child(wait, wait->call.args[0] == P_PID ? (int)wait->call.args[1] : 0);
}

// Calls that wait but are no events, by the start of their names.
static const struct {
	const char *name;
	void (*describe)(struct wait *wait);
} waits[] = {
	{ "poll", add_poll },	      { "ppoll", add_poll },	  { "select", add_select },
	{ "_newselect", add_select }, { "pselect6", add_select }, { "epoll_wait", add_epoll },
	{ "epoll_pwait", add_epoll }, { "futex", add_futex },	  { "wait4", add_wait4 },
	{ "waitpid", add_wait4 },     { "waitid", add_waitid },
};

static void describe(struct st_waiting *waiting, struct wait *wait)
{
	size_t start = wait->out->size;
	st_call_name(wait->out, waiting->calls, wait->call.call);
	struct st_str name = st_str_from(st_buf_view(wait->out), start);
	size_t i = 0;
	while (i < ST_COUNT(waits) && !st_str_starts(name, st_str_of(waits[i].name)))
		i++;
	if (i < ST_COUNT(waits))
		waits[i].describe(wait);
	else
		add_operands(wait, &waiting->calls->plans[wait->call.call]);
	if (wait->fds > MAX_NAMED_FDS)
		st_buf_printf(wait->out, " and %zu more", wait->fds - MAX_NAMED_FDS);
}

// Attaching with ptrace interrupts a call, which may then go on as restart_syscall.
static struct group time_wait(struct st_waiting *waiting, struct st_call_record *call)
{
	struct st_entry entry = waiting->backend->entry(waiting->backend, call->head.tid);
	struct group group = { .tid = call->head.tid, .threads = 1, .waited = ST_UNKNOWN };
	bool own = entry.tid == call->head.tid;
	if (own && st_call_is(waiting->calls, call->call, "restart_syscall"))
		call->call = (uint16_t)ST_MIN(entry.call, ST_CALL_COUNT - 1);
	group.at_least = entry.time == 0;
	if (own ? entry.call == call->call : entry.tid == 0)
		group.waited = st_record_time() - (entry.time ? entry.time : waiting->trace_start);
	return group;
}

static void add_thread(struct st_waiting *waiting, uint32_t pid, uint32_t tid)
{
	struct wait wait = { .pid = pid, .out = &waiting->line, .scratch = &waiting->scratch };
	if (!st_proc_current_call(tid, &wait.call, wait.scratch))
		return;
	if (st_call_is_32_bit(wait.call.call))
		st_normalise_32_bit_call(&wait.call, waiting->calls->plans);
	struct group one = time_wait(waiting, &wait.call);
	st_buf_set(wait.out, ST_BYTES(pid));
	describe(waiting, &wait);
	struct group *group = st_map_obtain(&waiting->groups, st_buf_view(wait.out), sizeof *group);
	if (!group)
		return;
	one.pid = pid;
	one.threads += group->threads;
	if (group->threads == 0 || (int64_t)one.waited > (int64_t)group->waited)
		*group = one;
	group->threads = one.threads;
}

// Under ptrace, every call stops a thread for a moment.
static bool is_stopped(uint32_t pid, struct st_buf *scratch)
{
	struct st_proc_status status;
	for (int look = 0; look < 3; look++)
		if (!st_proc_status(pid, &status, scratch) || !status.stopped || usleep(1000))
			return false;
	return true;
}

void st_waiting_add(struct st_waiting *waiting, uint32_t pid)
{
	struct st_buf tids = { 0 };
	struct group *group =
		is_stopped(pid, &waiting->scratch)
			? st_map_obtain(&waiting->groups, ST_BYTES(pid), sizeof *group)
			: NULL;
	if (group) {
		*group = (struct group){ pid, pid, .waited = INT64_MAX, .stopped = true };
		return;
	}
	st_proc_list(st_proc_path(pid, "task").text, &tids);
	ST_EACH_ID(tid, &tids)
		add_thread(waiting, pid, *tid);
	st_buf_free(&tids);
}

static int longest_first(const void *first, const void *second)
{
	const struct group *a = *(void *const *)first, *b = *(void *const *)second;
	int64_t tenth = ST_SECOND / 10,
		order = (int64_t)b->waited / tenth - (int64_t)a->waited / tenth;
	return order ? ST_ORDER(order, 0) : ST_ORDER(a->tid, b->tid);
}

static void format_group(struct st_buf *out, const struct group *group,
			 const struct st_process *process)
{
	double seconds = (double)group->waited / ST_SECOND;
	st_text_escape(out, st_buf_view(&process->name));
	if (group->stopped) {
		st_buf_printf(out, " (%u) is stopped, by a signal or a debugger\n", group->pid);
		return;
	}
	st_buf_printf(out, " (%u.%u) waiting ", group->pid, group->tid);
	if (group->waited != ST_UNKNOWN)
		st_buf_printf(out, "%.*f s ", seconds < 9.95, seconds);
	ST_BUF_LITERAL(out, "in ");
	st_text_escape(out, st_str_from(st_map_key(group), sizeof group->pid));
	if (group->at_least && group->waited != ST_UNKNOWN)
		ST_BUF_LITERAL(out, ", and since before the trace");
	if (group->threads > 1)
		st_buf_printf(out, " (with %zu more threads)", group->threads - 1);
	st_buf_char(out, '\n');
}

void st_waiting_finish(struct st_waiting *waiting, const struct st_tasks *tasks,
		       struct st_buf *lines)
{
	struct group **groups =
		(struct group **)st_map_sorted(&waiting->groups, longest_first, SIZE_MAX);
	size_t count = 0;
	for (struct group **each = groups; each && *each; each++) {
		const struct st_process *process = st_tasks_process(tasks, (*each)->pid);
		if (process && !process->stopped && count++ < MAX_LINES)
			format_group(lines, *each, process);
	}
	if (count > MAX_LINES)
		st_buf_printf(lines, "and %zu more calls are waiting\n", count - MAX_LINES);
	free(groups);
	st_map_free(&waiting->groups, NULL);
	st_buf_free(&waiting->line);
	st_buf_free(&waiting->scratch);
}
