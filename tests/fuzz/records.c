// A back end's records, through the decoder and the summary.
#include "fuzz.h"

#include "base/cursor.h"
#include "sink/pipeline.h"
#include "source/linux/decode/decoder.h"

// Three bytes of the input choose a record's type, thread and size, so that most are well formed.
static void add_record(struct st_buf *records, struct st_cursor *in)
{
	uint64_t words[32] = { 0 };
	struct st_record *head = (void *)words;
	uint8_t kind = (uint8_t)st_cursor_le(in, 1);
	*head = (struct st_record){ .type = (kind & 31) % ST_RECORD_TYPES, .tid = kind >> 5 };
	head->flags = (uint8_t)st_cursor_le(in, 1);
	head->size = (uint16_t)(sizeof *head + st_cursor_le(in, 1) % (sizeof words - sizeof *head));
	struct st_str body = st_cursor_take(in, ST_MIN(head->size - sizeof *head, in->rest.size));
	st_copy((char *)(head + 1), body.data, body.size);
	st_buf_add(records, words, ST_PADDED(head->size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct st_calls calls;
	static bool ready;
	if (!ready)
		st_calls_init(&calls, UINT32_MAX);
	ready = true;

	struct st_buf records = { 0 }, summary = { 0 };
	for (struct st_cursor in = { .rest = { (const char *)data, size } }; in.rest.size;)
		add_record(&records, &in);
	struct st_pipeline pipeline;
	st_pipeline_init(&pipeline);
	pipeline.summary = st_summary_new();
	struct st_decoder decoder = { &pipeline.consumer, &calls, UINT32_MAX };
	st_decoder_feed(&decoder, st_buf_view(&records));
	st_decoder_finish(&decoder, 0);
	st_summary_format(pipeline.summary, false, &summary);
	st_decoder_free(&decoder);
	st_pipeline_free(&pipeline);
	st_buf_free(&records);
	st_buf_free(&summary);
	return 0;
}
