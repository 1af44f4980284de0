#include "base/units.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

struct unit {
	const char *name;
	int64_t scale;
};

// The first name of each scale is the one that is printed. Scales ascend.
static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", ST_MICROSECOND },
	{ "\xc2\xb5s", ST_MICROSECOND },
	{ "ms", ST_MILLISECOND },
	{ "s", ST_SECOND },
	{ "min", 60 * ST_SECOND },
	{ "m", 60 * ST_SECOND },
	{ "h", 3600 * ST_SECOND },
	{ 0 },
};

#define MULTIPLE(letter, shift)                                                        \
	{ letter "iB", INT64_C(1) << (shift) }, { letter "B", INT64_C(1) << (shift) }, \
	{                                                                              \
		letter, INT64_C(1) << (shift)                                          \
	}
static const struct unit size_units[] = {
	{ "B", 1 },	   MULTIPLE("K", 10), MULTIPLE("M", 20),
	MULTIPLE("G", 30), MULTIPLE("T", 40), { 0 },
};

// Takes a leading number from `text`.
static bool take_number(struct st_str *text, st_number *number)
{
	char digits[64] = "", *end;
	if (text->size == 0 || text->size >= sizeof digits || isspace((uint8_t)text->data[0]))
		return false;
	memcpy(digits, text->data, text->size);
	*number = strtold(digits, &end);
	*text = st_str_from(*text, (size_t)(end - digits));
	return end > digits && isfinite(*number);
}

bool st_parse_number(struct st_str text, st_number *number)
{
	return take_number(&text, number) && text.size == 0;
}

static bool parse_scaled(struct st_str text, const struct unit *units, int64_t bare,
			 int64_t *result)
{
	st_number number;
	if (!take_number(&text, &number) || number < 0)
		return false;
	text = st_str_trim(text);
	int64_t scale = text.size ? 0 : number == 0 ? 1 : bare;
	for (; units->name; units++)
		if (st_text_is(text, units->name))
			scale = units->scale;
	number = number * (st_number)scale + 0.5L;
	if (scale == 0 || number >= 0x1p62L)
		return false;
	*result = (int64_t)number;
	return true;
}

bool st_parse_duration(struct st_str text, int64_t bare_unit, int64_t *nanoseconds)
{
	return parse_scaled(text, time_units, bare_unit, nanoseconds);
}

bool st_parse_size(struct st_str text, uint64_t *bytes)
{
	return parse_scaled(text, size_units, 1, (int64_t *)bytes);
}

static void format_scaled(struct st_buf *out, double value, const struct unit *units)
{
	const struct unit *best = units;
	for (; units->name; units++)
		if (units->scale > best->scale && value >= (double)units->scale)
			best = units;
	st_buf_printf(out, "%.*f %s", best->scale > 1, value / (double)best->scale, best->name);
}

void st_format_size(struct st_buf *out, uint64_t bytes)
{
	format_scaled(out, (double)bytes, size_units);
}

void st_format_duration(struct st_buf *out, int64_t nanoseconds)
{
	format_scaled(out, (double)nanoseconds, time_units);
}
