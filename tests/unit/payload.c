// The payload decoder, as the sinks show its results.
#include "unit.h"

#include "sample.h"
#include "event/render.h"
#include "sink/sink.h"

static void assert_json(const struct st_event *event, const char *expected)
{
	struct st_sink sink = { 0 };
	struct st_view view = { .event = event };
	st_json_format.add_event(&sink, &view);
	assert_non_null(strstr(st_buf_c_str(&sink.out), "\"duration_ns\""));
	assert_string_equal(strchr(strstr(sink.out.data, "\"duration_ns\""), ',') + 1, expected);
	st_buf_free(&sink.out);
	st_view_free(&view);
}

TEST(every_kind_of_field_as_json)
{
	assert_json(
		&sample_event,
		"\"fields\":{\"n\":2,\"peers\":[{\"length\":1,\"host\":\"a\",\"ports\":[80,443]},"
		"{\"length\":2,\"host\":\"b\xef\xbf\xbd\",\"host_hex\":\"62ff\",\"ports\":[1,2]}],"
		"\"delta\":-2,\"at\":\"0x80001000\",\"ratio\":0.1,\"ok\":true,"
		"\"Colour\":[\"green\",7],\"mix\":\"red|green|0x8\","
		"\"id\":\"00112233-4455-6677-8899-aabbccddeeff\",\"wide\":\"h\xc3\xa9\","
		"\"counted\":\"ok\",\"padded\":\"ab\",\"rest\":\"dead\"}}\n");
}

TEST(every_kind_of_field_as_text)
{
	struct st_buf out = { 0 };
	struct st_view view = { .event = &sample_event };
	st_render_details(&out, &view);
	assert_takes(&out,
		     "n: 2, peers: [{length: 1, host: 'a', ports: [80, 443]}, "
		     "{length: 2, host: 'b\\xff', ports: [1, 2]}], delta: -2, at: 0x80001000, "
		     "ratio: 0.1, ok: true, Colour: [green, 7], mix: red|green|0x8, "
		     "id: 00112233-4455-6677-8899-aabbccddeeff, wide: 'h\xc3\xa9', counted: 'ok', "
		     "padded: 'ab', rest: dead");
	st_buf_free(&out);
	st_view_free(&view);
}

TEST(a_short_payload_is_shown_undecoded)
{
	struct st_event event = sample_event;
	struct st_view view = { 0 };
	for (event.payload.size = 0; event.payload.size < sample_event.payload.size - 2;
	     event.payload.size++) {
		st_view_set(&view, &event);
		assert_int_equal(st_view_fields(&view)->span, 1);
		assert_non_null(view.undecoded);
	}
	event.payload.size = 3;
	assert_json(
		&event,
		"\"undecoded\":\"the payload is shorter than its schema\",\"payload\":\"020001\"}\n");
	st_view_free(&view);
}

static const char *why_undecoded(const struct st_field *field, struct st_str payload)
{
	struct st_schema schema = { .fields = field, .field_count = 1 };
	struct st_view view = { .event = &(struct st_event){ &schema, .payload = payload } };
	st_view_fields(&view);
	st_view_free(&view);
	return view.undecoded;
}

TEST(hostile_schemas_meet_limits)
{
	static const struct st_field loop =
		FIELD("loop", STRUCT, .members = &loop, .member_count = 1);
	static const struct st_field empty = FIELD("empty", STRUCT, .count = { ST_EXTENT_REST });
	static const struct st_field own = FIELD("own", U8, .count = { ST_EXTENT_FIELD });
	assert_string_equal(why_undecoded(&loop, ST_STR("")), "structs are nested too deeply");
	assert_string_equal(why_undecoded(&empty, ST_STR("x")), "too many values");
	assert_string_equal(why_undecoded(&own, ST_STR("x")),
			    "a length refers to no earlier number");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_field_as_json),
		cmocka_unit_test(every_kind_of_field_as_text),
		cmocka_unit_test(a_short_payload_is_shown_undecoded),
		cmocka_unit_test(hostile_schemas_meet_limits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
