// What happens to a connection outside any call. A non-blocking connect becomes one event, when
// its outcome is known; on loopback that is before the call has even returned.
#include "source/linux/decode/internal.h"

#include <errno.h>

// Whichever of the call and its outcome came first.
struct attempt {
	bool settled;
	int error;
	uint32_t pid, tid;
	uint64_t started;
	struct st_str syscall;
	struct st_buf path;
};

static void release(void *value)
{
	st_buf_free(&((struct attempt *)value)->path);
}

static void discard(struct st_decoder *decoder, struct attempt *attempt)
{
	release(attempt);
	st_map_remove(&decoder->connecting, attempt);
}

static struct attempt *obtain(struct st_decoder *decoder, uint64_t inode)
{
	struct attempt *attempt =
		st_map_obtain(&decoder->connecting, ST_BYTES(inode), sizeof *attempt);
	decoder->out_of_memory |= !attempt;
	return attempt;
}

static void begin(struct st_decoder *decoder, uint32_t pid, uint32_t tid)
{
	st_event_begin(decoder, st_tasks_process(&decoder->tasks, pid), tid);
	decoder->event.pid = pid;
}

static void emit_attempt(struct st_decoder *decoder, const struct attempt *attempt, int error,
			 uint64_t time)
{
	begin(decoder, attempt->pid, attempt->tid);
	st_event_result(decoder, error);
	decoder->event.path = st_buf_view(&attempt->path);
	decoder->event.duration = (int64_t)(time - ST_MIN(time, attempt->started));
	st_fields_text(&decoder->fields, ST_F_SYSCALL, attempt->syscall);
	st_event_emit(decoder, ST_SCHEMA(TCP_CONNECT), time);
}

bool st_connect_defer(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_call_record *record = call->record;
	if (call->error != EINPROGRESS) {
		st_connect_forget(decoder, call->operands[0]->inode);
		return false;
	}
	struct attempt *attempt = obtain(decoder, call->operands[0]->inode);
	if (!attempt)
		return false;
	attempt->pid = decoder->event.pid;
	attempt->tid = decoder->event.tid;
	attempt->started =
		record->head.time - (record->duration == ST_UNKNOWN ? 0 : record->duration);
	attempt->syscall = call->row->name;
	if (!attempt->settled) {
		st_buf_set(&attempt->path, decoder->event.path);
		return true;
	}
	emit_attempt(decoder, attempt, attempt->error, record->head.time);
	discard(decoder, attempt);
	return true;
}

void st_connect_forget(struct st_decoder *decoder, uint64_t inode)
{
	struct attempt *attempt = st_map_find(&decoder->connecting, ST_BYTES(inode));
	if (attempt && attempt->settled)
		discard(decoder, attempt);
}

static void settle(struct st_decoder *decoder, const struct st_tcp_record *record)
{
	struct attempt *attempt = obtain(decoder, record->inode);
	if (!attempt)
		return;
	if (attempt->started) {
		emit_attempt(decoder, attempt, (int)record->value, record->head.time);
		discard(decoder, attempt);
		return;
	}
	attempt->settled = true;
	attempt->error = (int)record->value;
	attempt->path.size = 0;
	st_endpoints_format(&attempt->path, &record->endpoints);
}

void st_decode_tcp(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_tcp_record *record = (const void *)head;
	if (head->flags == ST_TCP_SETTLED) {
		settle(decoder, record);
		return;
	}
	begin(decoder, record->pid, head->tid);
	decoder->path.size = 0;
	st_endpoints_format(&decoder->path, &record->endpoints);
	decoder->event.path = st_buf_view(&decoder->path);
	if (head->flags == ST_TCP_ABORTED) {
		st_event_result(decoder, (int)record->value);
		st_event_emit(decoder, ST_SCHEMA(TCP_DISCONNECT), head->time);
	} else {
		st_fields_number(&decoder->fields, ST_F_SIZE, record->value);
		st_event_emit(decoder, ST_SCHEMA(TCP_RETRANSMIT), head->time);
	}
}

void st_connects_abandon(struct st_decoder *decoder, uint64_t time)
{
	ST_MAP_EACH(struct attempt, attempt, &decoder->connecting)
		if (!attempt->settled)
			emit_attempt(decoder, attempt, EINPROGRESS, time);
}

void st_connects_free(struct st_decoder *decoder)
{
	st_map_free(&decoder->connecting, release);
}
