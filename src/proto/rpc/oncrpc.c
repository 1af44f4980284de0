// ONC RPC (RFC 5531): one message in each datagram or record, paired by xid.
#include "proto/rpc/internal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
	MAX_AUTH_SIZE = 400,
	MIN_MESSAGE_SIZE = 20,
	CALL_HEADER_SIZE = 32, // up to the size of the credentials
	MAX_FRAGMENT_SIZE = 64 << 20,
};

enum {
	CALL,
	REPLY
};
enum {
	ACCEPTED,
	DENIED
};

static const char *const accept_names[] = {
	"SUCCESS", "PROG_UNAVAIL", "PROG_MISMATCH", "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR",
};
static const char *const reject_names[] = { "RPC_MISMATCH", "AUTH_ERROR" };

struct side {
	uint32_t fragment_left;
	bool last_fragment, header_read;
	size_t size;
	char header[MIN_MESSAGE_SIZE + MAX_AUTH_SIZE + 4];
};

struct state {
	struct side sides[2];
	// Fingerprints of the latest datagram calls, since a repeat may cross with its answer.
	uint64_t recent[32];
	size_t recent_count;
};

static uint32_t word(struct st_str message, size_t index)
{
	struct st_cursor cursor = { message };
	st_cursor_take(&cursor, 4 * index);
	return (uint32_t)st_cursor_be(&cursor, 4);
}

// How much must be read, as far as `message` shows yet; 0 if it is not valid.
static size_t header_size(struct st_str message)
{
	if (message.size < MIN_MESSAGE_SIZE)
		return MIN_MESSAGE_SIZE;
	if (word(message, 1) == CALL)
		return word(message, 2) == 2 && word(message, 7) <= MAX_AUTH_SIZE ? CALL_HEADER_SIZE
										  : 0;
	if (word(message, 1) != REPLY || word(message, 2) > DENIED)
		return 0;
	if (word(message, 2) == DENIED)
		return word(message, 3) < ST_COUNT(reject_names) ? MIN_MESSAGE_SIZE : 0;
	uint32_t verifier_size = word(message, 4);
	return verifier_size <= MAX_AUTH_SIZE ? MIN_MESSAGE_SIZE + (verifier_size + 3) / 4 * 4 + 4
					      : 0;
}

static bool seen_lately(struct state *state, uint64_t fingerprint)
{
	for (size_t i = 0; i < ST_MIN(state->recent_count, ST_COUNT(state->recent)); i++)
		if (state->recent[i] == fingerprint)
			return true;
	state->recent[state->recent_count++ % ST_COUNT(state->recent)] = fingerprint;
	return false;
}

static struct st_str peer_of(const struct st_rpc_stream *stream)
{
	struct st_str peer = stream->datagrams ? stream->piece->peer : ST_STR("");
	return st_rpc_take(&peer, ST_RPC_MAX_NAME);
}

static void start_call(struct st_rpc_stream *stream, struct st_str header)
{
	struct st_rpc_call call = { .protocol = st_rpc_oncrpc.name, .id = word(header, 0) };
	struct st_str peer = peer_of(stream);
	// The xid, program, version and procedure; credentials may change in a retransmission.
	uint64_t fingerprint = XXH3_64bits_withSeed(header.data, 24, stream->piece->direction);
	if (stream->datagrams &&
	    seen_lately(stream->state, XXH3_64bits_withSeed(peer.data, peer.size, fingerprint)))
		return;
	struct st_rpc_pending *pending = st_rpc_find(stream, st_rpc_sending(stream), call.id, peer);
	if (pending && pending->detail == (uint32_t)fingerprint)
		return;
	if (pending)
		st_rpc_end(stream, pending, ST_RPC_UNKNOWN);
	st_oncrpc_name(stream->programs, word(header, 3), word(header, 4), word(header, 5),
		       &stream->scratch, &call);
	pending = st_rpc_start(stream, &call, peer);
	if (pending)
		pending->detail = (uint32_t)fingerprint;
}

static void read_header(struct st_rpc_stream *stream, struct st_str header)
{
	stream->confirmed = true;
	if (word(header, 1) == CALL) {
		start_call(stream, header);
		return;
	}
	struct st_rpc_pending *pending =
		st_rpc_find_answered(stream, word(header, 0), peer_of(stream));
	if (!pending)
		return;
	bool denied = word(header, 2) == DENIED;
	uint32_t status = word(header, denied ? 3 : header.size / 4 - 1);
	const char *accepted = status < ST_COUNT(accept_names) ? accept_names[status] : NULL;
	st_rpc_end_status(stream, pending, status, denied ? reject_names[status] : accepted,
			  denied || status);
}

static bool read_datagram(struct st_rpc_stream *stream, struct st_str *bytes)
{
	size_t size = header_size(*bytes);
	if (!size || size > bytes->size)
		return false;
	read_header(stream, st_rpc_take(bytes, size));
	return true;
}

static bool read_mark(struct st_rpc_flow *flow, struct side *side, struct st_str *bytes)
{
	struct st_str mark;
	if (!st_rpc_peek(flow, bytes, 4, &mark))
		return true;
	side->last_fragment = word(mark, 0) >> 31;
	side->fragment_left = word(mark, 0) & INT32_MAX;
	st_rpc_drop(flow, bytes, mark);
	return side->fragment_left < MAX_FRAGMENT_SIZE;
}

// The header is gathered apart from the flow, because record marks may fall inside it.
static bool gather_header(struct st_rpc_stream *stream, struct side *side, struct st_str *bytes)
{
	size_t wanted = header_size((struct st_str){ side->header, side->size });
	struct st_str more = st_rpc_take(bytes, ST_MIN(wanted - side->size, side->fragment_left));
	st_copy(side->header + side->size, more.data, more.size);
	side->size += more.size;
	side->fragment_left -= (uint32_t)more.size;
	struct st_str header = { side->header, side->size };
	wanted = header_size(header);
	side->header_read = wanted == side->size;
	if (side->header_read)
		read_header(stream, header);
	return wanted != 0;
}

static void reset(struct st_rpc_stream *stream, enum st_rpc_direction direction)
{
	struct side *side = &((struct state *)stream->state)->sides[direction];
	side->size = side->fragment_left = 0;
	side->last_fragment = side->header_read = false;
}

static bool step(struct st_rpc_stream *stream, struct st_str *bytes)
{
	if (stream->datagrams)
		return read_datagram(stream, bytes);
	struct side *side = &((struct state *)stream->state)->sides[stream->piece->direction];
	struct st_rpc_flow *flow = st_rpc_flow(stream);
	if (!(side->fragment_left ? gather_header(stream, side, bytes)
				  : read_mark(flow, side, bytes)))
		return false;
	if (!side->header_read)
		return side->fragment_left || !side->last_fragment;
	flow->skip = side->fragment_left;
	side->fragment_left = 0;
	if (side->last_fragment)
		reset(stream, stream->piece->direction);
	return true;
}

const struct st_rpc_parser st_rpc_oncrpc = {
	.name = "oncrpc",
	.kind = ST_SNIFF_ONCRPC,
	.state_size = sizeof(struct state),
	.step = step,
	.reset = reset,
};
