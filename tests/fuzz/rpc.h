// Feeds a fuzzer's input to an RPC stream, after an opening that makes it a known protocol.
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "proto/rpc.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Valid transfers. The first is the opening, and the input may call up any of them.
struct sample {
	enum st_rpc_direction direction;
	struct st_str bytes;
};

struct tally {
	size_t pending;
	bool given_up;
	struct st_buf names;
};

static inline void require(bool condition)
{
	if (!condition)
		abort();
}

static inline void check_call(struct tally *tally, const struct st_rpc_call *call)
{
	struct st_str names[] = { call->interface, call->method, call->object, call->destination };
	require(!tally->given_up && call->method.size);
	for (size_t i = 0; i < ST_COUNT(names); i++) {
		require(names[i].size <= ST_RPC_MAX_NAME);
		st_buf_set(&tally->names, names[i]);
	}
}

static inline void on_start(void *context, const struct st_rpc_call *call)
{
	struct tally *tally = context;
	check_call(tally, call);
	tally->pending += !call->one_way;
	require(tally->pending <= ST_RPC_MAX_PENDING);
}

static inline void on_end(void *context, const struct st_rpc_call *call,
			  const struct st_rpc_outcome *outcome)
{
	struct tally *tally = context;
	check_call(tally, call);
	require(tally->pending-- && outcome->result.size);
	st_buf_set(&tally->names, outcome->result);
}

static inline void on_trouble(void *context, const char *protocol, const char *reason, bool final)
{
	struct tally *tally = context;
	require(!tally->given_up && protocol && reason);
	tally->given_up = final;
}

// Each step is a byte that says what to do, a byte with a size or an index, and maybe bytes.
static inline void play_step(struct st_rpc_stream *stream, const struct st_rpc_listener *listener,
			     struct st_cursor *input, const struct sample *samples, size_t count)
{
	uint64_t action = st_cursor_le(input, 1), number = st_cursor_le(input, 1);
	struct st_rpc_piece piece = { action & 1, .peer = { "abc", action >> 6 } };
	switch (action >> 1 & 7) {
	case 0:
		st_rpc_lose(stream, 0, listener);
		return;
	case 1:
		st_rpc_shutdown(stream, piece.direction, 0, listener);
		return;
	case 2:
		piece.missing = number;
		break;
	case 3:
	case 4:
		// Half of these stop short, to leave the parser deep inside a message.
		piece.direction = samples[number % count].direction;
		piece.bytes = samples[number % count].bytes;
		if (action & 1)
			piece.bytes.size = st_cursor_le(input, 1) % piece.bytes.size;
		break;
	default:
		piece.bytes = st_cursor_take(input, ST_MIN(number, input->rest.size));
		piece.missing = action >> 4 & 1;
	}
	if (st_rpc_feed(stream, &piece, listener) != ST_RPC_CONTINUE)
		require(((struct tally *)listener->context)->pending == 0);
}

static inline void play(enum st_rpc_socket socket, const struct st_rpc_programs *programs,
			struct st_str bytes, const struct sample *samples, size_t count)
{
	struct tally tally = { 0 };
	struct st_rpc_listener listener = { on_start, on_end, on_trouble, &tally };
	struct st_rpc_stream *stream = st_rpc_new(socket, programs);
	if (socket == ST_RPC_NEW_STREAM)
		st_rpc_feed(stream,
			    &(struct st_rpc_piece){ samples->direction, .bytes = samples->bytes },
			    &listener);
	for (struct st_cursor input = { bytes }; input.rest.size;)
		play_step(stream, &listener, &input, samples, count);
	st_rpc_close(stream, 0, &listener);
	require(tally.pending == 0);
	st_rpc_free(stream);
	st_buf_free(&tally.names);
}

static inline int play_streams(const uint8_t *data, size_t size, const struct sample *samples,
			       size_t count)
{
	struct st_str bytes = { (const char *)data, size };
	play(ST_RPC_NEW_STREAM, NULL, bytes, samples, count);
	play(ST_RPC_JOINED_STREAM, NULL, bytes, samples, count);
	return 0;
}
