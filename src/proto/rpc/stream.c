// Chooses a socket's parser, skips bodies for it, and finds a message again after a gap.
#include "proto/rpc/internal.h"

#include <stdlib.h>

enum {
	SMALLEST_CALL = 40
}; // of ONC RPC, in a datagram

static const char not_captured[] = "part of a message was not captured";

// Stands in until a protocol is recognised. No flow is in step until then, so it never runs.
static const struct st_rpc_parser undecided;

static const struct st_rpc_parser *const parsers[] = {
	[ST_SNIFF_DBUS] = &st_rpc_dbus,	    [ST_SNIFF_VARLINK] = &st_rpc_varlink,
	[ST_SNIFF_ONCRPC] = &st_rpc_oncrpc, [ST_SNIFF_HTTP1] = &st_rpc_http1,
	[ST_SNIFF_HTTP2] = &st_rpc_http2,
};

struct st_rpc_stream *st_rpc_new(enum st_rpc_socket socket, const struct st_rpc_programs *programs)
{
	struct st_rpc_stream *stream = calloc(1, sizeof *stream);
	if (stream) {
		stream->parser = &undecided;
		stream->programs = programs;
		stream->datagrams = socket == ST_RPC_DATAGRAMS;
		stream->gaps = socket == ST_RPC_JOINED_STREAM;
	}
	return stream;
}

static void drop_parser(struct st_rpc_stream *stream)
{
	if (stream->state && stream->parser->release)
		stream->parser->release(stream->state);
	free(stream->state);
	stream->state = NULL;
	stream->parser = &undecided;
}

void st_rpc_free(struct st_rpc_stream *stream)
{
	if (!stream)
		return;
	drop_parser(stream);
	st_rpc_calls_free(&stream->calls);
	st_buf_free(&stream->flows[ST_RPC_SENT].held);
	st_buf_free(&stream->flows[ST_RPC_RECEIVED].held);
	st_buf_free(&stream->scratch);
	free(stream);
}

bool st_rpc_adopt(struct st_rpc_stream *stream, const struct st_rpc_parser *parser)
{
	drop_parser(stream);
	stream->parser = parser;
	stream->state = calloc(1, parser->state_size);
	stream->flows[ST_RPC_SENT].held.size = stream->flows[ST_RPC_RECEIVED].held.size = 0;
	if (!stream->state)
		st_rpc_give_up(stream, "out of memory");
	return stream->state != NULL;
}

void st_rpc_trouble(struct st_rpc_stream *stream, const char *reason)
{
	stream->listener->trouble(stream->listener->context, stream->parser->name, reason,
				  stream->verdict == ST_RPC_GIVEN_UP);
}

void st_rpc_give_up(struct st_rpc_stream *stream, const char *reason)
{
	if (stream->verdict)
		return;
	st_rpc_end_all_unknown(stream);
	stream->verdict = ST_RPC_GIVEN_UP;
	st_rpc_trouble(stream, reason);
}

bool st_rpc_check_role(struct st_rpc_stream *stream, bool request)
{
	bool client = st_rpc_sending(stream) == request;
	if (!stream->has_role)
		stream->client = client;
	stream->has_role = stream->confirmed = true;
	return stream->client == client;
}

// Bytes in `direction` go unread. The listener hears of it if that is news and there is a `reason`.
static void lose_step(struct st_rpc_stream *stream, enum st_rpc_direction direction,
		      const char *reason)
{
	struct st_rpc_flow *flow = &stream->flows[direction];
	if (flow->in_step && reason)
		st_rpc_trouble(stream, reason);
	if (flow->in_step && stream->parser->reset)
		stream->parser->reset(stream, direction);
	*flow = (struct st_rpc_flow){ .held = flow->held, .unanswered = true };
	flow->held.size = 0;
	stream->gaps++;
	if (stream->parser->in_order)
		st_rpc_end_all_unknown(stream);
}

