// Which bytes of a read or write are copied out, for the protocol parsers and for the values of
// settings. Both back ends follow these rules; the eBPF programs include this.
#pragma once

#include "source/linux/collect.h"

#define ST_DNS_PORT_ON_WIRE 0x3500
#define ST_MAX_SEGMENTS 1024
#define ST_MOST_PER_CALL (256 * 1024)
#define ST_MOST_PER_SETTING 4096
// HTTP/1 says how long a body is, so past this much in one direction little more is needed.
#define ST_MOST_PER_HTTP_TURN (1024 * 1024)
#define ST_HTTP_GLIMPSE 2048
// A message usually starts a turn. So we look at a socket's first transfers and then, in case we
// joined it mid-message, only at the next few changes of direction.
#define ST_FIRST_LOOKS 4
#define ST_ALL_LOOKS 12

// HTTP/1 whose bodies come in chunks. Their sizes are spread through it, so all of it is needed.
#define ST_CARRIES_CHUNKS (ST_CARRIES_NOTHING + 1)

// What a slot holds, as far as this matters. The first two mean "do not even look".
enum st_hearing {
	ST_DEAF_TO_WRITES = 1 << 0,
	ST_DEAF_TO_READS = 1 << 1,
	ST_DEAF = ST_DEAF_TO_WRITES | ST_DEAF_TO_READS,
	ST_HEARS_SETTING = 1 << 2,
	ST_HEARS_DNS = 1 << 3,
	ST_HEARS_DATAGRAMS = 1 << 4,
};

// `start` is the path's first 16 bytes.
ST_COLLECTING uint8_t st_hearing_of_file(const struct st_listening *wanted, const uint64_t start[2],
					 uint64_t size)
{
	bool sys = size > 5 && (start[0] & 0xffffffffff) == 0x2f7379732f; // "/sys/"
	bool proc = size > 10 && start[0] == 0x79732f636f72702f &&
		    (start[1] & 0xffff) == 0x2f73; // "/proc/sys/"
	return wanted->settings && (sys || proc) ? ST_HEARS_SETTING : ST_DEAF;
}

ST_COLLECTING uint8_t st_hearing_of_socket(const struct st_listening *wanted, uint8_t kind,
					   const struct st_endpoints *endpoints)
{
	uint8_t datagrams = kind == ST_OBJECT_UDP ? ST_HEARS_DATAGRAMS : 0;
	if (kind != ST_OBJECT_TCP && kind != ST_OBJECT_UDP)
		return wanted->rpc && kind == ST_OBJECT_UNIX ? 0 : ST_DEAF;
	if (endpoints->local_port == ST_DNS_PORT_ON_WIRE ||
	    endpoints->remote_port == ST_DNS_PORT_ON_WIRE)
		return wanted->dns ? ST_HEARS_DNS | datagrams : ST_DEAF;
	return wanted->rpc || (wanted->dns && datagrams) ? datagrams : ST_DEAF;
}

ST_COLLECTING uint8_t st_deafness_to(const struct st_call_plan *plan)
{
	return plan->data.written ? ST_DEAF_TO_WRITES : ST_DEAF_TO_READS;
}

// One of the buffers that the call read or wrote. False past the last.
ST_COLLECTING bool st_segment(struct st_call_record *call, const struct st_call_plan *plan,
			      uint64_t index, uint64_t *address, uint64_t *size)
{
	uint64_t word = st_word_size(call), vector = *st_argument(call, 1),
		 count = *st_argument(call, 2);
	*address = vector;
	*size = count;
	if (plan->data.kind == ST_DATA_BUFFER)
		return index == 0;
	if (plan->data.kind == ST_DATA_MESSAGE) {
		count = st_read_number(call, vector + 3 * word, word, 0);
		vector = st_read_number(call, vector + 2 * word, word, 0);
	}
	*address = st_read_number(call, vector + 2 * word * index, word, 0);
	*size = st_read_number(call, vector + 2 * word * index + word, word, 0);
	return index < count;
}

ST_COLLECTING bool st_is_addressed_to_dns(struct st_call_record *call,
					  const struct st_call_plan *plan)
{
	uint64_t address;
	// In IPv4 and IPv6 alike, the port follows the family.
	return plan->items[1].kind && st_locate_item(call, &plan->items[1], &address) >= 4 &&
	       st_read_number(call, address, 4, 0) >> 16 == ST_DNS_PORT_ON_WIRE;
}

