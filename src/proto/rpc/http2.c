// HTTP/2 (RFC 9113) and gRPC over it. Each stream that a client opens is a call, which ends when
// the server closes it or either side resets it.
#include "proto/rpc/hpack.h"
#include "proto/rpc/internal.h"

#include <nghttp2/nghttp2.h>

enum {
	FRAME_HEADER_SIZE = 9,
	PRIORITY_SIZE = 5,
	LAST_KNOWN_TYPE = 0x10, // PRIORITY_UPDATE
};

enum {
	GRPC_CANCELLED = 1,
	GRPC_UNKNOWN,
	GRPC_PERMISSION_DENIED = 7,
	GRPC_RESOURCE_EXHAUSTED,
	GRPC_UNIMPLEMENTED = 12,
	GRPC_INTERNAL,
	GRPC_UNAVAILABLE,
	GRPC_UNAUTHENTICATED = 16
};

static const char grpc[] = "grpc";

static const char *const grpc_names[] = {
	"SUCCESS",
	"CANCELLED",
	"UNKNOWN",
	"INVALID_ARGUMENT",
	"DEADLINE_EXCEEDED",
	"NOT_FOUND",
	"ALREADY_EXISTS",
	"PERMISSION_DENIED",
	"RESOURCE_EXHAUSTED",
	"FAILED_PRECONDITION",
	"ABORTED",
	"OUT_OF_RANGE",
	"UNIMPLEMENTED",
	"INTERNAL",
	"UNAVAILABLE",
	"DATA_LOSS",
	"UNAUTHENTICATED",
};

// What a gRPC client reports when the server gave no status. Each list ends with its default.
struct translation {
	uint32_t from, to;
};

static const struct translation from_reset[] = {
	{ NGHTTP2_REFUSED_STREAM, GRPC_UNAVAILABLE },
	{ NGHTTP2_CANCEL, GRPC_CANCELLED },
	{ NGHTTP2_ENHANCE_YOUR_CALM, GRPC_RESOURCE_EXHAUSTED },
	{ NGHTTP2_INADEQUATE_SECURITY, GRPC_PERMISSION_DENIED },
	{ 0, GRPC_INTERNAL },
};

static const struct translation from_http[] = {
	{ 400, GRPC_INTERNAL },	     { 401, GRPC_UNAUTHENTICATED }, { 403, GRPC_PERMISSION_DENIED },
	{ 404, GRPC_UNIMPLEMENTED }, { 429, GRPC_UNAVAILABLE },	    { 502, GRPC_UNAVAILABLE },
	{ 503, GRPC_UNAVAILABLE },   { 504, GRPC_UNAVAILABLE },	    { 0, GRPC_UNKNOWN },
};

struct frame {
	uint32_t size, id;
	uint8_t type, flags;
};

struct side {
	struct st_hpack hpack;
	struct frame frame;
	struct frame opener;	// the frame that began the current header block
	uint32_t fragment_left; // of the block, in this frame
	uint8_t padding;
	bool in_block, started, warned;
};

static struct side *side_of(struct st_rpc_stream *stream)
{
	return (struct side *)stream->state + stream->piece->direction;
}

static uint32_t translate(const struct translation *table, uint32_t code)
{
	while (table->from && table->from != code)
		table++;
	return table->to;
}

static void end_grpc(struct st_rpc_stream *stream, struct st_rpc_pending *pending, uint32_t status)
{
	const char *name = status < ST_COUNT(grpc_names) ? grpc_names[status] : NULL;
	st_rpc_end_status(stream, pending, status, name, status != 0);
}

static void end_reset(struct st_rpc_stream *stream, struct st_rpc_pending *pending, uint32_t code)
{
	struct st_rpc_outcome outcome = { st_str_of(nghttp2_http2_strerror(code)), .failed = true };
	// This often follows a complete response, which a gap may have hidden.
	if (code == NGHTTP2_NO_ERROR && pending->gaps != stream->gaps)
		st_rpc_end(stream, pending, ST_RPC_UNKNOWN);
	else if (pending->call.protocol == grpc)
		end_grpc(stream, pending, translate(from_reset, code));
	else
		st_rpc_end(stream, pending, outcome);
}

static void end_without_grpc_status(struct st_rpc_stream *stream, struct st_rpc_pending *pending)
{
	if (pending->call.protocol == grpc && pending->status)
		end_grpc(stream, pending, translate(from_http, pending->status));
	else
		st_http_end(stream, pending);
}

