#include "source/linux/records.h"

void st_record_add(struct st_buf *out, const struct st_record *record, struct st_str tail)
{
	size_t size = record->size + ST_MIN(tail.size, (size_t)ST_RECORD_MAX - record->size);
	struct st_record *copy = (void *)st_buf_reserve(out, ST_PADDED(size));
	if (!copy)
		return;
	memset((char *)copy + ST_PADDED(size) - 8, 0, 8);
	memcpy(copy, record, record->size);
	st_copy((char *)copy + record->size, tail.data, size - record->size);
	copy->size = (uint16_t)size;
	out->size += ST_PADDED(size);
}

void st_record_add_args(struct st_buf *out, struct st_record head, struct st_str arguments,
			bool cut)
{
	head = st_record_head(ST_RECORD_ARGS, sizeof head, head.tid, head.time);
	head.flags = ST_ARGS_FIRST;
	do {
		struct st_str piece = { arguments.data, ST_MIN(arguments.size, ST_ARGS_PIECE) };
		head.flags |= cut ? ST_ARGS_CUT : 0;
		st_record_add(out, &head, piece);
		head.flags = 0;
		arguments = st_str_from(arguments, piece.size);
	} while (arguments.size);
}
