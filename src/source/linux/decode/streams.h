// The conversations on traced sockets, which become RPC and DNS events.
#pragma once

#include "proto/dns.h"
#include "proto/rpc.h"
#include "source/linux/decode/tasks.h"

struct st_decoder;

struct st_stream {
	uint64_t inode;
	bool fresh;   // we saw it connect, and nothing has crossed it unseen
	bool ignored; // it carries nothing that we can read
	uint8_t kind; // enum st_object_kind
	struct st_rpc_stream *rpc;
	struct st_buf name; // as the latest call had it
	// The process that used it last. Its exit ends the conversation.
	struct st_process *user;
	LIST_ENTRY(st_stream) siblings;

	// A reply can be read by one thread before another has returned from writing the request.
	unsigned writers;
	struct st_buf held;

	struct st_dns_stream *dns;
};

struct st_streams {
	struct st_map by_inode;
	struct st_rpc_programs programs;
	bool has_programs;
	uint64_t notices;
	struct st_dns_message message;
	struct st_buf path, answers;
};

// What one call moved across a socket.
struct st_transfer {
	struct st_rpc_piece piece; // its tag is the thread, and its peer the event's path
	uint32_t pid;
};

// The two ends of "LOCAL -> REMOTE". Any other name is both.
struct st_str st_local_end(struct st_str name);
struct st_str st_remote_end(struct st_str name);

// These return false once the stream has turned out to carry something else.
bool st_rpc_hear(struct st_decoder *decoder, struct st_stream *stream,
		 const struct st_transfer *transfer);
bool st_rpc_hear_loss(struct st_decoder *decoder, struct st_stream *stream, uint64_t time);
void st_rpc_hear_close(struct st_decoder *decoder, struct st_stream *stream, uint64_t time);

bool st_is_dns(struct st_str name);
void st_dns_hear(struct st_decoder *decoder, struct st_stream *stream,
		 const struct st_transfer *transfer);
void st_dns_hear_loss(struct st_dns_stream *dns);
void st_dns_stream_free(struct st_dns_stream *dns);
