// Tells from its first bytes which RPC protocol a transfer may begin. It is also compiled for
// eBPF, so it has no loops, tables, calls or variable offsets.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum st_sniff {
	ST_SNIFF_NONE,
	ST_SNIFF_UNSURE, // too few bytes to tell
	ST_SNIFF_DBUS,
	ST_SNIFF_VARLINK,
	ST_SNIFF_ONCRPC,
	ST_SNIFF_HTTP1,
	ST_SNIFF_HTTP2,
};

// The start of a transfer, padded with zeros.
union st_sniff_head {
	uint8_t bytes[32];
	uint64_t words[4];
};

// These work on big-endian words of the head. Bytes that have not come yet match anything.
#define ST_SNIFF_SEEN(word)                          \
	(size >= 8 * (word) + 8		? UINT64_MAX \
	 : size <= 8 * (uint64_t)(word) ? 0          \
					: ~(UINT64_MAX >> 8 * (size & 7)))
#define ST_SNIFF_BITS(word, mask, value) (((w##word ^ (value)) & (mask)&seen##word) == 0)
#define ST_SNIFF_CHAR(text, i) ((uint64_t)(text "\0\0\0\0\0\0\0")[i] << (56 - 8 * (i)))
#define ST_SNIFF_WORD(text)                                                         \
	(ST_SNIFF_CHAR(text, 0) | ST_SNIFF_CHAR(text, 1) | ST_SNIFF_CHAR(text, 2) | \
	 ST_SNIFF_CHAR(text, 3) | ST_SNIFF_CHAR(text, 4) | ST_SNIFF_CHAR(text, 5) | \
	 ST_SNIFF_CHAR(text, 6) | ST_SNIFF_CHAR(text, 7))
#define ST_SNIFF_TEXT(text) \
	ST_SNIFF_BITS(0, UINT64_MAX << 8 * (9 - sizeof(text)), ST_SNIFF_WORD(text))
#define ST_SNIFF_AFTER(bytes, protocol) (size < (bytes) ? ST_SNIFF_UNSURE : (protocol))

// A target in absolute form, as sent to a proxy, starts with "http".
#define ST_SNIFF_HTTP1_START                                                                    \
	(ST_SNIFF_TEXT("GET /") || ST_SNIFF_TEXT("HTTP/1.") || ST_SNIFF_TEXT("POST /") ||       \
	 ST_SNIFF_TEXT("PUT /") || ST_SNIFF_TEXT("HEAD /") || ST_SNIFF_TEXT("DELETE /") ||      \
	 ST_SNIFF_TEXT("PATCH /") || ST_SNIFF_TEXT("OPTIONS ") || ST_SNIFF_TEXT("CONNECT ") ||  \
	 ST_SNIFF_TEXT("TRACE /") || ST_SNIFF_TEXT("PROPFIND") || ST_SNIFF_TEXT("GET http") ||  \
	 ST_SNIFF_TEXT("POST htt") || ST_SNIFF_TEXT("PUT http") || ST_SNIFF_TEXT("HEAD htt") || \
	 ST_SNIFF_TEXT("DELETE h") || ST_SNIFF_TEXT("PATCH ht") || ST_SNIFF_TEXT("PURGE /") ||  \
	 ST_SNIFF_TEXT("MKCOL /") || ST_SNIFF_TEXT("REPORT /"))
#define ST_SNIFF_VARLINK_START                                        \
	(ST_SNIFF_TEXT("{\"method") || ST_SNIFF_TEXT("{\"parame") ||  \
	 ST_SNIFF_TEXT("{\"error\"") || ST_SNIFF_TEXT("{\"contin") || \
	 ST_SNIFF_TEXT("{\"oneway") || ST_SNIFF_TEXT("{\"more\":") || \
	 ST_SNIFF_TEXT("{\"upgrad") || ST_SNIFF_TEXT("{ \"metho") || ST_SNIFF_TEXT("{ \"param"))
#define ST_SNIFF_DBUS_GREETING                                                                \
	(ST_SNIFF_TEXT("\0AUTH") || ST_SNIFF_TEXT("AUTH\r\n") || ST_SNIFF_TEXT("AUTH EXT") || \
	 ST_SNIFF_TEXT("AUTH ANO") || ST_SNIFF_TEXT("AUTH DBU"))
