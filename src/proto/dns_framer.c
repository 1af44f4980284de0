// DNS over TCP: each message follows its length in two bytes.
#include "proto/dns.h"

enum {
	PREFIX_SIZE = 2
};

// The size of the frame that `bytes` begin, as far as they show.
static size_t frame_size(struct st_str bytes)
{
	if (!bytes.data || bytes.size < PREFIX_SIZE)
		return PREFIX_SIZE;
	return PREFIX_SIZE + ((size_t)(uint8_t)bytes.data[0] << 8 | (uint8_t)bytes.data[1]);
}

static struct st_str take(struct st_str *bytes, size_t limit)
{
	struct st_str taken = { bytes->data, ST_MIN(bytes->size, limit) };
	*bytes = st_str_from(*bytes, taken.size);
	return taken;
}

static bool is_one_message(struct st_str bytes, uint64_t missing)
{
	struct st_cursor cursor = { bytes };
	st_cursor_take(&cursor, PREFIX_SIZE + 4);
	uint64_t questions = st_cursor_be(&cursor, 2);
	return questions == 1 && frame_size(bytes) == bytes.size + missing;
}

static void skip(struct st_dns_framer *framer, struct st_str *bytes, uint64_t *missing)
{
	framer->skip -= take(bytes, framer->skip).size;
	size_t unseen = (size_t)ST_MIN(framer->skip, *missing);
	framer->skip -= unseen;
	*missing -= unseen;
}

static bool discard(struct st_dns_framer *framer, struct st_str *bytes, uint64_t *missing)
{
	framer->lost = true;
	bytes->size = *missing = 0;
	return false;
}

bool st_dns_frame(struct st_dns_framer *framer, struct st_str *bytes, uint64_t *missing,
		  struct st_str *message)
{
	struct st_buf *held = &framer->held;
	if (framer->lost) {
		if (!is_one_message(*bytes, *missing))
			return discard(framer, bytes, missing);
		held->size = framer->skip = 0;
		framer->lost = false;
	}
	skip(framer, bytes, missing);
	if (!held->size && bytes->size >= frame_size(*bytes)) {
		*message = st_str_from(take(bytes, frame_size(*bytes)), PREFIX_SIZE);
		return true;
	}
	while (bytes->size && held->size < frame_size(st_buf_view(held)) && !held->failed)
		st_buf_str(held, take(bytes, frame_size(st_buf_view(held)) - held->size));
	size_t left = frame_size(st_buf_view(held)) - held->size;
	if (held->failed || (*missing && held->size < PREFIX_SIZE))
		return discard(framer, bytes, missing);
	if (left && !*missing)
		return false;
	*message = st_str_from(st_buf_view(held), PREFIX_SIZE);
	framer->skip = left;
	held->size = 0;
	return true;
}

void st_dns_framer_free(struct st_dns_framer *framer)
{
	st_buf_free(&framer->held);
}
