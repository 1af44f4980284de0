// DNS messages on port 53, as events.
#include "source/linux/decode/internal.h"

#include <stdlib.h>

#define OPEN_QUERIES 16 // on one socket; an older one's answer has no duration

struct query {
	int64_t time;  // 0 once it is answered
	uint64_t peer; // a hash of the connection's name, if that had a remote end
	uint16_t id, type;
	struct st_buf name;
};

struct st_dns_stream {
	struct st_dns_framer framers[2]; // for TCP, by direction
	struct query queries[OPEN_QUERIES];
	size_t next_query;
};

static bool is_dns_end(struct st_str end)
{
	return end.size > 3 && memcmp(end.data + end.size - 3, ":53", 3) == 0;
}

bool st_is_dns(struct st_str name)
{
	return is_dns_end(name) || is_dns_end(st_local_end(name));
}

// Each answer's data, or its type where we do not show the data, followed by a NUL.
static struct st_str list_answers(struct st_streams *streams)
{
	struct st_dns_answer answer;
	streams->answers.size = 0;
	while (st_dns_next(&streams->message, &answer)) {
		st_buf_str(&streams->answers, answer.text);
		if (answer.text.size == 0)
			st_dns_type_name(&streams->answers, answer.type);
		st_buf_char(&streams->answers, '\0');
	}
	return st_buf_view(&streams->answers);
}

static uint64_t peer_of(const struct st_rpc_piece *piece)
{
	struct st_str remote = st_remote_end(piece->peer);
	return remote.size < piece->peer.size ? st_hash(remote) : 0;
}

static void remember_query(struct st_dns_stream *dns, const struct st_dns_message *message,
			   const struct st_rpc_piece *piece)
{
	struct query *query = &dns->queries[dns->next_query++ % OPEN_QUERIES];
	*query = (struct query){ piece->time, peer_of(piece), message->id, message->type,
				 query->name };
	st_buf_set(&query->name, message->name);
}

// The first of any retransmissions. A refusal need not repeat the question.
static struct query take_query(struct st_dns_stream *dns, const struct st_dns_message *message,
			       uint64_t peer)
{
	struct query first = { .time = INT64_MAX };
	for (struct query *each = dns->queries; each < dns->queries + OPEN_QUERIES; each++) {
		if (!each->time || each->id != message->id ||
		    (peer && each->peer && peer != each->peer) ||
		    (message->name.size &&
		     (each->type != message->type ||
		      !st_str_equal(st_buf_view(&each->name), message->name))))
			continue;
		first = each->time < first.time ? *each : first;
		each->time = 0;
	}
	return first;
}

static void describe_answer(struct st_decoder *decoder, struct st_dns_stream *dns,
			    const struct st_rpc_piece *piece)
{
	struct st_dns_message *message = &decoder->streams.message;
	struct query query = take_query(dns, message, peer_of(piece));
	if (query.name.size) {
		decoder->event.duration = ST_MAX(piece->time - query.time, 0);
		message->name = st_buf_view(&query.name);
		message->type = query.type;
	}
	st_fields_text(&decoder->fields, ST_F_ANSWERS, list_answers(&decoder->streams));
	if (message->truncated || message->incomplete)
		st_fields_number(&decoder->fields, ST_F_TRUNCATED, true);
	decoder->event.result =
		message->rcode ? st_str_of(st_dns_rcode_name(message->rcode)) : ST_STR("SUCCESS");
	decoder->event.outcome = message->rcode ? ST_OUTCOME_FAILED : ST_OUTCOME_FINE;
}

static void hear_message(struct st_decoder *decoder, struct st_dns_stream *dns,
			 const struct st_transfer *transfer, struct st_str bytes)
{
	struct st_streams *streams = &decoder->streams;
	const struct st_dns_message *message = &streams->message;
	const struct st_rpc_piece *piece = &transfer->piece;
	if (!st_dns_parse(&streams->message, bytes))
		return;
	st_event_begin(decoder, st_tasks_process(&decoder->tasks, transfer->pid), piece->tag);
	if (message->response)
		describe_answer(decoder, dns, piece);
	else
		remember_query(dns, message, piece);
	if (message->name.size == 0)
		return;
	decoder->event.path = message->name;
	streams->path.size = 0;
	st_dns_type_name(&streams->path, message->type);
	st_fields_text(&decoder->fields, ST_F_NAME, message->name);
	st_fields_text(&decoder->fields, ST_F_RECORD_TYPE, st_buf_view(&streams->path));
	st_fields_text(&decoder->fields, ST_F_CONNECTION, piece->peer);
	st_fields_number(&decoder->fields, ST_F_ID, message->id);
	st_event_emit(decoder, message->response ? ST_SCHEMA(DNS_ANSWER) : ST_SCHEMA(DNS_QUERY),
		      (uint64_t)piece->time);
}

void st_dns_hear(struct st_decoder *decoder, struct st_stream *stream,
		 const struct st_transfer *transfer)
{
	struct st_rpc_piece piece = transfer->piece;
	struct st_str message;
	if (!stream->dns && (stream->dns = calloc(1, sizeof *stream->dns)) && !stream->fresh)
		st_dns_hear_loss(stream->dns);
	decoder->out_of_memory |= !stream->dns;
	if (stream->dns && stream->kind == ST_OBJECT_UDP)
		hear_message(decoder, stream->dns, transfer, piece.bytes);
	else
		while (stream->dns && st_dns_frame(&stream->dns->framers[piece.direction],
						   &piece.bytes, &piece.missing, &message))
			hear_message(decoder, stream->dns, transfer, message);
}

void st_dns_hear_loss(struct st_dns_stream *dns)
{
	for (size_t i = 0; dns && i < ST_COUNT(dns->framers); i++) {
		st_dns_framer_free(&dns->framers[i]);
		dns->framers[i] = (struct st_dns_framer){ .lost = true };
	}
}

void st_dns_stream_free(struct st_dns_stream *dns)
{
	st_dns_hear_loss(dns);
	for (size_t i = 0; dns && i < OPEN_QUERIES; i++)
		st_buf_free(&dns->queries[i].name);
	free(dns);
}