// The bytes at hand are not what the protocol, if one is known, would have here.
static void reject(struct st_rpc_stream *stream)
{
	if (!stream->confirmed && (!stream->gaps || ++stream->misses >= ST_RPC_MAX_MISSES))
		stream->verdict = ST_RPC_FOREIGN;
	lose_step(stream, stream->piece->direction,
		  stream->confirmed ? "a message is malformed, too large or unexpected" : NULL);
	if (stream->confirmed)
		return;
	// The first guess may have been wrong.
	drop_parser(stream);
	stream->flows[!stream->piece->direction] = (struct st_rpc_flow){
		.held = stream->flows[!stream->piece->direction].held,
	};
}

// Passes over as many of `available` bytes as the parser asked to, and says how many.
static uint64_t skip(struct st_rpc_stream *stream, uint64_t available)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	if (flow->skip == ST_RPC_UNTIL_CLOSE)
		return available;
	uint64_t size = ST_MIN(flow->skip, available);
	flow->skip -= size;
	if (flow->skip == 0 && stream->parser->skipped)
		stream->parser->skipped(stream);
	return size;
}

static void parse(struct st_rpc_stream *stream, struct st_str bytes)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	while (bytes.size && flow->in_step && !stream->verdict) {
		if (flow->skip)
			bytes = st_str_from(bytes, (size_t)skip(stream, bytes.size));
		else if (!stream->parser->step(stream, &bytes))
			reject(stream);
		else if (flow->held.failed || stream->scratch.failed)
			st_rpc_give_up(stream, "out of memory");
	}
}

static void parse_probe(struct st_rpc_stream *stream)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	union st_sniff_head probe = flow->probe;
	struct st_str bytes = { (const char *)probe.bytes, flow->probe_size };
	flow->probe_size = 0;
	flow->in_step = true;
	parse(stream, bytes);
}

// With nothing unseen, the other direction is at the start of a message too.
static void begin_other_direction(struct st_rpc_stream *stream)
{
	const struct st_rpc_piece *piece = stream->piece;
	struct st_rpc_piece other = { !piece->direction, piece->time, piece->tag };
	stream->piece = &other;
	parse_probe(stream);
	stream->piece = piece;
}

// What the flow's probe and the piece begin together.
static enum st_sniff sniff_piece(struct st_rpc_stream *stream)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	struct st_str bytes = stream->piece->bytes;
	size_t room = sizeof flow->probe - flow->probe_size;
	memset(flow->probe.bytes + flow->probe_size, 0, room);
	st_copy((char *)flow->probe.bytes + flow->probe_size, bytes.data, ST_MIN(bytes.size, room));
	enum st_sniff kind =
		st_sniff(&flow->probe, flow->probe_size + bytes.size, stream->datagrams);
	bool another = stream->confirmed && kind != ST_SNIFF_UNSURE && kind != stream->parser->kind;
	return another ? ST_SNIFF_NONE : kind;
}

static void switch_to(struct st_rpc_stream *stream, const struct st_rpc_parser *parser)
{
	if (!st_rpc_adopt(stream, parser))
		return;
	struct st_rpc_flow *other = &stream->flows[!stream->piece->direction];
	other->in_step = false;
	other->skip = 0;
	if (!stream->gaps)
		begin_other_direction(stream);
}

// Messages are looked for only where a piece starts: anywhere else, a body could pass for one.
static void find_step(struct st_rpc_stream *stream)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	enum st_sniff kind = sniff_piece(stream);
	if (kind == ST_SNIFF_NONE && flow->probe_size && stream->gaps) {
		lose_step(stream, stream->piece->direction, NULL);
		kind = sniff_piece(stream);
	}
	if (kind == ST_SNIFF_NONE) {
		reject(stream);
	} else if (kind == ST_SNIFF_UNSURE) {
		flow->probe_size += stream->piece->bytes.size;
	} else {
		if (stream->parser != parsers[kind])
			switch_to(stream, parsers[kind]);
		if (!stream->verdict)
			parse_probe(stream);
	}
}

static void pass_missing(struct st_rpc_stream *stream, uint64_t missing)
{
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	while (missing && flow->skip)
		missing -= skip(stream, missing);
	if (!missing || stream->verdict)
		return;
	lose_step(stream, stream->piece->direction, not_captured);
	if (!stream->confirmed && ++stream->misses >= ST_RPC_MAX_MISSES)
		stream->verdict = ST_RPC_FOREIGN;
}

