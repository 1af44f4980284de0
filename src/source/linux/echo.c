#include "source/linux/echo.h"

#include "source/linux/proc/probe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERMINALS "/dev/pts/"

struct reader {
	bool by_standard_input; // so its children, as in `while read`, act on our output too
	bool mentioned;
};

static void add_channel(struct st_echo *echo, uint32_t pid, uint32_t fd, bool terminals_only)
{
	struct st_buf *name = &echo->scratch;
	if (!st_proc_link(st_proc_path(pid, "fd/%u", fd), name))
		return;
	bool terminal = st_str_starts(st_buf_view(name), ST_STR(TERMINALS));
	if (!terminal && (terminals_only || st_str_starts(st_buf_view(name), ST_STR("/dev/"))))
		return;
	if (st_str_starts(st_buf_view(name), ST_STR("socket:["))) {
		uint64_t peer = st_probe_unix_peer(
			strtoull(st_buf_c_str(name) + strlen("socket:["), NULL, 10));
		name->size = 0;
		st_buf_printf(name, "socket:[%llu]", (unsigned long long)peer);
	}
	st_map_obtain(&echo->channels, st_buf_view(name), 0);
}

// A terminal is read through its master, not by those that have it open.
static bool reads_channel(struct st_echo *echo, uint32_t pid, uint32_t fd, bool *as_terminal)
{
	struct st_buf *name = &echo->scratch;
	struct st_proc_path path = st_proc_path(pid, "fd/%u", fd);
	struct stat link;
	st_proc_link(path, name);
	*as_terminal = st_str_equal(st_str_after_last(st_buf_view(name), '/'), ST_STR("ptmx"));
	if (*as_terminal) {
		st_proc_read(st_proc_path(pid, "fdinfo/%u", fd), name);
		unsigned long long index = st_proc_number(name, "tty-index", 10, UINT64_MAX);
		name->size = 0;
		st_buf_printf(name, TERMINALS "%llu", index);
	} else if (st_str_starts(st_buf_view(name), ST_STR(TERMINALS))) {
		return false;
	}
	return st_map_find(&echo->channels, st_buf_view(name)) && lstat(path.text, &link) == 0 &&
	       link.st_mode & S_IRUSR;
}

// A terminal multiplexer writes to the terminals of its clients, on whatever descriptor.
static void examine(struct st_echo *echo, uint32_t pid)
{
	struct st_buf fds = { 0 };
	bool as_terminal = false;
	struct reader *reader = NULL;
	st_proc_list(st_proc_path(pid, "fd").text, &fds);
	ST_EACH_ID(fd, &fds) {
		if (!reader && reads_channel(echo, pid, *fd, &as_terminal) &&
		    (reader = st_map_obtain(&echo->readers, ST_BYTES(pid), sizeof *reader)))
			reader->by_standard_input = *fd == STDIN_FILENO;
	}
	ST_EACH_ID(fd, &fds)
		if (reader && (*fd == STDOUT_FILENO || as_terminal))
			add_channel(echo, pid, *fd, *fd != STDOUT_FILENO);
	st_buf_free(&fds);
}

// Finds the readers of every channel, and what those write to in turn.
static void search(struct st_echo *echo)
{
	struct st_buf pids = { 0 };
	if (echo->channels.count)
		st_proc_list("/proc", &pids);
	for (size_t known = 0; known < echo->channels.count;) {
		known = echo->channels.count;
		ST_EACH_ID(pid, &pids)
			if (*pid != (uint32_t)getpid() &&
			    !st_map_find(&echo->readers, ST_BYTES(*pid)))
				examine(echo, *pid);
	}
	st_buf_free(&pids);
}

// A reader can also come later: it is a child of one, or is seen to read from a channel.
static struct reader *new_reader(struct st_echo *echo, const struct st_event *event)
{
	bool inherited = false;
	if (event->schema->role == ST_ROLE_PROCESS_START) {
		st_view_set(&echo->view, event);
		uint32_t parent = (uint32_t)st_view_number(&echo->view, ST_FIELD_PARENT, 0);
		const struct reader *elder = st_map_find(&echo->readers, ST_BYTES(parent));
		inherited = elder && elder->by_standard_input;
	} else if (event->schema->role == ST_ROLE_INPUT &&
		   st_map_find(&echo->channels, event->path) &&
		   !st_str_starts(event->path, ST_STR(TERMINALS))) {
		size_t known = echo->channels.count;
		examine(echo, event->pid);
		if (echo->channels.count > known)
			search(echo);
		return st_map_obtain(&echo->readers, ST_BYTES(event->pid), sizeof(struct reader));
	}
	struct reader *reader =
		inherited ? st_map_obtain(&echo->readers, ST_BYTES(event->pid), sizeof *reader)
			  : NULL;
	if (reader)
		*reader = (struct reader){ .by_standard_input = true, .mentioned = true };
	return reader;
}

static bool on_event(struct st_consumer *consumer, const struct st_event *event)
{
	struct st_echo *echo = (struct st_echo *)consumer;
	struct reader *reader = st_map_find(&echo->readers, ST_BYTES(event->pid));
	if (!reader && !(reader = new_reader(echo, event)))
		return echo->next->event(echo->next, event);
	if (!reader->mentioned) {
		echo->scratch.size = 0;
		st_buf_printf(&echo->scratch, "leaving out %.*s (%u), which carries our output",
			      (int)event->process_name.size, event->process_name.data, event->pid);
		echo->next->notice(echo->next, st_buf_c_str(&echo->scratch));
		reader->mentioned = true;
	}
	if (event->schema->role == ST_ROLE_PROCESS_STOP)
		st_map_remove(&echo->readers, reader);
	return true;
}

static bool on_idle(struct st_consumer *consumer)
{
	struct st_consumer *next = ((struct st_echo *)consumer)->next;
	return next->idle(next);
}

static void on_notice(struct st_consumer *consumer, const char *line)
{
	struct st_consumer *next = ((struct st_echo *)consumer)->next;
	next->notice(next, line);
}

static void on_process(struct st_consumer *consumer, const struct st_known_process *process)
{
	struct st_echo *echo = (struct st_echo *)consumer;
	if (!st_map_find(&echo->readers, ST_BYTES(process->pid)))
		echo->next->process(echo->next, process);
}

void st_echo_init(struct st_echo *echo, const int *outputs, struct st_consumer *next)
{
	*echo = (struct st_echo){ { on_event, on_idle, on_notice, on_process }, next };
	for (; st_proc_is_ours() && *outputs >= 0; outputs++)
		add_channel(echo, (uint32_t)getpid(), (uint32_t)*outputs, false);
	search(echo);
}

void st_echo_free(struct st_echo *echo)
{
	st_map_free(&echo->channels, NULL);
	st_map_free(&echo->readers, NULL);
	st_buf_free(&echo->scratch);
	st_view_free(&echo->view);
}
