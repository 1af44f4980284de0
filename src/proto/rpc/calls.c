// The calls that await an answer. Entries are reused, so a steady load allocates nothing.
#include "proto/rpc/internal.h"

#include <stdlib.h>

static struct st_rpc_pending **bucket_of(struct st_rpc_calls *calls, uint64_t id)
{
	// Ids rise by one or two, in either byte order.
	return &calls->buckets[(id * UINT64_C(0x9e3779b97f4a7c15) >> 56) %
			       ST_COUNT(calls->buckets)];
}

static void index_call(struct st_rpc_calls *calls, struct st_rpc_pending *pending)
{
	struct st_rpc_pending **bucket = bucket_of(calls, pending->key);
	pending->next = *bucket;
	*bucket = pending;
}

static void unindex_call(struct st_rpc_calls *calls, struct st_rpc_pending *pending)
{
	struct st_rpc_pending **link = bucket_of(calls, pending->key);
	while (*link != pending)
		link = &(*link)->next;
	*link = pending->next;
}

static bool keep_names(struct st_rpc_pending *pending)
{
	struct st_rpc_call *call = &pending->call;
	struct st_str *names[] = { &call->interface, &call->method, &call->object,
				   &call->destination, &pending->caller };
	size_t size = 0;
	for (size_t i = 0; i < ST_COUNT(names); i++)
		size += names[i]->size;
	char *end = st_buf_reserve(&pending->text, size);
	for (size_t i = 0; end && i < ST_COUNT(names); i++) {
		st_copy(end, names[i]->data, names[i]->size);
		names[i]->data = end;
		end += names[i]->size;
	}
	return end != NULL;
}

static struct st_rpc_pending *add_call(struct st_rpc_stream *stream, const struct st_rpc_call *call,
				       struct st_str caller)
{
	struct st_rpc_calls *calls = &stream->calls;
	if (!calls->spare)
		calls->spare = calloc(1, sizeof *calls->spare);
	struct st_rpc_pending *pending = calls->spare;
	if (!pending)
		return NULL;
	pending->call = *call;
	pending->key = call->id;
	pending->caller = caller;
	if (!keep_names(pending))
		return NULL;
	pending->call.peer = stream->datagrams ? pending->caller : ST_STR("");
	calls->spare = pending->next;
	pending->time = stream->piece->time;
	pending->gaps = stream->gaps;
	pending->status = pending->detail = 0;
	pending->older = calls->newest;
	pending->newer = NULL;
	*(calls->newest ? &calls->newest->newer : &calls->oldest) = pending;
	calls->newest = pending;
	calls->count++;
	index_call(calls, pending);
	return pending;
}

static void cut_name(struct st_rpc_call *call, struct st_str *name)
{
	call->cut |= name->size > ST_RPC_MAX_NAME;
	name->size = ST_MIN(name->size, ST_RPC_MAX_NAME);
}

static void make_room(struct st_rpc_stream *stream)
{
	if (stream->calls.count < ST_RPC_MAX_PENDING)
		return;
	if (!stream->calls.overflowed)
		st_rpc_trouble(stream, "too many calls await an answer");
	stream->calls.overflowed = true;
	st_rpc_end(stream, stream->calls.oldest, ST_RPC_UNKNOWN);
}

struct st_rpc_pending *st_rpc_start(struct st_rpc_stream *stream, struct st_rpc_call *call,
				    struct st_str caller)
{
	call->client = st_rpc_sending(stream);
	call->start_tag = stream->piece->tag;
	cut_name(call, &call->interface);
	cut_name(call, &call->method);
	cut_name(call, &call->object);
	cut_name(call, &call->destination);
	struct st_rpc_pending *pending = NULL;
	if (!call->one_way) {
		make_room(stream);
		pending = add_call(stream, call, caller);
	}
	if (pending || call->one_way)
		stream->listener->start(stream->listener->context, call);
	else
		st_rpc_give_up(stream, "out of memory");
	return pending;
}

