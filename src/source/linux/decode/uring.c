// Joins an io_uring request's completion with what was read when it was submitted.
#include "source/linux/decode/internal.h"

struct submission {
	uint64_t time;
	struct st_object operands[2];
	bool named[2];
	uint8_t flags; // enum st_call_flag
	struct st_buf items[2];
};

static void release(void *value)
{
	struct submission *submission = value;
	for (size_t i = 0; i < 2; i++) {
		st_buf_free(&submission->operands[i].name);
		st_buf_free(&submission->items[i]);
	}
}

static void keep(struct st_decoder *decoder, const struct st_call *call)
{
	struct submission *submission = st_map_obtain(
		&decoder->submitted, ST_BYTES(call->record->duration), sizeof *submission);
	decoder->out_of_memory |= !submission;
	if (!submission)
		return;
	submission->time = call->record->head.time;
	submission->flags = call->record->head.flags;
	for (size_t i = 0; i < 2; i++) {
		struct st_buf name = submission->operands[i].name;
		st_buf_set(&name, st_object_name(call->operands[i]));
		submission->named[i] = call->operands[i];
		if (call->operands[i])
			submission->operands[i] = *call->operands[i];
		submission->operands[i].name = name;
		st_buf_set(&submission->items[i], call->items[i]);
	}
}

static void decode_submission(struct st_decoder *decoder, struct st_call *call)
{
	keep(decoder, call);
	if (!(call->record->head.flags & ST_CALL_SILENT))
		return;
	call->error = ST_NO_RESULT;
	st_decode_operation(decoder, call);
}

void st_decode_uring(struct st_decoder *decoder, struct st_call *call)
{
	struct st_call_record record = *call->record;
	if (record.head.flags & ST_CALL_SUBMITTED) {
		decode_submission(decoder, call);
		return;
	}
	struct submission *submission =
		st_map_find(&decoder->submitted, ST_BYTES(record.args[SQE_EXTRA]));
	bool same_request = submission && submission->time == record.head.time - record.duration;
	for (size_t i = 0; same_request && i < 2; i++) {
		if (!call->operands[i] && submission->named[i])
			call->operands[i] = &submission->operands[i];
		if (call->items[i].size == 0)
			call->items[i] = st_buf_view(&submission->items[i]);
	}
	record.head.flags |= same_request ? submission->flags : 0;
	struct st_call joined = *call;
	joined.record = &record;
	st_decode_operation(decoder, &joined);
	if (submission) {
		release(submission);
		st_map_remove(&decoder->submitted, submission);
	}
}

void st_submissions_free(struct st_decoder *decoder)
{
	st_map_free(&decoder->submitted, release);
}
