// Finds the calls in the bytes that cross one socket: D-Bus, Varlink, ONC RPC, gRPC, and HTTP/1
// and HTTP/2 in clear text. Only names and statuses come out.
#pragma once

#include "base/map.h"

enum {
	ST_RPC_MAX_PENDING = 1024, // calls without an answer, on one socket
	ST_RPC_MAX_NAME = 512,	   // bytes; longer names are cut
	ST_RPC_MAX_MISSES = 16,	   // unrecognised pieces before a joined stream counts as foreign
};

enum st_rpc_socket {
	ST_RPC_NEW_STREAM,    // fed from its first byte
	ST_RPC_JOINED_STREAM, // may have carried bytes before
	ST_RPC_DATAGRAMS,
};

// As the traced process sees it.
enum st_rpc_direction {
	ST_RPC_SENT,
	ST_RPC_RECEIVED,
};

enum st_rpc_verdict {
	ST_RPC_CONTINUE,
	ST_RPC_FOREIGN,	 // none of our protocols
	ST_RPC_GIVEN_UP, // the listener was told why
};

struct st_rpc_piece {
	enum st_rpc_direction direction;
	int64_t time; // nanoseconds
	uint32_t tag; // the caller's own, such as a thread id
	struct st_str bytes;
	uint64_t missing;   // bytes that followed these and were not captured
	struct st_str peer; // of a datagram, in any form; empty if unknown
};

// The strings last until the listener returns.
struct st_rpc_call {
	const char *protocol; // dbus, varlink, oncrpc, grpc, http2 or http
	struct st_str interface, method;
	struct st_str object, destination; // D-Bus only
	uint64_t id; // serial, xid or stream id; Varlink and HTTP/1 calls are counted from 1
	uint32_t start_tag;
	bool client;  // the traced process made the call
	bool one_way; // no end will follow
	bool cut;     // a name was longer than ST_RPC_MAX_NAME
	// At its end, the peer that the call had at its start. Datagrams only.
	struct st_str peer;
};

// Besides a protocol's own results there are "SUCCESS", "CLOSED" (the connection ended first;
// failed) and "UNKNOWN" (the answer could not be seen; not failed).
struct st_rpc_outcome {
	struct st_str result;
	bool failed, has_status;
	uint32_t status;
	int64_t duration;
};

// Called from within the functions below, so its events happen at the time given to those.
struct st_rpc_listener {
	void (*start)(void *context, const struct st_rpc_call *call);
	void (*end)(void *context, const struct st_rpc_call *call,
		    const struct st_rpc_outcome *outcome);
	// Calls are being missed, for a reason that is a literal; if `final`, all from here on.
	void (*trouble)(void *context, const char *protocol, const char *reason, bool final);
	void *context;
};

// The names of ONC RPC programs. A zeroed table is empty.
struct st_rpc_programs {
	struct st_map names;
};

// Adds the entries in `text`, which has the form of /etc/rpc. False without memory.
bool st_rpc_programs_parse(struct st_rpc_programs *programs, struct st_str text);
void st_rpc_programs_free(struct st_rpc_programs *programs);

struct st_rpc_stream;

// `programs` may be NULL, and must outlive the stream. NULL without memory.
struct st_rpc_stream *st_rpc_new(enum st_rpc_socket socket, const struct st_rpc_programs *programs);
void st_rpc_free(struct st_rpc_stream *stream);

// After any verdict but ST_RPC_CONTINUE, no call is pending and further input is ignored.
enum st_rpc_verdict st_rpc_feed(struct st_rpc_stream *stream, const struct st_rpc_piece *piece,
				const struct st_rpc_listener *listener);
// An unknown amount may have been lost here, in either direction.
enum st_rpc_verdict st_rpc_lose(struct st_rpc_stream *stream, int64_t time,
				const struct st_rpc_listener *listener);
// Nothing more will pass in `direction`, so the calls that await an answer from there end.
void st_rpc_shutdown(struct st_rpc_stream *stream, enum st_rpc_direction direction, int64_t time,
		     const struct st_rpc_listener *listener);
// Shuts down both directions. The stream is still to be freed.
void st_rpc_close(struct st_rpc_stream *stream, int64_t time,
		  const struct st_rpc_listener *listener);
