// Picks the few fields that name a call or its result out of HTTP/2 header blocks.
#pragma once

#include "base/buf.h"

// A zeroed one is at the start of a connection.
struct st_hpack {
	struct nghttp2_hd_inflater *inflater;
	bool behind; // blocks were missed before the inflater was made
	// Of the current block:
	struct st_buf method, path, authority;
	uint32_t status, grpc_status;
	bool grpc, has_grpc_status;
	bool unreadable; // a field referred to a block that was missed
};

void st_hpack_begin(struct st_hpack *hpack);
// Takes the next part of a block. False if it is not valid, or without memory.
bool st_hpack_read(struct st_hpack *hpack, struct st_str bytes, bool last);
// Blocks may have been missed here.
void st_hpack_lose(struct st_hpack *hpack);
void st_hpack_free(struct st_hpack *hpack);