// Returns an enum st_sniff, or ST_CARRIES_DNS.
ST_COLLECTING uint8_t st_look(const struct st_listening *wanted, struct st_call_record *call,
			      const struct st_call_plan *plan, uint8_t hearing)
{
	union st_sniff_head head = { 0 };
	uint64_t address, size;
	if (wanted->dns && hearing & ST_HEARS_DATAGRAMS && st_is_addressed_to_dns(call, plan))
		return ST_CARRIES_DNS;
	if (!wanted->rpc || !st_segment(call, plan, 0, &address, &size))
		return ST_SNIFF_NONE;
	size = size < (uint64_t)call->result ? size : (uint64_t)call->result;
	if (!st_read_caller(call, &head, ST_AT_MOST(size, sizeof head), address))
		return ST_SNIFF_NONE;
	return (uint8_t)st_sniff(&head, size, hearing & ST_HEARS_DATAGRAMS);
}

// Whether st_look is due. Where it is not, `*hearing` learns for how long.
ST_COLLECTING bool st_should_look(struct st_interest *interest, const struct st_call_plan *plan,
				  uint8_t *hearing)
{
	uint8_t direction = st_deafness_to(plan);
	bool turned = interest->direction != direction;
	interest->direction = direction;
	interest->this_turn = turned ? 0 : interest->this_turn;
	if (interest->carries == ST_SNIFF_NONE && interest->looks >= ST_ALL_LOOKS)
		interest->carries = ST_CARRIES_NOTHING;
	*hearing = (uint8_t)((*hearing & ~ST_DEAF) |
			     (interest->carries == ST_CARRIES_NOTHING ? ST_DEAF : 0));
	if (interest->carries != ST_SNIFF_NONE)
		return false;
	if (interest->looks >= ST_FIRST_LOOKS && !turned) {
		*hearing |= direction;
		return false;
	}
	interest->looks++;
	return true;
}

ST_COLLECTING bool st_starts_http_turn(const struct st_interest *interest)
{
	return interest->carries == ST_SNIFF_HTTP1 && interest->this_turn == 0;
}

// Whether a header that the call moved says "chunked". `room` holds ST_HTTP_GLIMPSE bytes.
ST_COLLECTING bool st_announces_chunks(struct st_call_record *call, const struct st_call_plan *plan,
				       uint8_t *room)
{
	uint64_t address, size, recent = 0;
	if (!st_segment(call, plan, 0, &address, &size))
		return false;
	size = size < (uint64_t)call->result ? size : (uint64_t)call->result;
	size = ST_AT_MOST(size, ST_HTTP_GLIMPSE);
	if (!st_read_caller(call, room, size, address))
		return false;
	for (uint64_t i = 0; i < ST_HTTP_GLIMPSE && i < size; i++) {
		recent = recent << 8 | room[i];
		if ((recent << 8 | ST_SNIFF_WORD("       ")) == ST_SNIFF_WORD("chunked"))
			return true;
		if ((uint32_t)recent == 0x0d0a0d0a)
			break;
	}
	return false;
}

// A value that the kernel refused is worth seeing too.
ST_COLLECTING uint64_t st_share_of_setting(const struct st_call_record *call,
					   const struct st_call_plan *plan)
{
	if (call->result < 0)
		return plan->data.written ? ST_MOST_PER_SETTING : 0;
	return ST_AT_MOST((uint64_t)call->result, ST_MOST_PER_SETTING);
}

// How many of the bytes that the call moved are to be copied.
ST_COLLECTING uint64_t st_share_of(struct st_interest *interest, uint64_t moved)
{
	if (interest->carries == ST_SNIFF_NONE || interest->carries == ST_CARRIES_NOTHING)
		return 0;
	if (interest->carries == ST_SNIFF_HTTP1 && interest->this_turn > ST_MOST_PER_HTTP_TURN)
		return ST_AT_MOST(moved, ST_HTTP_GLIMPSE);
	interest->this_turn += (uint32_t)ST_AT_MOST(moved, ST_MOST_PER_CALL);
	return ST_AT_MOST(moved, ST_MOST_PER_CALL);
}
