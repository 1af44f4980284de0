#include "proto/dns.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Four characters for each of a name's 255 bytes, after SRV's three numbers.
enum {
	LONGEST_TEXT = 4 * 255 + 18
};

static void read_message(struct st_str bytes)
{
	struct st_dns_message message = { 0 };
	bool valid = st_dns_parse(&message, bytes);
	for (struct st_dns_answer answer; valid && st_dns_next(&message, &answer);)
		if (!answer.name.size || answer.text.size > LONGEST_TEXT)
			abort();
	st_dns_free(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_cursor input = { { (const char *)data, size } };
	read_message(input.rest);

	struct st_buf answers = { 0 };
	ST_BUF_LITERAL(&answers, "id\x81\x80\0\1\0\x09\0\0\0\0\1x\0\0\1\0\1\xc0\x0c\0");
	st_buf_str(&answers, input.rest);
	read_message(st_buf_view(&answers));
	st_buf_free(&answers);

	struct st_dns_framer framer = { 0 };
	while (input.rest.size) {
		uint64_t missing = st_cursor_le(&input, 1) / 64;
		struct st_str piece = st_cursor_take(&input, st_cursor_le(&input, 1)), message;
		while (st_dns_frame(&framer, &piece, &missing, &message))
			read_message(message);
	}
	st_dns_framer_free(&framer);
	return 0;
}
