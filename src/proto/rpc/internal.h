// What the stream, the table of pending calls and the protocol parsers share.
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "proto/rpc.h"
#include "proto/sniff.h"

#define ST_RPC_UNTIL_CLOSE UINT64_MAX
#define ST_RPC_SUCCESS ((struct st_rpc_outcome){ .result = ST_STR_INIT("SUCCESS") })
#define ST_RPC_UNKNOWN ((struct st_rpc_outcome){ .result = ST_STR_INIT("UNKNOWN") })

struct st_rpc_pending {
	struct st_rpc_call call;
	struct st_rpc_pending *older, *newer, *next; // `next` is in a bucket, or among the spares
	struct st_buf text;			     // holds the names and `caller`
	struct st_str caller;			     // tells apart callers that use the same id
	uint64_t key;				     // the id that its answer will carry
	int64_t time;
	uint64_t gaps;	 // the stream's count at the start
	uint32_t status; // of an HTTP response that is still arriving
	uint32_t detail; // the parser's own
};

struct st_rpc_calls {
	struct st_rpc_pending *oldest, *newest, *spare, *buckets[32];
	size_t count;
	uint64_t numbered;
	bool overflowed;
};

// One direction of a socket.
struct st_rpc_flow {
	struct st_buf held;	   // the start of a header that is split between pieces
	uint64_t skip;		   // bytes that the parser need not see
	union st_sniff_head probe; // while out of step: bytes that may begin a message
	size_t probe_size;
	bool in_step;
	bool unanswered; // bytes went unread here, and the other side has been silent since
};

struct st_rpc_stream {
	const struct st_rpc_parser *parser;
	void *state; // the parser's
	const struct st_rpc_programs *programs;
	const struct st_rpc_listener *listener;
	const struct st_rpc_piece *piece; // the one being read
	struct st_rpc_flow flows[2];
	struct st_rpc_calls calls;
	struct st_buf scratch;
	enum st_rpc_verdict verdict;
	uint64_t gaps; // joining late counts as one
	unsigned misses;
	bool datagrams;
	bool confirmed; // a valid message was seen
	// For protocols that answer in order:
	bool pipelined, has_role, client;
};

struct st_rpc_parser {
	const char *name;
	enum st_sniff kind;
	size_t state_size;
	bool in_order; // answers carry no id
	// Takes at least one byte, or changes state. False if the bytes are not valid here.
	bool (*step)(struct st_rpc_stream *stream, struct st_str *bytes);
	// The rest are optional. This one runs when the flow's `skip` has passed.
	void (*skipped)(struct st_rpc_stream *stream);
	// Forgets the message in progress: the next step is at the start of one.
	void (*reset)(struct st_rpc_stream *stream, enum st_rpc_direction direction);
	void (*release)(void *state);
};

extern const struct st_rpc_parser st_rpc_dbus, st_rpc_varlink, st_rpc_oncrpc, st_rpc_http1,
	st_rpc_http2;

static inline struct st_rpc_flow *st_rpc_flow(struct st_rpc_stream *stream)
{
	return &stream->flows[stream->piece->direction];
}

static inline bool st_rpc_sending(const struct st_rpc_stream *stream)
{
	return stream->piece->direction == ST_RPC_SENT;
}

// Takes at most `limit` bytes.
static inline struct st_str st_rpc_take(struct st_str *bytes, size_t limit)
{
	struct st_str taken = { bytes->data, ST_MIN(bytes->size, limit) };
	*bytes = st_str_from(*bytes, taken.size);
	return taken;
}

// The next `size` bytes in one run, or false until they have all come. They are copied only if
// they are split. A parser may ask again for more, and then drops the most that it asked for.
static inline bool st_rpc_peek(struct st_rpc_flow *flow, struct st_str *bytes, size_t size,
			       struct st_str *run)
{
	if (flow->held.size == 0 && bytes->size >= size) {
		*run = (struct st_str){ bytes->data, size };
		return true;
	}
	if (flow->held.size < size)
		st_buf_str(&flow->held, st_rpc_take(bytes, size - flow->held.size));
	*run = (struct st_str){ flow->held.data, size };
	return run->data && flow->held.size >= size;
}

static inline void st_rpc_drop(struct st_rpc_flow *flow, struct st_str *bytes, struct st_str run)
{
	if (flow->held.size == 0)
		*bytes = st_str_from(*bytes, run.size);
	flow->held.size = 0;
}

// stream.c

// Changes to `parser`, with a fresh state. Gives up and returns false without memory.
bool st_rpc_adopt(struct st_rpc_stream *stream, const struct st_rpc_parser *parser);
void st_rpc_trouble(struct st_rpc_stream *stream, const char *reason);
void st_rpc_give_up(struct st_rpc_stream *stream, const char *reason);
// For protocols with one fixed client: whether a request, or else a reply, may pass this way.
bool st_rpc_check_role(struct st_rpc_stream *stream, bool request);

// calls.c

// Reports a call that passes in the current direction. NULL if it will have no end.
struct st_rpc_pending *st_rpc_start(struct st_rpc_stream *stream, struct st_rpc_call *call,
				    struct st_str caller);
// The same for protocols that answer in order. It numbers the call.
struct st_rpc_pending *st_rpc_start_next(struct st_rpc_stream *stream, struct st_rpc_call *call);
void st_rpc_end(struct st_rpc_stream *stream, struct st_rpc_pending *pending,
		struct st_rpc_outcome outcome);
void st_rpc_end_all_unknown(struct st_rpc_stream *stream);
struct st_rpc_pending *st_rpc_find(struct st_rpc_stream *stream, bool client, uint64_t id,
				   struct st_str caller);
// The call that a reply in the current direction answers. Where one of the two does not name the
// caller, the id alone must leave no doubt.
struct st_rpc_pending *st_rpc_find_answered(struct st_rpc_stream *stream, uint64_t id,
					    struct st_str caller);
void st_rpc_rekey(struct st_rpc_stream *stream, struct st_rpc_pending *pending, uint64_t id);
void st_rpc_calls_free(struct st_rpc_calls *calls);
// Ends a call with a status and its name, or its number where `name` is NULL.
void st_rpc_end_status(struct st_rpc_stream *stream, struct st_rpc_pending *pending,
		       uint32_t status, const char *name, bool failed);

// http.c

// `target` without its query, fragment and user information. May use the stream's `scratch`.
struct st_str st_http_target(struct st_rpc_stream *stream, struct st_str target);
// All of `text` as a number below 2^60.
bool st_http_number(struct st_str text, unsigned base, uint64_t *value);
// Ends a call with the status that its response had.
void st_http_end(struct st_rpc_stream *stream, struct st_rpc_pending *pending);

// oncrpc_names.c

// Sets the call's interface and method, which may point into `text`.
void st_oncrpc_name(const struct st_rpc_programs *programs, uint32_t program, uint32_t version,
		    uint32_t procedure, struct st_buf *text, struct st_rpc_call *call);
