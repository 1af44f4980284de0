// Plays scripted transfers into an RPC stream, and logs what its listener hears:
//	client http /a GET		a start
//	client http /a GET = 404!	an end; "!" marks a failure
//	? reason			trouble; "??" if final
#pragma once

#include "proto/rpc.h"
#include "unit.h"

#include <stdlib.h>

#define SEND(text) transfer(ST_RPC_SENT, ST_STR(text), 0)
#define RECEIVE(text) transfer(ST_RPC_RECEIVED, ST_STR(text), 0)
#define assert_heard(expected) assert_takes(&talk.log, expected)

static struct {
	struct st_rpc_stream *stream;
	struct st_rpc_programs programs;
	struct st_buf log;
	struct st_str peer;
	struct st_rpc_call call;       // of the latest end; its strings are gone
	struct st_rpc_outcome outcome; // likewise
	int64_t time;
	size_t pending;
	// Everything transferred since `begin`, for the property tests.
	struct st_buf bytes;
	struct {
		enum st_rpc_direction direction;
		size_t start, size;
	} script[256];
	size_t length;
} talk;

static inline void log_call(const struct st_rpc_call *call)
{
	st_buf_printf(&talk.log, "%s %s", call->client ? "client" : "server", call->protocol);
	struct st_str names[] = { call->interface, call->method, call->object, call->destination };
	for (size_t i = 0; i < ST_COUNT(names); i++)
		if (names[i].size)
			st_buf_printf(&talk.log, " %.*s", (int)names[i].size, names[i].data);
}

static inline void on_start(__attribute__((unused)) void *context, const struct st_rpc_call *call)
{
	log_call(call);
	st_buf_printf(&talk.log, "%s\n", call->one_way ? " one-way" : "");
	talk.pending += !call->one_way;
}

static inline void on_end(__attribute__((unused)) void *context, const struct st_rpc_call *call,
			  const struct st_rpc_outcome *outcome)
{
	log_call(call);
	st_buf_printf(&talk.log, " = %.*s%s\n", (int)outcome->result.size, outcome->result.data,
		      outcome->failed ? "!" : "");
	talk.call = *call;
	talk.outcome = *outcome;
	talk.pending--;
}

static inline void on_trouble(__attribute__((unused)) void *context,
			      __attribute__((unused)) const char *protocol, const char *reason,
			      bool final)
{
	st_buf_printf(&talk.log, "%s %s\n", final ? "??" : "?", reason);
}

static const struct st_rpc_listener listener = { on_start, on_end, on_trouble };

static inline void reconnect(enum st_rpc_socket socket)
{
	st_rpc_free(talk.stream);
	talk.stream = st_rpc_new(socket, &talk.programs);
	talk.log.size = talk.pending = talk.peer.size = 0;
	talk.time = 0;
}

static inline void begin(enum st_rpc_socket socket)
{
	reconnect(socket);
	talk.length = talk.bytes.size = 0;
}

// Each piece comes 10 ns after the last, tagged with its time, in memory of exactly its size.
static inline enum st_rpc_verdict feed(enum st_rpc_direction direction, struct st_str bytes,
				       uint64_t missing)
{
	char *copy = bytes.size ? malloc(bytes.size) : NULL;
	if (copy)
		st_copy(copy, bytes.data, bytes.size);
	talk.time += 10;
	struct st_rpc_piece piece = {
		direction, talk.time, (uint32_t)talk.time, { copy, bytes.size }, missing, talk.peer,
	};
	enum st_rpc_verdict verdict = st_rpc_feed(talk.stream, &piece, &listener);
	free(copy);
	return verdict;
}

static inline enum st_rpc_verdict transfer(enum st_rpc_direction direction, struct st_str bytes,
					   uint64_t missing)
{
	assert_true(talk.length < ST_COUNT(talk.script));
	talk.script[talk.length].direction = direction;
	talk.script[talk.length].start = talk.bytes.size;
	talk.script[talk.length++].size = bytes.size;
	st_buf_str(&talk.bytes, bytes);
	return feed(direction, bytes, missing);
}

static inline void hang_up(void)
{
	st_rpc_close(talk.stream, talk.time, &listener);
	assert_int_equal(talk.pending, 0);
}

