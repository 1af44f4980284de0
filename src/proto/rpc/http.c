// What the two versions of HTTP have in common.
#include "proto/rpc/internal.h"

struct st_str st_http_target(struct st_rpc_stream *stream, struct st_str target)
{
	target = st_str_split(&target, '?');
	target = st_str_split(&target, '#');
	// A path's parameters, like a query, can hold a session's id.
	if (!target.size || target.data[0] == '/')
		return st_str_split(&target, ';');
	// What is left is "scheme://authority/path", or CONNECT's bare authority.
	struct st_str rest = target;
	st_str_split(&rest, ':');
	size_t start = st_str_starts(rest, ST_STR("//")) ? target.size - rest.size + 2 : 0;
	rest = st_str_from(target, start);
	struct st_str authority = st_str_split(&rest, '/');
	size_t user_size = authority.size - st_str_after_last(authority, '@').size;
	st_buf_set(&stream->scratch, (struct st_str){ target.data, start });
	target = st_str_from(target, start + user_size);
	st_buf_str(&stream->scratch, st_str_split(&target, ';'));
	return st_buf_view(&stream->scratch);
}

bool st_http_number(struct st_str text, unsigned base, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < text.size; i++) {
		unsigned byte = (uint8_t)text.data[i];
		unsigned digit = byte >= 'A' ? (byte | 0x20) - 'a' + 10 : byte - '0';
		if (digit >= base || (byte > '9' && byte < 'A') || *value >> 56)
			return false;
		*value = *value * base + digit;
	}
	return text.size > 0;
}

void st_http_end(struct st_rpc_stream *stream, struct st_rpc_pending *pending)
{
	if (pending->status)
		st_rpc_end_status(stream, pending, pending->status, NULL, pending->status >= 400);
	else
		st_rpc_end(stream, pending, ST_RPC_UNKNOWN);
}