static void start_call(struct st_rpc_stream *stream, struct side *side)
{
	struct st_hpack *hpack = &side->hpack;
	struct st_rpc_call call = {
		.protocol = st_rpc_http2.name,
		.interface = st_http_target(stream, st_buf_view(&hpack->path)),
		.method = st_buf_view(&hpack->method),
		.id = side->opener.id,
	};
	struct st_str last = st_str_after_last(call.interface, '/');
	if (hpack->grpc && last.size && last.size + 2 < call.interface.size) {
		call.protocol = grpc;
		call.cut = call.interface.size > ST_RPC_MAX_NAME;
		call.method = last;
		call.interface = (struct st_str){ call.interface.data + 1,
						  call.interface.size - last.size - 2 };
	} else if (!hpack->path.size && st_str_equal(call.method, ST_STR("CONNECT"))) {
		call.interface = st_buf_view(&hpack->authority);
	}
	if (call.method.size && call.interface.size) {
		st_rpc_start(stream, &call, ST_STR(""));
	} else if (hpack->unreadable && !side->warned) {
		side->warned = true;
		st_rpc_trouble(stream, "HPACK state was lost, so some calls cannot be named");
	}
}

static void read_response(struct st_rpc_stream *stream, const struct side *side,
			  struct st_rpc_pending *pending)
{
	const struct st_hpack *hpack = &side->hpack;
	if (hpack->status >= 200)
		pending->status = hpack->status;
	if (!(side->opener.flags & NGHTTP2_FLAG_END_STREAM))
		return;
	// Where the content type was unreadable, a call may turn out to be gRPC only now.
	if (hpack->has_grpc_status)
		end_grpc(stream, pending, hpack->grpc_status);
	else if (hpack->unreadable && (pending->call.protocol == grpc || !hpack->status))
		st_rpc_end(stream, pending, ST_RPC_UNKNOWN);
	else
		end_without_grpc_status(stream, pending);
}

// A pushed response answers no call, but its blocks had to be read for the table's sake.
static void finish_block(struct st_rpc_stream *stream, struct side *side)
{
	const struct st_hpack *hpack = &side->hpack;
	uint32_t id = side->opener.id;
	side->in_block = false;
	stream->confirmed |= hpack->method.size || hpack->status;
	if (side->opener.type != NGHTTP2_HEADERS || id % 2 == 0)
		return;
	struct st_rpc_pending *pending = st_rpc_find_answered(stream, id, ST_STR(""));
	if (pending)
		read_response(stream, side, pending);
	else if (hpack->method.size && !st_rpc_find(stream, st_rpc_sending(stream), id, ST_STR("")))
		start_call(stream, side);
}

static bool read_fragment(struct st_rpc_stream *stream, struct side *side, struct st_str *bytes)
{
	struct st_str part = st_rpc_take(bytes, side->fragment_left);
	side->fragment_left -= (uint32_t)part.size;
	bool last = !side->fragment_left && side->frame.flags & NGHTTP2_FLAG_END_HEADERS;
	if (!st_hpack_read(&side->hpack, part, last))
		return false;
	if (!side->fragment_left)
		st_rpc_flow(stream)->skip = side->padding;
	if (last)
		finish_block(stream, side);
	return true;
}

static void read_reset(struct st_rpc_stream *stream, uint32_t id, uint32_t code)
{
	struct st_rpc_pending *pending = st_rpc_find(stream, true, id, ST_STR(""));
	if (!pending)
		pending = st_rpc_find(stream, false, id, ST_STR(""));
	if (pending)
		end_reset(stream, pending, code);
}

// The server will not answer streams after `last_id`.
static void read_goaway(struct st_rpc_stream *stream, uint32_t last_id)
{
	for (struct st_rpc_pending *at = stream->calls.oldest, *newer; at; at = newer) {
		newer = at->newer;
		if (at->call.client != st_rpc_sending(stream) && at->key > last_id)
			end_reset(stream, at, NGHTTP2_REFUSED_STREAM);
	}
}

static void skipped(struct st_rpc_stream *stream)
{
	const struct frame *frame = &side_of(stream)->frame;
	if (frame->type != NGHTTP2_DATA || !(frame->flags & NGHTTP2_FLAG_END_STREAM))
		return;
	struct st_rpc_pending *pending = st_rpc_find_answered(stream, frame->id, ST_STR(""));
	if (pending)
		end_without_grpc_status(stream, pending);
}

static bool opens_block(const struct frame *frame)
{
	return frame->type == NGHTTP2_HEADERS || frame->type == NGHTTP2_PUSH_PROMISE;
}

static bool is_padded(const struct frame *frame)
{
	return opens_block(frame) && frame->flags & NGHTTP2_FLAG_PADDED;
}

// How much of the payload is read together with the frame's header.
static uint32_t prefix_size(const struct frame *frame)
{
	if (frame->type == NGHTTP2_HEADERS)
		return is_padded(frame) +
		       (frame->flags & NGHTTP2_FLAG_PRIORITY ? PRIORITY_SIZE : 0);
	if (frame->type == NGHTTP2_PUSH_PROMISE)
		return is_padded(frame) + 4;
	return frame->type == NGHTTP2_RST_STREAM || frame->type == NGHTTP2_GOAWAY ? 4 : 0;
}