static inline struct st_str scripted(size_t index)
{
	return (struct st_str){ talk.bytes.data + talk.script[index].start,
				talk.script[index].size };
}

static inline void feed_split(enum st_rpc_direction direction, struct st_str bytes, size_t largest,
			      uint64_t *seed)
{
	while (bytes.size) {
		size_t size = 1 + next_random(seed) % largest;
		size = ST_MIN(size, bytes.size);
		feed(direction, (struct st_str){ bytes.data, size }, 0);
		bytes = st_str_from(bytes, size);
	}
}

// Plays the script again, with neighbours joined and then cut into pieces of up to `largest` bytes.
static inline void replay_split(size_t largest, uint64_t seed)
{
	reconnect(ST_RPC_NEW_STREAM);
	for (size_t i = 0; i < talk.length; i++) {
		struct st_str run = scripted(i);
		while (i + 1 < talk.length &&
		       talk.script[i + 1].direction == talk.script[i].direction)
			run.size += scripted(++i).size;
		feed_split(talk.script[i].direction, run, largest, &seed);
	}
	hang_up();
}

// Plays it from a random place, or with pieces lost or cut short from transfer `intact` on.
static inline void replay_damaged(size_t intact, uint64_t seed)
{
	bool late = !intact && next_random(&seed) % 2;
	size_t from = late ? next_random(&seed) % talk.bytes.size : 0;
	reconnect(late ? ST_RPC_JOINED_STREAM : ST_RPC_NEW_STREAM);
	for (size_t i = 0; i < talk.length; i++) {
		size_t before = ST_MIN(from, scripted(i).size);
		struct st_str bytes = st_str_from(scripted(i), before);
		from -= before;
		uint64_t damage = i < intact ? 2 : next_random(&seed) % 12;
		size_t kept = damage < 2 ? next_random(&seed) % (bytes.size + 1) : bytes.size;
		size_t gap = next_random(&seed) % (bytes.size - kept + 1);
		feed(talk.script[i].direction, (struct st_str){ bytes.data, kept },
		     damage ? gap : 0);
		if (!damage)
			st_rpc_lose(talk.stream, talk.time, &listener);
		feed(talk.script[i].direction, st_str_from(bytes, kept + gap), 0);
	}
	hang_up();
}

static inline bool has_line(struct st_str lines, struct st_str wanted)
{
	while (lines.size)
		if (st_str_equal(st_str_split(&lines, '\n'), wanted))
			return true;
	return false;
}

// Every line must be trouble, or in `truth`, or a call from there that ends as UNKNOWN. Returns the
// number of real ends after the first trouble.
static inline size_t assert_only_truth(struct st_str truth)
{
	size_t recovered = 0;
	bool troubled = false;
	for (struct st_str rest = st_buf_view(&talk.log); rest.size;) {
		struct st_str line = st_str_split(&rest, '\n'), result = line;
		struct st_str call = st_str_split(&result, '=');
		troubled |= line.data[0] == '?';
		if (st_str_equal(result, ST_STR(" UNKNOWN")))
			line = st_str_trim(call);
		else
			recovered += troubled && result.size;
		if (line.data[0] != '?' && !has_line(truth, line))
			fail_msg("%.*s\nin:\n%s", (int)line.size, line.data,
				 st_buf_c_str(&talk.log));
	}
	return recovered;
}

static inline void assert_any_split_gives(const char *expected)
{
	hang_up();
	assert_heard(expected);
	for (uint64_t seed = 0; seed < 100; seed++) {
		replay_split(1 + seed * seed / 8, seed);
		assert_heard(expected);
	}
}

// The script's calls should differ in their names and results, so that a wrong pair shows.
static inline void assert_gaps_invent_nothing(const char *truth, size_t intact)
{
	size_t recovered = 0;
	for (uint64_t seed = 0; seed < 2000; seed++) {
		replay_damaged(intact, seed);
		recovered += assert_only_truth(st_str_of(truth));
	}
	assert_true(intact || recovered > 100);
}

static inline void add_big_endian(struct st_buf *out, uint32_t value, size_t size)
{
	while (size--)
		st_buf_char(out, (char)(value >> 8 * size));
}
