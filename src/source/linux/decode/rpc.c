// The calls that a protocol parser finds, as events.
#include "source/linux/decode/internal.h"

#include "source/linux/proc/proc.h"

#define MOST_NOTICES 10

// What the parser's callbacks need.
struct hearing {
	struct st_decoder *decoder;
	struct st_stream *stream;
	struct st_str name;
	uint64_t time;
	uint32_t pid;
};

// Each protocol's own way of writing a call.
static const struct {
	const char *protocol, *before, *between;
	bool method_first;
} notations[] = {
	{ "http", "", " ", true },    { "http2", "", " ", true }, { "grpc", "/", "/", false },
	{ "oncrpc", "", " ", false }, { NULL, "", ".", false },
};

// The endpoint is the server's, so that calls over many connections add up.
static struct st_str format_path(const struct hearing *hearing, const struct st_rpc_call *call)
{
	struct st_buf *path = &hearing->decoder->streams.path;
	size_t i = 0;
	while (notations[i].protocol && strcmp(notations[i].protocol, call->protocol) != 0)
		i++;
	st_buf_set(path, hearing->stream->kind == ST_OBJECT_UNIX ? hearing->name
			 : call->client				 ? st_remote_end(hearing->name)
								 : st_local_end(hearing->name));
	st_buf_char(path, ' ');
	st_buf_str(path, st_str_of(notations[i].before));
	st_buf_str(path, notations[i].method_first ? call->method : call->interface);
	if (call->interface.size && call->method.size)
		st_buf_str(path, st_str_of(notations[i].between));
	st_buf_str(path, notations[i].method_first ? call->interface : call->method);
	return st_buf_view(path);
}

static void begin(const struct hearing *hearing, const struct st_rpc_call *call)
{
	struct st_decoder *decoder = hearing->decoder;
	struct st_fields *fields = &decoder->fields;
	st_event_begin(decoder, st_tasks_process(&decoder->tasks, hearing->pid), call->start_tag);
	decoder->event.path = format_path(hearing, call);
	st_fields_text(fields, ST_F_PROTOCOL, st_str_of(call->protocol));
	st_fields_text(fields, ST_F_INTERFACE, call->interface);
	st_fields_text(fields, ST_F_METHOD, call->method);
	st_fields_text(fields, ST_F_DESTINATION, call->destination);
	st_fields_text(fields, ST_F_OBJECT, call->object);
	st_fields_text(fields, ST_F_CONNECTION, hearing->name);
	st_fields_number(fields, ST_F_ID, call->id);
	if (call->one_way)
		st_fields_number(fields, ST_F_ONE_WAY, true);
	if (call->cut)
		st_fields_number(fields, ST_F_TRUNCATED, true);
}

static void on_start(void *context, const struct st_rpc_call *call)
{
	const struct hearing *hearing = context;
	begin(hearing, call);
	st_event_emit(hearing->decoder,
		      call->client ? ST_SCHEMA(CLIENT_CALL_START) : ST_SCHEMA(SERVER_CALL_START),
		      hearing->time);
}

static void on_end(void *context, const struct st_rpc_call *call,
		   const struct st_rpc_outcome *outcome)
{
	struct hearing hearing = *(const struct hearing *)context;
	struct st_decoder *decoder = hearing.decoder;
	// The datagram that ends a call may have no peer, and a close has only the latest one.
	if (call->peer.size) {
		st_buf_set(&decoder->scratch, st_local_end(hearing.name));
		ST_BUF_LITERAL(&decoder->scratch, " -> ");
		st_buf_str(&decoder->scratch, call->peer);
		hearing.name = st_buf_view(&decoder->scratch);
	}
	begin(&hearing, call);
	decoder->event.result = outcome->result;
	decoder->event.outcome = outcome->failed ? ST_OUTCOME_FAILED : ST_OUTCOME_FINE;
	decoder->event.duration = ST_MAX(outcome->duration, 0);
	if (outcome->has_status)
		st_fields_number(&decoder->fields, ST_F_STATUS, outcome->status);
	st_event_emit(decoder,
		      call->client ? ST_SCHEMA(CLIENT_CALL_END) : ST_SCHEMA(SERVER_CALL_END),
		      hearing.time);
}

static void on_trouble(void *context, const char *protocol, const char *reason, bool final)
{
	const struct hearing *hearing = context;
	struct st_decoder *decoder = hearing->decoder;
	struct st_buf *line = &decoder->streams.path;
	uint64_t count = ++decoder->streams.notices;
	if (count > MOST_NOTICES)
		return;
	line->size = 0;
	st_buf_printf(line, "%s %s calls on %.*s: %s%s", final ? "cannot follow" : "may miss",
		      protocol, (int)hearing->name.size, hearing->name.data, reason,
		      count == MOST_NOTICES ? " (any more such cases are only counted)" : "");
	decoder->consumer->notice(decoder->consumer, st_buf_c_str(line));
}

#define LISTENER(hearing) (&(struct st_rpc_listener){ on_start, on_end, on_trouble, hearing })

static bool open_parser(struct st_streams *streams, struct st_stream *stream)
{
	if (!streams->has_programs &&
	    st_proc_read((struct st_proc_path){ "/etc/rpc" }, &streams->path))
		st_rpc_programs_parse(&streams->programs, st_buf_view(&streams->path));
	streams->has_programs = true;
	stream->rpc = st_rpc_new(stream->kind == ST_OBJECT_UDP ? ST_RPC_DATAGRAMS
				 : stream->fresh	       ? ST_RPC_NEW_STREAM
							       : ST_RPC_JOINED_STREAM,
				 &streams->programs);
	return stream->rpc;
}

bool st_rpc_hear(struct st_decoder *decoder, struct st_stream *stream,
		 const struct st_transfer *transfer)
{
	struct st_rpc_piece piece = transfer->piece;
	struct hearing hearing = { decoder, stream, piece.peer, (uint64_t)piece.time,
				   transfer->pid };
	if (!stream->rpc && !open_parser(&decoder->streams, stream)) {
		decoder->out_of_memory = true;
		return false;
	}
	st_buf_set(&stream->name, piece.peer);
	// A program that does not ask who sent a datagram leaves us without its peer.
	struct st_str peer = st_remote_end(piece.peer);
	piece.peer = peer.size < piece.peer.size ? peer : ST_STR("");
	if (piece.bytes.size || piece.missing)
		return st_rpc_feed(stream->rpc, &piece, LISTENER(&hearing)) == ST_RPC_CONTINUE;
	st_rpc_shutdown(stream->rpc, piece.direction, piece.time, LISTENER(&hearing));
	return true;
}

static struct hearing hearing_of(struct st_decoder *decoder, struct st_stream *stream,
				 uint64_t time)
{
	return (struct hearing){ decoder, stream, st_buf_view(&stream->name), time,
				 stream->user ? stream->user->pid : ST_NO_ID };
}

bool st_rpc_hear_loss(struct st_decoder *decoder, struct st_stream *stream, uint64_t time)
{
	struct hearing hearing = hearing_of(decoder, stream, time);
	return st_rpc_lose(stream->rpc, (int64_t)time, LISTENER(&hearing)) == ST_RPC_CONTINUE;
}

void st_rpc_hear_close(struct st_decoder *decoder, struct st_stream *stream, uint64_t time)
{
	struct hearing hearing = hearing_of(decoder, stream, time);
	st_rpc_close(stream->rpc, (int64_t)time, LISTENER(&hearing));
}
