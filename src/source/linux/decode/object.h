// The names of what descriptors refer to.
#pragma once

#include "base/buf.h"
#include "source/linux/wire.h"

struct st_object {
	struct st_buf name; // as an event's path
	uint64_t inode;
	size_t local_size; // for TCP and UDP, how much of the name is the local end
	uint8_t kind;	   // enum st_object_kind
	uint8_t flags;	   // enum st_name_flag
};

// `tail` is what follows the record.
void st_object_set(struct st_object *object, const struct st_name_record *record,
		   struct st_str tail);

// "LOCAL -> REMOTE", or "LOCAL" if there is no peer. Returns the size of LOCAL.
size_t st_endpoints_format(struct st_buf *out, const struct st_endpoints *endpoints);
// A struct sockaddr for IPv4 or IPv6. False, with nothing added, for any other.
bool st_inet_address_format(struct st_buf *out, struct st_str address);
// The path or "@name" in a struct sockaddr_un; empty for any other. It may borrow `scratch`.
struct st_str st_unix_address(struct st_str address, struct st_buf *scratch);

// `given` made absolute from `directory`, without "." or doubled slashes. ".." is resolved only
// where it comes first: further on, what it means depends on symbolic links.
void st_path_join(struct st_buf *out, struct st_str directory, struct st_str given);
