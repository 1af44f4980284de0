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

void st_record_add_pieces(struct st_buf *out, enum st_record_type type, struct st_record head,
			  struct st_str bytes, bool cut)
{
	head = st_record_head(type, sizeof head, head.tid, head.time);
	head.flags = ST_PIECE_FIRST;
	do {
		struct st_str piece = { bytes.data, ST_MIN(bytes.size, ST_PIECE) };
		head.flags |= cut ? ST_PIECE_CUT : 0;
		st_record_add(out, &head, piece);
		head.flags = 0;
		bytes = st_str_from(bytes, piece.size);
	} while (bytes.size);
}