// Byte order, type, flags, version and a body under 128 MiB; then the start of a header field.
#define ST_SNIFF_DBUS_MESSAGE                                          \
	((ST_SNIFF_BITS(0, 0xfff8f8ff000000f8, 0x6c00000100000000) ||  \
	  ST_SNIFF_BITS(0, 0xfff8f8fff8000000, 0x4200000100000000)) && \
	 ST_SNIFF_BITS(2, 0xf0ff00ff00000000, 0x0001000000000000))
// SETTINGS, PING, WINDOW_UPDATE, or HEADERS that hold a whole block on a client's stream.
#define ST_SNIFF_HTTP2_FRAME                                          \
	(ST_SNIFF_BITS(0, 0xffff81fffeffffff, 0x0000000400000000) ||  \
	 ST_SNIFF_BITS(0, 0xfffffffffeffffff, 0x0000080600000000) ||  \
	 ST_SNIFF_BITS(0, 0xffffffffff800000, 0x0000040800000000) ||  \
	 (ST_SNIFF_BITS(0, 0xffc000ffd6800000, 0x0000000104000000) && \
	  ST_SNIFF_BITS(1, 0x0100000000000000, 0x0100000000000000) && (size < 3 || w0 >> 40)))

// `size` is that of the transfer, or of what was captured if that is less than the head holds.
// Messages from the middle of a conversation are recognised as well as openings.
static inline enum st_sniff st_sniff(const union st_sniff_head *head, uint64_t size, bool datagram)
{
	uint64_t w0 = __builtin_bswap64(head->words[0]), seen0 = ST_SNIFF_SEEN(0);
	uint64_t w1 = __builtin_bswap64(head->words[1]), seen1 = ST_SNIFF_SEEN(1);
	uint64_t w2 = __builtin_bswap64(head->words[2]), seen2 = ST_SNIFF_SEEN(2);

	// ONC RPC, after the xid: a call of version 2, or a reply with a small verifier or a
	// reason.
	if (datagram) {
		uint64_t kind = w0 << 32 | w1 >> 32;
		bool call = kind == 2 && size >= 40;
		bool reply = kind >> 1 == 0x80000000 && (uint32_t)w1 < 8 && size >= 20;
		return call || reply ? ST_SNIFF_ONCRPC : ST_SNIFF_NONE;
	}
	// Before the record mark, which a short greeting could also be the start of.
	if (ST_SNIFF_DBUS_GREETING)
		return ST_SNIFF_AFTER(6, ST_SNIFF_DBUS);
	// On a stream, a record mark comes first.
	if (ST_SNIFF_BITS(0, 0x7c00000000000000, 0) &&
	    (size < 4 || (w0 >> 32 & 0x7fffffff) >= 16)) {
		if (ST_SNIFF_BITS(1, UINT64_MAX, 2))
			return ST_SNIFF_AFTER(16, ST_SNIFF_ONCRPC);
		if (ST_SNIFF_BITS(1, ~1ULL, 1ULL << 32) && ST_SNIFF_BITS(2, 0xfffffff8fffffe00, 0))
			return ST_SNIFF_AFTER(24, ST_SNIFF_ONCRPC);
	}
	if (ST_SNIFF_HTTP1_START)
		return ST_SNIFF_AFTER(8, ST_SNIFF_HTTP1);
	if (ST_SNIFF_TEXT("PRI * HT") || ST_SNIFF_HTTP2_FRAME)
		return ST_SNIFF_AFTER(9, ST_SNIFF_HTTP2);

	if (ST_SNIFF_DBUS_MESSAGE)
		return ST_SNIFF_AFTER(20, ST_SNIFF_DBUS);
	if (ST_SNIFF_TEXT("{}\0"))
		return ST_SNIFF_AFTER(3, ST_SNIFF_VARLINK);
	return ST_SNIFF_VARLINK_START ? ST_SNIFF_AFTER(8, ST_SNIFF_VARLINK) : ST_SNIFF_NONE;
}
