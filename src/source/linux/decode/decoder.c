// Dispatches records, and delivers the events that they become.
#include "source/linux/decode/internal.h"

#include <errno.h>

static uint8_t outcome_of(int error)
{
	switch (error) {
	case ENOENT:
	case ENOTDIR:
		return ST_OUTCOME_NOT_FOUND;
	case EAGAIN:
	case EINTR:
	case EALREADY:
	case EISCONN:
	case ENOTTY:
	case ENODATA:
		return ST_OUTCOME_ROUTINE;
	default:
		return ST_OUTCOME_FAILED;
	}
}

void st_event_result(struct st_decoder *decoder, int error)
{
	struct st_event *event = &decoder->event;
	if (error == 0) {
		event->result = ST_STR("SUCCESS");
		event->outcome = ST_OUTCOME_FINE;
		return;
	}
	if (st_is_restart_code(error))
		error = EINTR;
	event->outcome = outcome_of(error);
	event->result = st_str_of(strerrorname_np(error));
	if (event->result.size == 0) {
		decoder->error_name.size = 0;
		st_buf_printf(&decoder->error_name, "E%d", error);
		event->result = st_buf_view(&decoder->error_name);
	}
}

void st_event_object(struct st_decoder *decoder, const struct st_object *object)
{
	decoder->event.path = st_buf_view(&object->name);
	if (object->flags & ST_NAME_DELETED)
		st_fields_number(&decoder->fields, ST_F_DELETED, true);
	if (object->flags & ST_NAME_CUT)
		st_fields_number(&decoder->fields, ST_F_TRUNCATED, true);
}

static void deliver(struct st_decoder *decoder, const struct st_schema *schema, uint64_t time)
{
	struct st_event *event = &decoder->event;
	decoder->clamped += time < decoder->latest_time;
	decoder->latest_time = ST_MAX(time, decoder->latest_time);
	event->schema = schema;
	event->time = (int64_t)decoder->latest_time + decoder->wall_clock_offset;
	event->level = event->outcome == ST_OUTCOME_FINE ? ST_LEVEL_INFO : ST_LEVEL_WARNING;
	event->frame_count = 0;
	if (decoder->stacks)
		st_stacks_attach(decoder->stacks,
				 st_tasks_thread(&decoder->tasks, decoder->stack_owner), time,
				 event);
	decoder->out_of_memory |= decoder->payload.failed | decoder->path.failed;
	if (!decoder->out_of_memory)
		decoder->refused |= !decoder->consumer->event(decoder->consumer, event);
}

void st_event_emit(struct st_decoder *decoder, const struct st_schema *schema, uint64_t time)
{
	if (!schema || !(schema->handler & decoder->handlers))
		return;
	st_fields_pack(&decoder->fields, &decoder->payload);
	decoder->event.payload = st_buf_view(&decoder->payload);
	deliver(decoder, schema, time);
}

static void decode_name(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_name_record *record = (const void *)head;
	struct st_thread *thread = st_tasks_obtain_thread(&decoder->tasks, head->tid);
	if (thread && record->slot < ST_SLOT_COUNT)
		st_object_set(&thread->slots[record->slot], record, ST_TAIL(record));
	decoder->out_of_memory |= !thread;
}

static void decode_data(struct st_decoder *decoder, const struct st_record *head)
{
	struct st_thread *thread = st_tasks_thread(&decoder->tasks, head->tid);
	if (!thread)
		return;
	if (head->flags & ST_PIECE_FIRST) {
		thread->data.size = 0;
		thread->data_time = head->time;
	}
	st_buf_add(&thread->data, head + 1, head->size - sizeof *head);
}

void st_event_lost(struct st_decoder *decoder, uint64_t count, uint64_t time)
{
	decoder->lost += count;
	st_event_begin(decoder, NULL, ST_NO_ID);
	decoder->event.outcome = ST_OUTCOME_FAILED;
	decoder->event.payload = ST_BYTES(count);
	deliver(decoder, &st_lost_schema, ST_MAX(time, decoder->latest_time));
	st_streams_lose(decoder, decoder->latest_time);
}

static void decode_lost(struct st_decoder *decoder, const struct st_record *head)
{
	st_event_lost(decoder, ((const struct st_lost_record *)(const void *)head)->count,
		      head->time);
}

static void decode_notice(struct st_decoder *decoder, const struct st_record *head)
{
	st_buf_set(&decoder->scratch,
		   (struct st_str){ (const char *)(head + 1), head->size - sizeof *head });
	decoder->consumer->notice(decoder->consumer, st_buf_c_str(&decoder->scratch));
}

static const struct {
	void (*decode)(struct st_decoder *decoder, const struct st_record *record);
	size_t least_size;
} record_types[ST_RECORD_TYPES] = {
	[ST_RECORD_CALL] = { st_decode_call, sizeof(struct st_call_record) },
	[ST_RECORD_NAME] = { decode_name, sizeof(struct st_name_record) },
	[ST_RECORD_ARGS] = { st_decode_args, sizeof(struct st_record) },
	[ST_RECORD_FOUND] = { st_decode_found, sizeof(struct st_task_record) },
	[ST_RECORD_FORKED] = { st_decode_forked, sizeof(struct st_task_record) },
	[ST_RECORD_EXECED] = { st_decode_execed, sizeof(struct st_task_record) },
	[ST_RECORD_EXITED] = { st_decode_exited, sizeof(struct st_exit_record) },
	[ST_RECORD_IMAGE] = { st_decode_image, sizeof(struct st_image_record) },
	[ST_RECORD_SIGNAL] = { st_decode_signal, sizeof(struct st_signal_record) },
	[ST_RECORD_TCP] = { st_decode_tcp, sizeof(struct st_tcp_record) },
	[ST_RECORD_DATA] = { decode_data, sizeof(struct st_record) },
	[ST_RECORD_REGISTERS] = { st_decode_stack, sizeof(struct st_registers_record) },
	[ST_RECORD_STACK] = { st_decode_stack, sizeof(struct st_record) },
	[ST_RECORD_KERNEL_STACK] = { st_decode_stack, sizeof(struct st_record) },
	[ST_RECORD_WRITING] = { st_decode_writing, sizeof(struct st_record) },
	[ST_RECORD_LOST] = { decode_lost, sizeof(struct st_lost_record) },
	[ST_RECORD_NOTICE] = { decode_notice, sizeof(struct st_record) },
};

size_t st_decoder_feed(struct st_decoder *decoder, struct st_str records)
{
	size_t used = 0;
	while (records.size - used >= sizeof(struct st_record)) {
		const struct st_record *record = (const void *)(records.data + used);
		size_t size = ST_MAX(ST_PADDED(record->size), sizeof *record);
		if (size > records.size - used)
			break;
		if (record->type < ST_RECORD_TYPES &&
		    record->size >= record_types[record->type].least_size)
			record_types[record->type].decode(decoder, record);
		used += size;
	}
	return used;
}

void st_decoder_finish(struct st_decoder *decoder, uint64_t time)
{
	st_connects_abandon(decoder, ST_MAX(time, decoder->latest_time));
}

void st_decoder_free(struct st_decoder *decoder)
{
	st_streams_free(&decoder->streams);
	st_stacks_free(decoder->stacks);
	st_tasks_free(&decoder->tasks);
	st_connects_free(decoder);
	st_submissions_free(decoder);
	st_buf_free(&decoder->payload);
	st_buf_free(&decoder->path);
	st_buf_free(&decoder->second_path);
	st_buf_free(&decoder->scratch);
	st_buf_free(&decoder->error_name);
}
