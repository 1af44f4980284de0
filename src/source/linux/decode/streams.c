// Follows each socket's bytes, in the order in which they crossed it, to its parser.
#include "source/linux/decode/internal.h"

#include "base/cursor.h"

#define MOST_HELD (1024 * 1024)
#define ARROW " -> "

static const char *find_arrow(struct st_str name)
{
	return name.size ? memmem(name.data, name.size, ARROW, strlen(ARROW)) : NULL;
}

struct st_str st_local_end(struct st_str name)
{
	const char *arrow = find_arrow(name);
	return arrow ? (struct st_str){ name.data, (size_t)(arrow - name.data) } : name;
}

struct st_str st_remote_end(struct st_str name)
{
	const char *arrow = find_arrow(name);
	return arrow ? st_str_from(name, (size_t)(arrow - name.data) + strlen(ARROW)) : name;
}

static bool is_conversation(const struct st_decoder *decoder, const struct st_object *object)
{
	const struct st_listening *wanted = &decoder->calls->listening;
	return (wanted->rpc || wanted->dns) && object && object->kind >= ST_OBJECT_UNIX &&
	       object->kind <= ST_OBJECT_UDP;
}

static struct st_stream *find(struct st_decoder *decoder, const struct st_object *socket)
{
	return st_map_find(&decoder->streams.by_inode, ST_BYTES(socket->inode));
}

static void use(struct st_stream *stream, struct st_process *process)
{
	if (stream->user == process)
		return;
	if (stream->user)
		LIST_REMOVE(stream, siblings);
	stream->user = process && !process->stopped ? process : NULL;
	if (stream->user)
		LIST_INSERT_HEAD(&process->streams, stream, siblings);
}

static struct st_stream *obtain(struct st_decoder *decoder, const struct st_object *socket,
				struct st_process *process)
{
	struct st_stream *stream =
		st_map_obtain(&decoder->streams.by_inode, ST_BYTES(socket->inode), sizeof *stream);
	decoder->out_of_memory |= !stream;
	if (stream) {
		stream->inode = socket->inode;
		stream->kind = socket->kind;
		use(stream, process);
	}
	return stream;
}

static void ignore(struct st_decoder *decoder, struct st_stream *stream)
{
	stream->ignored = true;
	st_rpc_free(stream->rpc);
	stream->rpc = NULL;
	if (decoder->ignore_socket)
		decoder->ignore_socket(decoder->backend, stream->inode);
}

static void parse(struct st_decoder *decoder, struct st_stream *stream,
		  const struct st_transfer *transfer)
{
	struct st_str name = transfer->piece.peer;
	bool datagrams = stream->kind == ST_OBJECT_UDP;
	if (stream->kind != ST_OBJECT_UNIX &&
	    (st_is_dns(name) || (stream->dns && !find_arrow(name)))) {
		st_dns_hear(decoder, stream, transfer);
	} else if (decoder->calls->listening.rpc && !stream->ignored &&
		   (stream->rpc || transfer->piece.bytes.size)) {
		if (!st_rpc_hear(decoder, stream, transfer) && !(datagrams && stream->dns))
			ignore(decoder, stream);
	}
	stream->fresh = false;
}

// Each is a struct st_transfer, followed by its bytes and its peer.
static void hold(struct st_stream *stream, const struct st_transfer *transfer)
{
	st_buf_add(&stream->held, transfer, sizeof *transfer);
	st_buf_str(&stream->held, transfer->piece.bytes);
	st_buf_str(&stream->held, transfer->piece.peer);
}

static void release_held(struct st_decoder *decoder, struct st_stream *stream, uint64_t time)
{
	struct st_transfer transfer;
	for (struct st_cursor in = { .rest = st_buf_view(&stream->held) };
	     !stream->held.failed && in.rest.size;) {
		memcpy(&transfer, st_cursor_take(&in, sizeof transfer).data, sizeof transfer);
		transfer.piece.bytes = st_cursor_take(&in, transfer.piece.bytes.size);
		transfer.piece.peer = st_cursor_take(&in, transfer.piece.peer.size);
		transfer.piece.time = (int64_t)time;
		parse(decoder, stream, &transfer);
	}
	decoder->out_of_memory |= stream->held.failed;
	st_buf_free(&stream->held);
}

