// DNS messages (RFC 1035): the question, and the answers that are addresses or names.
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

enum {
	ST_DNS_A = 1,
	ST_DNS_AAAA = 28
};

// Zeroed at first, and reused for message after message. Names are in the form of zone files,
// without the last dot: "." is the root, and odd bytes are escaped as \. or \032.
struct st_dns_message {
	uint16_t id, type;
	uint16_t rcode; // with the upper bits that EDNS adds
	uint8_t opcode;
	bool response;
	bool truncated;	    // the sender's TC bit
	bool incomplete;    // st_dns_next stopped early, at bytes that are missing or malformed
	struct st_str name; // empty, with type 0, if there is no question
	// The parser's own:
	struct st_str bytes;
	struct st_cursor cursor;
	size_t answers_left;
	struct st_buf question, answer;
};

// Its strings last until the next answer is read.
struct st_dns_answer {
	struct st_str name;
	struct st_str
		text; // "192.0.2.1", "10 mail.example.org"; empty for types that we do not show
	struct st_str address; // the 4 or 16 bytes of an A or AAAA record
	uint32_t ttl;
	uint16_t type;
};

// Reads the header and the question. `bytes` must last for as long as answers are read.
bool st_dns_parse(struct st_dns_message *message, struct st_str bytes);
bool st_dns_next(struct st_dns_message *message, struct st_dns_answer *answer);
void st_dns_free(struct st_dns_message *message);

// "AAAA", or "TYPE65280" for one without a name.
void st_dns_type_name(struct st_buf *out, uint16_t type);
// "NOERROR", "NXDOMAIN", or "UNASSIGNED"
const char *st_dns_rcode_name(uint16_t rcode);

// Cuts one direction of a TCP connection into messages. A zeroed one is at the start.
struct st_dns_framer {
	struct st_buf held;
	size_t skip; // the rest of a message that had a gap
	// A length went unseen; the caller may set this too. Framing resumes at a piece that is
	// exactly one message.
	bool lost;
};

// Takes from `bytes`, and then from the count of uncaptured bytes after them, until it has a
// message; false when both are used up. Of a message with a gap, it gives what precedes the gap.
bool st_dns_frame(struct st_dns_framer *framer, struct st_str *bytes, uint64_t *missing,
		  struct st_str *message);
void st_dns_framer_free(struct st_dns_framer *framer);
