// HTTP/1.0 and 1.1 (RFC 9112). A call starts with its request line and ends with the last byte of
// its response.
#include "base/text.h"
#include "proto/rpc/internal.h"

enum {
	MAX_START_LINE = 16 << 10,
	MAX_OTHER_LINE = 256, // the rest is passed over: the fields that frame a body are short
	MAX_METHOD = 32,
};

enum place {
	START_LINE,
	FIELDS,
	BODY,
	CHUNK_SIZE,
	TRAILERS
};

// Methods that change how the response is framed.
enum method {
	ORDINARY,
	HEAD,
	CONNECT
};

struct side {
	enum place place;
	uint32_t status; // 0 in a request
	uint64_t length;
	bool has_length, encoded, chunked, to_http2;
};

static struct side *side_of(struct st_rpc_stream *stream)
{
	return (struct side *)stream->state + stream->piece->direction;
}

static bool is_version(struct st_str text)
{
	return st_str_equal(text, ST_STR("HTTP/1.1")) || st_str_equal(text, ST_STR("HTTP/1.0"));
}

static bool is_method(struct st_str text)
{
	for (size_t i = 0; i < text.size; i++)
		if ((text.data[i] < 'A' || text.data[i] > 'Z') && text.data[i] != '-' &&
		    text.data[i] != '_')
			return false;
	return text.size > 0 && text.size <= MAX_METHOD;
}

static bool start_call(struct st_rpc_stream *stream, struct st_str method, struct st_str rest)
{
	struct st_str target = st_str_split(&rest, ' ');
	if (!is_method(method) || !target.size || !is_version(rest) ||
	    !st_rpc_check_role(stream, true))
		return false;
	struct st_rpc_call call = {
		.protocol = st_rpc_http1.name,
		.interface = st_http_target(stream, target),
		.method = method,
	};
	struct st_rpc_pending *pending = st_rpc_start_next(stream, &call);
	if (pending && st_str_equal(method, ST_STR("HEAD")))
		pending->detail = HEAD;
	else if (pending && st_str_equal(method, ST_STR("CONNECT")))
		pending->detail = CONNECT;
	return true;
}

static bool read_start_line(struct st_rpc_stream *stream, struct side *side, struct st_str line)
{
	// Some clients send an empty line after a body.
	if (!line.size)
		return true;
	side->place = FIELDS;
	struct st_str first = st_str_split(&line, ' ');
	if (!is_version(first))
		return start_call(stream, first, line);
	uint64_t status;
	if (!st_http_number(st_str_split(&line, ' '), 10, &status) || status < 100 || status > 999)
		return false;
	side->status = (uint32_t)status;
	return st_rpc_check_role(stream, false);
}

static bool read_field(struct side *side, struct st_str line, bool cut)
{
	struct st_str name = st_str_split(&line, ':');
	struct st_str last_value = st_str_trim(st_str_after_last(line, ','));
	if (st_text_is(name, "content-length")) {
		uint64_t before = side->length;
		bool repeated = side->has_length;
		side->has_length = true;
		return !cut && st_http_number(last_value, 10, &side->length) &&
		       (!repeated || side->length == before);
	}
	if (st_text_is(name, "transfer-encoding")) {
		side->encoded = true;
		side->chunked = st_text_is(last_value, "chunked");
		return !cut;
	}
	if (side->status == 101 && st_text_is(name, "upgrade"))
		side->to_http2 = st_text_is(last_value, "h2c");
	return true;
}

static void finish_message(struct st_rpc_stream *stream, struct side *side)
{
	struct st_rpc_pending *pending = stream->calls.oldest;
	// Calls can vanish in a gap on the other side, and a later one is not this response's.
	if (side->status && pending && pending->status)
		st_http_end(stream, pending);
	*side = (struct side){ 0 };
}

static bool begin_body(struct st_rpc_stream *stream, struct side *side)
{
	bool until_close = side->encoded || (side->status && !side->has_length);
	if (side->chunked) {
		side->place = CHUNK_SIZE;
	} else if (until_close && !side->status) {
		return false;
	} else if (until_close || side->length) {
		side->place = BODY;
		st_rpc_flow(stream)->skip = until_close ? ST_RPC_UNTIL_CLOSE : side->length;
	} else {
		finish_message(stream, side);
	}
	return true;
}

static bool begin_response_body(struct st_rpc_stream *stream, struct side *side)
{
	struct st_rpc_pending *pending = stream->calls.oldest;
	uint32_t status = side->status;
	if (side->to_http2) {
		// The request becomes stream 1, and is answered there.
		if (pending)
			st_rpc_rekey(stream, pending, 1);
		st_rpc_adopt(stream, &st_rpc_http2);
		return true;
	}
	if (status < 200 && status != 101) {
		stream->flows[!stream->piece->direction].unanswered |= !pending;
		*side = (struct side){ 0 };
		return true;
	}
	// Without the request, nothing tells whether a body follows.
	if (!pending)
		return false;
	pending->status = status;
	bool tunnel = status == 101 || (pending->detail == CONNECT && status < 300);
	if (!tunnel && pending->detail != HEAD && status != 204 && status != 304)
		return begin_body(stream, side);
	finish_message(stream, side);
	if (tunnel)
		st_rpc_give_up(stream, "the connection changed to another protocol");
	return true;
}

static bool read_chunk_size(struct st_rpc_stream *stream, struct side *side, struct st_str line)
{
	uint64_t size;
	if (!st_http_number(st_str_trim(st_str_split(&line, ';')), 16, &size))
		return false;
	if (size)
		st_rpc_flow(stream)->skip = size + strlen("\r\n");
	else
		side->place = TRAILERS;
	return true;
}

static bool read_line(struct st_rpc_stream *stream, struct side *side, struct st_str line, bool cut)
{
	if (line.size && line.data[line.size - 1] == '\r')
		line.size--;
	if (side->place == START_LINE)
		return read_start_line(stream, side, line);
	if (side->place == CHUNK_SIZE)
		return read_chunk_size(stream, side, line);
	if (line.size)
		return side->place == TRAILERS || read_field(side, line, cut);
	if (side->place == FIELDS)
		return side->status ? begin_response_body(stream, side) : begin_body(stream, side);
	finish_message(stream, side);
	return true;
}

static bool step(struct st_rpc_stream *stream, struct st_str *bytes)
{
	struct side *side = side_of(stream);
	struct st_buf *held = &st_rpc_flow(stream)->held;
	size_t limit = side->place == START_LINE ? MAX_START_LINE : MAX_OTHER_LINE;
	size_t available = bytes->size;
	struct st_str line = st_str_split(bytes, '\n');
	bool ended = line.size < available;
	line.size = ST_MIN(line.size, limit - held->size);
	if (held->size || !ended) {
		st_buf_str(held, line);
		line = st_buf_view(held);
	}
	if (line.size == MAX_START_LINE)
		return false;
	if (!ended || !line.data)
		return true;
	held->size = 0;
	return read_line(stream, side, line, line.size == limit);
}

static void skipped(struct st_rpc_stream *stream)
{
	if (side_of(stream)->place == BODY)
		finish_message(stream, side_of(stream));
}

static void reset(struct st_rpc_stream *stream, enum st_rpc_direction direction)
{
	((struct side *)stream->state)[direction] = (struct side){ 0 };
}

const struct st_rpc_parser st_rpc_http1 = {
	.name = "http",
	.kind = ST_SNIFF_HTTP1,
	.state_size = 2 * sizeof(struct side),
	.in_order = true,
	.step = step,
	.skipped = skipped,
	.reset = reset,
};
