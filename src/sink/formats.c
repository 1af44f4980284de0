// The table of output formats.
#include "sink/sink.h"

#include "base/text.h"

#include <errno.h>

static const struct st_format *const formats[] = { &st_text_format, &st_json_format,
						   &st_folded_format };

bool st_format_by_name(const char *name, const struct st_format **format, struct st_error *error)
{
	struct st_buf known = { 0 };
	*format = NULL;
	for (size_t i = 0; i < ST_COUNT(formats); i++) {
		if (st_text_is(st_str_of(name), formats[i]->name))
			*format = formats[i];
		st_buf_printf(&known, "%s, ", formats[i]->name);
	}
	bool found = *format || st_text_is(st_str_of(name), "none") ||
		     st_fail(error, EINVAL, "unknown output format '%s'; choose from %snone", name,
			     st_buf_c_str(&known));
	st_buf_free(&known);
	return found;
}

const struct st_format *st_format_by_extension(const char *path, struct st_error *error)
{
	const struct st_format *format = NULL;
	struct st_buf known = { 0 };
	for (size_t i = 0; i < ST_COUNT(formats); i++) {
		for (const char *const *each = formats[i]->extensions; *each; each++) {
			if (st_text_is(st_str_of(strrchr(path, '.')), *each))
				format = formats[i];
			st_buf_printf(&known, " %s", *each);
		}
	}
	if (!format)
		st_fail(error, EINVAL,
			"cannot tell a format from the name '%s'; end it in one of%s", path,
			st_buf_c_str(&known));
	st_buf_free(&known);
	return format;
}
