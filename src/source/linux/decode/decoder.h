// Turns either back end's records into events.
#pragma once

#include "event/event.h"
#include "source/linux/calls.h"
#include "source/linux/decode/stacks.h"
#include "source/linux/decode/streams.h"

struct st_backend;

struct st_decoder {
	// Set by the owner. The rest starts zeroed.
	struct st_consumer *consumer;
	const struct st_calls *calls;
	uint32_t handlers;
	int64_t wall_clock_offset;		  // added to a record's time
	struct st_stacks *stacks;		  // taken over; NULL for no stacks
	const char *config_home, *config_folders; // as in XDG's variables
	// Told of each socket whose bytes are of no more use.
	void (*ignore_socket)(struct st_backend *backend, uint64_t inode);
	struct st_backend *backend;

	uint64_t lost, clamped, untraced_children;
	bool refused; // the consumer has asked to end the trace
	bool out_of_memory, warned_of_aio;

	struct st_tasks tasks;
	struct st_streams streams;
	struct st_map connecting; // by socket inode
	struct st_map submitted;  // io_uring requests, by id
	uint64_t latest_time;

	// The event being made.
	struct st_event event;
	uint32_t stack_owner; // the thread whose stack it gets
	struct st_fields fields;
	struct st_buf payload, path, second_path, scratch, error_name;
};

// Decodes the whole records at the start of `records`, and returns how many bytes they took.
size_t st_decoder_feed(struct st_decoder *decoder, struct st_str records);
// Emits what was still waiting for its outcome when the trace ended at `time`.
void st_decoder_finish(struct st_decoder *decoder, uint64_t time);
void st_decoder_free(struct st_decoder *decoder);
