// Buffers, text, units and the hash table.
#include "unit.h"

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

TEST(numbers_print_as_printf_does)
{
	struct st_buf out = { 0 };
	uint64_t seed = 1;
	char expected[80];
	for (int i = 0; i < 20000; i++) {
		uint64_t value =
			i == 0 ? UINT64_MAX : next_random(&seed) >> next_random(&seed) % 64;
		st_buf_unsigned(&out, value);
		st_buf_signed(&out, (int64_t)-value);
		st_buf_hex(&out, value);
		snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64 "0x%" PRIx64, value,
			 (int64_t)-value, value);
		assert_takes(&out, expected);
	}
	st_buf_free(&out);
}

// The fast path looks at whole blocks, so try each special byte at each place of each length.
TEST(no_special_byte_slips_through)
{
	static const char *const cases[][3] = {
		{ "\n", "\\n", "\\n" },		{ "\x1b", "\\x1b", "\\u001b" },
		{ "\x7f", "\\x7f", "\\u007f" }, { "\"", "\"", "\\\"" },
		{ "\\", "\\", "\\\\" },		{ "\xff", "\\xff", "\xef\xbf\xbd" },
	};
	static const char filler[] = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
	struct st_buf out = { 0 };
	char text[128], expected[128];
	for (size_t i = 0; i < ST_COUNT(cases); i++) {
		for (int before = 0; before < 40; before++) {
			for (int after = 0; after < 40; after++) {
				snprintf(text, sizeof text, "%.*s%s%.*s", before, filler,
					 cases[i][0], after, filler);
				st_text_escape(&out, st_str_of(text));
				snprintf(expected, sizeof expected, "%.*s%s%.*s", before, filler,
					 cases[i][1], after, filler);
				assert_takes(&out, expected);
				assert_int_equal(st_text_json(&out, st_str_of(text)), i != 5);
				snprintf(expected, sizeof expected, "\"%.*s%s%.*s\"", before,
					 filler, cases[i][2], after, filler);
				assert_takes(&out, expected);
			}
		}
	}
	st_buf_free(&out);
}

TEST(utf8_is_strict)
{
	static const char *const invalid[] = { "\xc0\x80",	   "\xe0\x9f\xbf", "\xed\xa0\x80",
					       "\xf4\x90\x80\x80", "\xe2\x82",	   "\x80" };
	struct st_buf out = { 0 };
	for (size_t i = 0; i < ST_COUNT(invalid); i++) {
		struct st_str text = st_str_of(invalid[i]);
		assert_int_equal(st_utf8_take(&text), ST_NOT_UTF8);
	}
	for (uint32_t code = 0; code <= 0x10ffff; code += code == 0xd7ff ? 0x801 : 1) {
		out.size = 0;
		st_utf8_add(&out, code);
		struct st_str text = st_buf_view(&out);
		assert_true(st_utf8_take(&text) == code && text.size == 0);
	}
	out.size = 0;
	st_text_from_utf16(&out, ST_STR("A\0\x3d\xd8\x00\xde\x00\xd8Z\0"));
	assert_takes(&out, "A\xf0\x9f\x98\x80\xed\xa0\x80Z");
	st_buf_free(&out);
}

TEST(units)
{
	int64_t time;
	uint64_t size;
	struct st_buf out = { 0 };
	assert_true(st_parse_duration(ST_STR("1.5 MS"), 0, &time) && time == 1500000);
	assert_true(st_parse_duration(ST_STR("0.3"), ST_SECOND, &time) && time == 300000000);
	assert_true(st_parse_size(ST_STR("1.5KiB"), &size) && size == 1536);
	static const char *const bad[] = { "", "10", "-1s", "1 fortnight", "nan s", "1e30s", "ms" };
	for (size_t i = 0; i < ST_COUNT(bad); i++)
		assert_false(st_parse_duration(st_str_of(bad[i]), 0, &time));
	st_format_size(&out, 1023);
	assert_takes(&out, "1023 B");
	st_format_size(&out, 3 << 19);
	assert_takes(&out, "1.5 MiB");
	st_format_duration(&out, 12345678);
	assert_takes(&out, "12.3 ms");
	st_buf_free(&out);
}

static int ascending(const void *a, const void *b)
{
	return ST_ORDER(**(uint32_t *const *)a, **(uint32_t *const *)b);
}

TEST(a_map_agrees_with_an_array)
{
	struct st_map map = { 0 };
	bool present[3000] = { 0 };
	uint64_t seed = 2;
	for (int i = 0; i < 50000; i++) {
		uint32_t key = (uint32_t)(next_random(&seed) % ST_COUNT(present));
		uint32_t *value = st_map_find(&map, ST_BYTES(key));
		assert_int_equal(value != NULL, present[key]);
		if (value)
			st_map_remove(&map, value);
		else
			*(uint32_t *)st_map_obtain(&map, ST_BYTES(key), sizeof key) = key;
		present[key] = !present[key];
	}
	for (size_t limit = 0; limit < 9000; limit = limit * 3 + 1) {
		uint32_t **sorted = (uint32_t **)st_map_sorted(&map, ascending, limit);
		size_t count = 0;
		for (uint32_t key = 0; key < ST_COUNT(present) && count < limit; key++)
			if (present[key])
				assert_int_equal(*sorted[count++], key);
		assert_null(sorted[count]);
		free(sorted);
	}
	st_map_free(&map, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_print_as_printf_does),
		cmocka_unit_test(no_special_byte_slips_through),
		cmocka_unit_test(utf8_is_strict),
		cmocka_unit_test(units),
		cmocka_unit_test(a_map_agrees_with_an_array),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