// After a gap nobody knows how many answers are owed. That is harmless while the client waits for
// each answer before it asks again, and hopeless once it is seen not to.
struct st_rpc_pending *st_rpc_start_next(struct st_rpc_stream *stream, struct st_rpc_call *call)
{
	if (!call->one_way)
		stream->pipelined |= stream->calls.count || st_rpc_flow(stream)->unanswered;
	if (stream->pipelined && stream->gaps) {
		st_rpc_give_up(stream, "pipelined calls cannot be paired after unseen bytes");
		return NULL;
	}
	if (stream->calls.count == ST_RPC_MAX_PENDING) {
		st_rpc_give_up(stream, "too many calls await an answer");
		return NULL;
	}
	call->id = ++stream->calls.numbered;
	return st_rpc_start(stream, call, ST_STR(""));
}

void st_rpc_end(struct st_rpc_stream *stream, struct st_rpc_pending *pending,
		struct st_rpc_outcome outcome)
{
	struct st_rpc_calls *calls = &stream->calls;
	outcome.duration = ST_MAX(stream->piece->time - pending->time, 0);
	stream->listener->end(stream->listener->context, &pending->call, &outcome);
	unindex_call(calls, pending);
	*(pending->older ? &pending->older->newer : &calls->oldest) = pending->newer;
	*(pending->newer ? &pending->newer->older : &calls->newest) = pending->older;
	calls->count--;
	pending->next = calls->spare;
	calls->spare = pending;
}

void st_rpc_end_status(struct st_rpc_stream *stream, struct st_rpc_pending *pending,
		       uint32_t status, const char *name, bool failed)
{
	struct st_rpc_outcome outcome = { st_str_of(name), failed, true, status };
	if (!name) {
		stream->scratch.size = 0;
		st_buf_unsigned(&stream->scratch, status);
		outcome.result = st_buf_view(&stream->scratch);
	}
	st_rpc_end(stream, pending, outcome);
}

void st_rpc_end_all_unknown(struct st_rpc_stream *stream)
{
	// An HTTP status stands even if the rest of its response goes unseen. gRPC's comes last.
	for (struct st_rpc_pending *oldest; (oldest = stream->calls.oldest);) {
		if (strcmp(oldest->call.protocol, "grpc") == 0)
			oldest->status = 0;
		st_http_end(stream, oldest);
	}
}

struct st_rpc_pending *st_rpc_find(struct st_rpc_stream *stream, bool client, uint64_t id,
				   struct st_str caller)
{
	struct st_rpc_pending *pending = *bucket_of(&stream->calls, id);
	while (pending && !(pending->key == id && pending->call.client == client &&
			    st_str_equal(pending->caller, caller)))
		pending = pending->next;
	return pending;
}

struct st_rpc_pending *st_rpc_find_answered(struct st_rpc_stream *stream, uint64_t id,
					    struct st_str caller)
{
	struct st_rpc_pending *candidate = NULL;
	size_t candidates = 0;
	for (struct st_rpc_pending *at = *bucket_of(&stream->calls, id); at; at = at->next) {
		if (at->key != id || at->call.client == st_rpc_sending(stream))
			continue;
		if (st_str_equal(at->caller, caller))
			return at;
		if (at->caller.size == 0 || caller.size == 0) {
			candidate = at;
			candidates++;
		}
	}
	return candidates == 1 ? candidate : NULL;
}

void st_rpc_rekey(struct st_rpc_stream *stream, struct st_rpc_pending *pending, uint64_t id)
{
	unindex_call(&stream->calls, pending);
	pending->key = id;
	index_call(&stream->calls, pending);
}

static void free_chain(struct st_rpc_pending *pending)
{
	for (struct st_rpc_pending *next; pending; pending = next) {
		next = pending->next;
		st_buf_free(&pending->text);
		free(pending);
	}
}

void st_rpc_calls_free(struct st_rpc_calls *calls)
{
	for (size_t i = 0; i < ST_COUNT(calls->buckets); i++)
		free_chain(calls->buckets[i]);
	free_chain(calls->spare);
}
