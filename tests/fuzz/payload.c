// A schema and a payload for it, through both sinks.
#include "fuzz.h"

#include "../unit/sample.h"
#include "base/cursor.h"
#include "sink/sink.h"

#define FIELDS 6

static struct st_extent take_extent(struct st_cursor *in)
{
	uint8_t byte = (uint8_t)st_cursor_le(in, 1);
	return (struct st_extent){ (byte & 7) % (ST_EXTENT_REST + 1), byte >> 3 & 1, byte >> 4 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct st_value_map *const maps[] = { NULL, NULL, &colours, &colour_bits };
	struct st_cursor in = { .rest = { (const char *)data, size } };
	struct st_field fields[FIELDS] = { 0 };
	for (size_t i = 0; i < FIELDS; i++) {
		uint8_t byte = (uint8_t)st_cursor_le(&in, 1);
		fields[i] = (struct st_field){ ST_STR_INIT("f"), .type = byte & 15,
					       .map = maps[byte >> 6], .members = fields + i + 1 };
		fields[i].style = (uint8_t)(st_cursor_le(&in, 1) % (ST_STYLE_COMMAND_LINE + 1));
		fields[i].member_count = (uint16_t)ST_MIN((size_t)(byte >> 4 & 3), FIELDS - 1 - i);
		fields[i].length = take_extent(&in);
		fields[i].count = take_extent(&in);
	}
	struct st_schema schema = { ST_STR_INIT("Fuzz"), .fields = fields, .field_count = FIELDS,
				    .sparse = size % 4 == 0 };
	struct st_event event = sample_event;
	event.schema = &schema;
	event.payload = in.rest;
	struct st_view view = { .event = &event };
	struct st_sink sink = { 0 };
	st_text_format.add_event(&sink, &view);
	st_json_format.add_event(&sink, &view);
	st_buf_free(&sink.out);
	st_view_free(&view);
	return 0;
}