void st_decode_writing(struct st_decoder *decoder, const struct st_record *head)
{
	struct st_thread *thread = st_tasks_thread(&decoder->tasks, head->tid);
	const struct st_object *socket = st_thread_object(thread, head->flags);
	struct st_stream *stream =
		is_conversation(decoder, socket) ? obtain(decoder, socket, thread->process) : NULL;
	if (stream) {
		thread->writing = true;
		stream->writers++;
	}
}

void st_streams_transfer(struct st_decoder *decoder, const struct st_call *call,
			 const struct st_object *socket, bool sent, struct st_str name)
{
	if (!is_conversation(decoder, socket))
		return;
	struct st_stream *stream = call->data.size ? obtain(decoder, socket, call->thread->process)
						   : find(decoder, socket);
	if (!stream)
		return;
	uint64_t moved = call->error ? 0 : (uint64_t)call->record->result,
		 time = call->record->head.time;
	struct st_transfer transfer = { { sent ? ST_RPC_SENT : ST_RPC_RECEIVED, (int64_t)time,
					  call->thread->tid, call->data,
					  moved - ST_MIN(moved, call->data.size), name },
					call->thread->process->pid };
	// A read of nothing is the end, unless nothing was asked for.
	bool ends = !sent && !call->error && stream->kind != ST_OBJECT_UDP &&
		    (call->row->plan.data.kind != ST_DATA_BUFFER || call->record->args[2]);
	use(stream, call->thread->process);
	if (sent && call->thread->writing) {
		stream->writers -= stream->writers > 0;
		call->thread->writing = false;
	}
	if ((moved || ends) && !sent && (stream->writers || stream->held.size))
		hold(stream, &transfer);
	else if (moved || ends)
		parse(decoder, stream, &transfer);
	if (stream->held.size && (!stream->writers || stream->held.size > MOST_HELD))
		release_held(decoder, stream, time);
}

void st_streams_connected(struct st_decoder *decoder, const struct st_call *call,
			  const struct st_object *socket)
{
	if (!is_conversation(decoder, socket) || find(decoder, socket))
		return;
	struct st_stream *stream = obtain(decoder, socket, call->thread->process);
	if (stream)
		stream->fresh = true;
}

static void release(void *value)
{
	struct st_stream *stream = value;
	st_rpc_free(stream->rpc);
	st_dns_stream_free(stream->dns);
	st_buf_free(&stream->name);
	st_buf_free(&stream->held);
}

static void end(struct st_decoder *decoder, struct st_stream *stream, uint64_t time)
{
	release_held(decoder, stream, time);
	if (stream->rpc)
		st_rpc_hear_close(decoder, stream, time);
	use(stream, NULL);
	release(stream);
	st_map_remove(&decoder->streams.by_inode, stream);
}

void st_streams_closed(struct st_decoder *decoder, const struct st_object *socket, uint64_t time)
{
	struct st_stream *stream = is_conversation(decoder, socket) ? find(decoder, socket) : NULL;
	if (stream)
		end(decoder, stream, time);
}

void st_streams_abandon(struct st_decoder *decoder, struct st_process *process, uint64_t time)
{
	while (process && !LIST_EMPTY(&process->streams))
		end(decoder, LIST_FIRST(&process->streams), time);
}

void st_streams_lose(struct st_decoder *decoder, uint64_t time)
{
	ST_MAP_EACH(struct st_stream, stream, &decoder->streams.by_inode) {
		stream->writers = 0;
		release_held(decoder, stream, time);
		stream->fresh = false;
		st_dns_hear_loss(stream->dns);
		if (stream->rpc && !st_rpc_hear_loss(decoder, stream, time))
			ignore(decoder, stream);
	}
}

void st_streams_free(struct st_streams *streams)
{
	st_map_free(&streams->by_inode, release);
	st_rpc_programs_free(&streams->programs);
	st_dns_free(&streams->message);
	st_buf_free(&streams->path);
	st_buf_free(&streams->answers);
}
