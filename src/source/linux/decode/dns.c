// DNS messages on port 53, as events.
#include "source/linux/decode/internal.h"

#include <stdlib.h>

#define OPEN_QUERIES 16 // on one socket; an older one's answer has no duration

struct st_dns_stream {
	struct st_dns_framer framers[2]; // for TCP, by direction
	struct {
		int64_t time;
		uint16_t id, type;
	} queries[OPEN_QUERIES];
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

static void describe_answer(struct st_decoder *decoder, struct st_dns_stream *dns, int64_t time)
{
	const struct st_dns_message *message = &decoder->streams.message;
	st_fields_text(&decoder->fields, ST_F_ANSWERS, list_answers(&decoder->streams));
	if (message->truncated || message->incomplete)
		st_fields_number(&decoder->fields, ST_F_TRUNCATED, true);
	decoder->event.result =
		message->rcode ? st_str_of(st_dns_rcode_name(message->rcode)) : ST_STR("SUCCESS");
	decoder->event.outcome = message->rcode ? ST_OUTCOME_FAILED : ST_OUTCOME_FINE;
	for (size_t i = 0; i < OPEN_QUERIES; i++) {
		if (dns->queries[i].time && dns->queries[i].id == message->id &&
		    dns->queries[i].type == message->type) {
			decoder->event.duration =
				ST_MAX(decoder->event.duration, time - dns->queries[i].time);
			dns->queries[i].time = 0;
		}
	}
}

static void hear_message(struct st_decoder *decoder, struct st_dns_stream *dns,
			 const struct st_transfer *transfer, struct st_str bytes)
{
	struct st_streams *streams = &decoder->streams;
	const struct st_dns_message *message = &streams->message;
	const struct st_rpc_piece *piece = &transfer->piece;
	if (!st_dns_parse(&streams->message, bytes) || message->name.size == 0)
		return;
	st_event_begin(decoder, st_tasks_process(&decoder->tasks, transfer->pid), piece->tag);
	decoder->event.path = message->name;
	streams->path.size = 0;
	st_dns_type_name(&streams->path, message->type);
	st_fields_text(&decoder->fields, ST_F_NAME, message->name);
	st_fields_text(&decoder->fields, ST_F_RECORD_TYPE, st_buf_view(&streams->path));
	st_fields_text(&decoder->fields, ST_F_CONNECTION, piece->peer);
	st_fields_number(&decoder->fields, ST_F_ID, message->id);
	if (message->response) {
		describe_answer(decoder, dns, piece->time);
	} else {
		size_t i = dns->next_query++ % OPEN_QUERIES;
		dns->queries[i].time = piece->time;
		dns->queries[i].id = message->id;
		dns->queries[i].type = message->type;
	}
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
	free(dns);
}
