// What the decoder's files share.
#pragma once

#include "source/linux/decode/decoder.h"

#define ST_SCHEMA(name) (&st_linux_schemas[ST_E_##name])

// The bytes that follow a record's fixed part.
#define ST_TAIL(record) \
	((struct st_str){ (const char *)((record) + 1), (record)->head.size - sizeof *(record) })

// Starts an event that has no path, result or duration yet.
static inline void st_event_begin(struct st_decoder *decoder, const struct st_process *process,
				  uint32_t tid)
{
	struct st_event *event = &decoder->event;
	event->pid = process ? process->pid : ST_NO_ID;
	event->tid = decoder->stack_owner = tid;
	event->repeats = false;
	event->process_name = process ? st_buf_view(&process->name) : (struct st_str){ 0 };
	event->duration = ST_NO_DURATION;
	event->outcome = ST_OUTCOME_FINE;
	event->path = event->result = (struct st_str){ 0 };
	decoder->fields.present = 0;
}

// Sets the result and the outcome from an errno, or from 0 for success.
void st_event_result(struct st_decoder *decoder, int error);
// Sets the path, with the flags that qualify it.
void st_event_object(struct st_decoder *decoder, const struct st_object *object);
// Delivers the event, if there is a schema and its handler is on.
void st_event_emit(struct st_decoder *decoder, const struct st_schema *schema, uint64_t time);

void st_event_lost(struct st_decoder *decoder, uint64_t count, uint64_t time);

// One call, with what its record refers to.
struct st_call {
	const struct st_call_record *record;
	const struct st_call_row *row;
	struct st_thread *thread;
	const struct st_object *operands[2];
	struct st_str items[2];
	struct st_str data; // as much of what it moved as was copied
	int error;	    // an errno, 0 or ST_NO_RESULT
};

// For a request that will tell of its end only if it fails.
#define ST_NO_RESULT (-1)

void st_decode_call(struct st_decoder *decoder, const struct st_record *head);
void st_decode_args(struct st_decoder *decoder, const struct st_record *head);
void st_decode_found(struct st_decoder *decoder, const struct st_record *head);
void st_decode_forked(struct st_decoder *decoder, const struct st_record *head);
void st_decode_execed(struct st_decoder *decoder, const struct st_record *head);
void st_decode_exited(struct st_decoder *decoder, const struct st_record *head);
void st_decode_signal(struct st_decoder *decoder, const struct st_record *head);
void st_decode_image(struct st_decoder *decoder, const struct st_record *head);
void st_decode_tcp(struct st_decoder *decoder, const struct st_record *head);

void st_decode_stack(struct st_decoder *decoder, const struct st_record *head);
void st_decode_writing(struct st_decoder *decoder, const struct st_record *head);

// After a file event, whose fields must still be set.
void st_registry_follow(struct st_decoder *decoder, const struct st_call *call,
			const struct st_schema *schema);

// These take any object, and look only at sockets. `name` is the path of the call's own event.
void st_streams_transfer(struct st_decoder *decoder, const struct st_call *call,
			 const struct st_object *socket, bool sent, struct st_str name);
void st_streams_connected(struct st_decoder *decoder, const struct st_call *call,
			  const struct st_object *socket);
void st_streams_closed(struct st_decoder *decoder, const struct st_object *socket, uint64_t time);
// Ends the conversations that the process, which may be NULL, used last.
void st_streams_abandon(struct st_decoder *decoder, struct st_process *process, uint64_t time);
void st_streams_lose(struct st_decoder *decoder, uint64_t time);
void st_streams_free(struct st_streams *streams);

void st_decode_operation(struct st_decoder *decoder, const struct st_call *call);
void st_decode_uring(struct st_decoder *decoder, struct st_call *call);
void st_submissions_free(struct st_decoder *decoder);

// Adds the fields of a process event to a failed exec.
void st_describe_failed_exec(struct st_decoder *decoder, const struct st_call *call);

void st_images_mapped(struct st_decoder *decoder, const struct st_call *call, uint64_t offset);
void st_images_unmapped(struct st_decoder *decoder, const struct st_call *call);

// Takes over a TCP connect whose event is ready but for its outcome, if that is still to come.
bool st_connect_defer(struct st_decoder *decoder, const struct st_call *call);
void st_connect_forget(struct st_decoder *decoder, uint64_t inode);
void st_connects_abandon(struct st_decoder *decoder, uint64_t time);
void st_connects_free(struct st_decoder *decoder);