static void feed_stream(struct st_rpc_stream *stream, const struct st_rpc_piece *piece)
{
	struct st_rpc_flow *other = &stream->flows[!piece->direction];
	// A few bytes before the other side speaks were the end of something, not a start.
	if (other->probe_size && stream->gaps)
		lose_step(stream, !piece->direction, NULL);
	other->unanswered = false;
	if (piece->bytes.size && !st_rpc_flow(stream)->in_step)
		find_step(stream);
	parse(stream, piece->bytes);
	if (piece->missing && !stream->verdict)
		pass_missing(stream, piece->missing);
}

// Each datagram stands alone, and only ONC RPC travels in them.
static void feed_datagram(struct st_rpc_stream *stream, const struct st_rpc_piece *piece)
{
	struct st_str bytes = piece->bytes;
	bool likely = sniff_piece(stream) == ST_SNIFF_ONCRPC;
	if (likely && !stream->state && !st_rpc_adopt(stream, &st_rpc_oncrpc))
		return;
	if (likely && stream->parser->step(stream, &bytes))
		return;
	bool cut = piece->missing && (likely || bytes.size < SMALLEST_CALL);
	stream->gaps += cut;
	if (cut && stream->confirmed)
		st_rpc_trouble(stream, not_captured);
	else if (!stream->confirmed && (!cut || ++stream->misses >= ST_RPC_MAX_MISSES))
		stream->verdict = ST_RPC_FOREIGN;
}

enum st_rpc_verdict st_rpc_feed(struct st_rpc_stream *stream, const struct st_rpc_piece *piece,
				const struct st_rpc_listener *listener)
{
	if (stream->verdict || (!piece->bytes.size && !piece->missing))
		return stream->verdict;
	stream->piece = piece;
	stream->listener = listener;
	(stream->datagrams ? feed_datagram : feed_stream)(stream, piece);
	return stream->verdict;
}

enum st_rpc_verdict st_rpc_lose(struct st_rpc_stream *stream, int64_t time,
				const struct st_rpc_listener *listener)
{
	struct st_rpc_flow *sent = &stream->flows[ST_RPC_SENT];
	struct st_rpc_flow *received = &stream->flows[ST_RPC_RECEIVED];
	if (stream->verdict || ST_MAX(sent->skip, received->skip) == ST_RPC_UNTIL_CLOSE)
		return stream->verdict;
	struct st_rpc_piece piece = { .time = time };
	stream->piece = &piece;
	stream->listener = listener;
	if (stream->confirmed && (sent->in_step || received->in_step))
		st_rpc_trouble(stream, "transfers were lost");
	lose_step(stream, ST_RPC_SENT, NULL);
	lose_step(stream, ST_RPC_RECEIVED, NULL);
	// The answer to whatever was lost may have been lost with it.
	sent->unanswered = received->unanswered = false;
	stream->piece = NULL;
	return stream->verdict;
}

void st_rpc_shutdown(struct st_rpc_stream *stream, enum st_rpc_direction direction, int64_t time,
		     const struct st_rpc_listener *listener)
{
	static const struct st_rpc_outcome closed = { ST_STR_INIT("CLOSED"), .failed = true };
	struct st_rpc_piece piece = { direction, time };
	stream->piece = &piece;
	stream->listener = listener;
	if (!stream->verdict && st_rpc_flow(stream)->skip == ST_RPC_UNTIL_CLOSE) {
		st_rpc_flow(stream)->skip = 0;
		stream->parser->skipped(stream);
	}
	for (struct st_rpc_pending *at = stream->calls.oldest, *newer; at; at = newer) {
		newer = at->newer;
		// A call that has lived through a gap may have been answered in it.
		struct st_rpc_outcome outcome = at->gaps == stream->gaps ? closed : ST_RPC_UNKNOWN;
		outcome.status = at->status;
		outcome.has_status = at->status;
		if (at->call.client != st_rpc_sending(stream))
			st_rpc_end(stream, at, outcome);
	}
	stream->piece = NULL;
}

void st_rpc_close(struct st_rpc_stream *stream, int64_t time,
		  const struct st_rpc_listener *listener)
{
	st_rpc_shutdown(stream, ST_RPC_RECEIVED, time, listener);
	st_rpc_shutdown(stream, ST_RPC_SENT, time, listener);
}
