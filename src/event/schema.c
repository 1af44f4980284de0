#include "event/schema.h"

#include "base/text.h"

#include <errno.h>

const uint8_t st_type_sizes[ST_TYPE_GUID + 1] = {
	[ST_TYPE_U8] = 1,  [ST_TYPE_U16] = 2, [ST_TYPE_U32] = 4,     [ST_TYPE_U64] = 8,
	[ST_TYPE_I8] = 1,  [ST_TYPE_I16] = 2, [ST_TYPE_I32] = 4,     [ST_TYPE_I64] = 8,
	[ST_TYPE_F32] = 4, [ST_TYPE_F64] = 8, [ST_TYPE_POINTER] = 8, [ST_TYPE_GUID] = 16,
};

static const struct st_field lost_fields[] = {
	{ ST_STR_INIT("count"), .type = ST_TYPE_U64, .role = ST_FIELD_COUNT },
};

const struct st_schema st_lost_schema = {
	.name = ST_STR_INIT("Trace/Lost"),
	.handler = ST_HANDLER_PROCESS,
	.role = ST_ROLE_LOST,
	.fields = lost_fields,
	.field_count = ST_COUNT(lost_fields),
};

// In the order of their bits.
static const char *const handler_names[] = { "process", "file", "image",   "tcp",
					     "udp",	"rpc",	"registry" };

void st_handlers_format(struct st_buf *out, uint32_t handlers)
{
	const char *separator = "";
	for (size_t i = 0; i < ST_COUNT(handler_names); i++) {
		if (handlers >> i & 1) {
			st_buf_printf(out, "%s%s", separator, handler_names[i]);
			separator = ", ";
		}
	}
}

static bool fail_unknown_handler(struct st_str name, struct st_error *error)
{
	struct st_buf known = { 0 };
	st_handlers_format(&known, UINT32_MAX);
	st_fail(error, EINVAL, "unknown handler '%.*s'; choose from %s", (int)name.size, name.data,
		st_buf_c_str(&known));
	st_buf_free(&known);
	return false;
}

bool st_handlers_parse(const char *list, uint32_t *handlers, struct st_error *error)
{
	struct st_str rest = st_str_of(list);
	*handlers = ST_HANDLER_PROCESS;
	do {
		struct st_str name = st_str_trim(st_str_split(&rest, ','));
		size_t i = 0;
		while (i < ST_COUNT(handler_names) && !st_text_is(name, handler_names[i]))
			i++;
		if (i == ST_COUNT(handler_names))
			return fail_unknown_handler(name, error);
		*handlers |= 1U << i;
	} while (rest.size);
	return true;
}