// Extensions may add types, but after a gap an unknown one more likely means a false start.
static bool is_valid(const struct side *side, const struct frame *frame)
{
	if (side->in_block || frame->type == NGHTTP2_CONTINUATION)
		return side->in_block && frame->type == NGHTTP2_CONTINUATION &&
		       frame->id == side->opener.id;
	switch (frame->type) {
	case NGHTTP2_SETTINGS:
		return !frame->id && frame->size % 6 == 0;
	case NGHTTP2_PING:
	case NGHTTP2_GOAWAY:
		return !frame->id && frame->size >= 8;
	case NGHTTP2_RST_STREAM:
		return frame->id && frame->size == 4;
	case NGHTTP2_WINDOW_UPDATE:
		return frame->size == 4;
	default:
		return frame->type < NGHTTP2_CONTINUATION
			       ? frame->id && frame->size >= prefix_size(frame)
			       : frame->type <= LAST_KNOWN_TYPE || !side->hpack.behind;
	}
}

static bool begin_payload(struct st_rpc_stream *stream, struct side *side, struct st_str prefix)
{
	const struct frame *frame = &side->frame;
	struct st_cursor cursor = { prefix };
	uint32_t left = frame->size - (uint32_t)prefix.size;
	if (opens_block(frame)) {
		st_hpack_begin(&side->hpack);
		side->opener = *frame;
		side->in_block = true;
	}
	if (side->in_block) {
		side->padding = is_padded(frame) ? (uint8_t)st_cursor_be(&cursor, 1) : 0;
		side->fragment_left = left - side->padding;
		return side->padding <= left &&
		       (side->fragment_left || read_fragment(stream, side, &ST_STR("")));
	}
	if (frame->type == NGHTTP2_RST_STREAM)
		read_reset(stream, frame->id, (uint32_t)st_cursor_be(&cursor, 4));
	else if (frame->type == NGHTTP2_GOAWAY)
		read_goaway(stream, st_cursor_be(&cursor, 4) & INT32_MAX);
	st_rpc_flow(stream)->skip = left;
	if (!left)
		skipped(stream);
	return true;
}

static bool read_preface(struct st_rpc_stream *stream, struct side *side, struct st_str *bytes)
{
	struct st_str preface;
	if (!st_rpc_peek(st_rpc_flow(stream), bytes, NGHTTP2_CLIENT_MAGIC_LEN, &preface))
		return true;
	st_rpc_drop(st_rpc_flow(stream), bytes, preface);
	if (!st_str_equal(preface, ST_STR(NGHTTP2_CLIENT_MAGIC)))
		return false;
	stream->confirmed = side->started = true;
	return true;
}

static bool step(struct st_rpc_stream *stream, struct st_str *bytes)
{
	struct side *side = side_of(stream);
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	struct st_str head;
	if (side->fragment_left)
		return read_fragment(stream, side, bytes);
	if (!st_rpc_peek(flow, bytes, FRAME_HEADER_SIZE, &head))
		return true;
	if (!side->started && st_str_starts(head, ST_STR("PRI ")))
		return read_preface(stream, side, bytes);
	if (!side->started && stream->gaps)
		st_hpack_lose(&side->hpack);
	side->started = true;
	struct st_cursor cursor = { head };
	struct frame *frame = &side->frame;
	frame->size = (uint32_t)st_cursor_be(&cursor, 3);
	frame->type = (uint8_t)st_cursor_be(&cursor, 1);
	frame->flags = (uint8_t)st_cursor_be(&cursor, 1);
	frame->id = st_cursor_be(&cursor, 4) & INT32_MAX;
	if (!is_valid(side, frame))
		return false;
	if (!st_rpc_peek(flow, bytes, FRAME_HEADER_SIZE + prefix_size(frame), &head))
		return true;
	st_rpc_drop(flow, bytes, head);
	return begin_payload(stream, side, st_str_from(head, FRAME_HEADER_SIZE));
}

static void reset(struct st_rpc_stream *stream, enum st_rpc_direction direction)
{
	struct side *side = (struct side *)stream->state + direction;
	st_hpack_lose(&side->hpack);
	side->fragment_left = 0;
	side->in_block = false;
}

static void release(void *state)
{
	struct side *sides = state;
	st_hpack_free(&sides[ST_RPC_SENT].hpack);
	st_hpack_free(&sides[ST_RPC_RECEIVED].hpack);
}

const struct st_rpc_parser st_rpc_http2 = {
	.name = "http2",
	.kind = ST_SNIFF_HTTP2,
	.state_size = 2 * sizeof(struct side),
	.step = step,
	.skipped = skipped,
	.reset = reset,
	.release = release,
};
