#include "source/linux/proc/rundown.h"

#include "source/linux/records.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define START_TIME_FIELD 22 // of /proc/PID/stat, whose second field may hold spaces

static uint64_t birth_of(uint32_t pid, struct st_buf *scratch)
{
	st_proc_read(st_proc_path(pid, "stat"), scratch);
	const char *field = strrchr(st_buf_c_str(scratch), ')');
	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

bool st_rundown_task(struct st_task_record *record, struct st_record head,
		     struct st_proc_status *status, struct st_buf *scratch)
{
	if (!st_proc_status(head.tid, status, scratch))
		return false;
	head.size = sizeof *record;
	*record = (struct st_task_record){ head,
					   birth_of(status->pid, scratch),
					   ST_UNKNOWN,
					   status->pid,
					   status->ppid,
					   status->uid,
					   .cwd_slot = ST_NO_SLOT,
					   .program_slot = ST_NO_SLOT };
	st_proc_comm(status->pid, record->comm, scratch);
	return true;
}

void st_rundown_arguments(struct st_buf *out, struct st_record head, struct st_buf *scratch)
{
	bool whole = st_proc_read(st_proc_path(head.tid, "cmdline"), scratch);
	st_record_add_pieces(out, ST_RECORD_ARGS, head, st_buf_view(scratch), !whole);
}

bool st_rundown_introduce(struct st_buf *out, struct st_record head, struct st_proc_status *status,
			  struct st_buf *scratch)
{
	struct st_task_record record;
	if (!st_rundown_task(&record, st_record_head(ST_RECORD_FOUND, 0, head.tid, head.time),
			     status, scratch))
		return false;
	record.head.flags = head.flags;
	st_rundown_arguments(out, head, scratch);
	st_record_add(out, &record.head, ST_STR(""));
	return true;
}

void st_rundown_name(struct st_buf *out, struct st_record head, struct st_probe *probe,
		     uint32_t slot)
{
	probe->record.head.tid = head.tid;
	probe->record.head.time = head.time;
	probe->record.slot = (uint8_t)slot;
	st_record_add(out, &probe->record.head, probe->tail);
}

struct mapping {
	uint64_t start, end, offset, inode;
	bool executable;
};

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
static struct mapping parse_mapping(const char *line)
{
	struct mapping mapping = { 0 };
	char *rest;
	mapping.start = strtoull(line, &rest, 16);
	mapping.end = strtoull(rest + 1, &rest, 16);
	mapping.executable = rest[3] == 'x';
	mapping.offset = strtoull(rest + 5, &rest, 16);
	mapping.inode = strtoull(strchrnul(rest + 1, ' '), NULL, 10);
	return mapping;
}

static void add_image(struct st_buf *out, struct st_record head, uint32_t pid,
		      struct st_probe *probe, const struct mapping *first)
{
	// The path in the list itself is escaped ambiguously.
	struct st_proc_path path =
		st_proc_path(head.tid, "map_files/%llx-%llx", (unsigned long long)first->start,
			     (unsigned long long)first->end);
	struct st_image_record record = { head, first->start - first->offset, ST_SLOT_SPARE };
	record.head.size = sizeof record;
	record.head.type = ST_RECORD_IMAGE;
	if (!st_probe_link(probe, path))
		return;
	st_probe_describe(probe, pid, head.tid, path, -1);
	probe->record.inode = first->inode;
	st_rundown_name(out, head, probe, ST_SLOT_SPARE);
	st_record_add(out, &record.head, ST_STR(""));
}

void st_rundown_images(struct st_buf *out, struct st_record head, uint32_t pid,
		       struct st_probe *probe)
{
	struct st_buf maps = { 0 };
	struct stat program = { 0 };
	stat(st_proc_path(head.tid, "exe").text, &program);
	st_proc_read(st_proc_path(head.tid, "maps"), &maps);
	for (int pass = 0; pass < 2; pass++) {
		struct mapping first = { 0 };
		bool sent = true;
		for (struct st_str rest = st_str_of(st_buf_c_str(&maps)); rest.size;) {
			struct mapping mapping = parse_mapping(st_str_split(&rest, '\n').data);
			if (mapping.inode != first.inode) {
				first = mapping;
				sent = !mapping.inode || (mapping.inode == program.st_ino) == pass;
			}
			if (mapping.executable && !sent)
				add_image(out, head, pid, probe, &first);
			sent |= mapping.executable;
		}
	}
	st_buf_free(&maps);
}

static bool has_uring(uint32_t pid, struct st_buf *scratch)
{
	struct st_buf fds = { 0 };
	bool found = false;
	st_proc_list(st_proc_path(pid, "fd").text, &fds);
	ST_EACH_ID(fd, &fds)
		found = found ||
			(st_proc_link(st_proc_path(pid, "fd/%u", *fd), scratch) &&
			 st_str_equal(st_buf_view(scratch), ST_STR("anon_inode:[io_uring]")));
	st_buf_free(&fds);
	return found;
}

static void warn_of_uring(struct st_buf *out, uint32_t pid, struct st_buf *scratch)
{
	struct st_record head = st_record_head(ST_RECORD_NOTICE, sizeof head, 0, 0);
	if (!has_uring(pid, scratch))
		return;
	scratch->size = 0;
	st_buf_printf(
		scratch,
		"process %u uses io_uring: only eBPF sees its requests, and only those submitted from now on",
		pid);
	st_record_add(out, &head, st_buf_view(scratch));
}

void st_rundown_family(struct st_buf *out, uint32_t root, bool descendants, bool images,
		       bool background)
{
	struct st_buf pids = { 0 };
	struct st_probe probe = { 0 };
	struct st_proc_status status;
	uint32_t self = (uint32_t)getpid();
	st_proc_family(root, descendants, &pids);
	ST_EACH_ID(pid, &pids) {
		struct st_record head = { .flags = background ? ST_TASK_BACKGROUND : 0,
					  .tid = *pid };
		size_t start = out->size;
		if (!st_rundown_introduce(out, head, &status, &probe.scratch) || *pid == self ||
		    status.ppid == self || status.ended)
			out->size = start;
		else if (images)
			st_rundown_images(
				out, (struct st_record){ .flags = ST_IMAGE_EARLIER, .tid = *pid },
				*pid, &probe);
	}
	if (root)
		warn_of_uring(out, root, &probe.scratch);
	st_probe_free(&probe);
	st_buf_free(&pids);
}
