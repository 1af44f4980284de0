#include "proto/rpc/hpack.h"

#include "proto/rpc/internal.h"

#include <nghttp2/nghttp2.h>

enum {
	MAX_TABLE_SIZE = 64 << 10,
	DEFAULT_TABLE_ENTRIES = 4096 / 32,
};

// One byte over the limit, so that the call shows as cut.
static void keep(struct st_buf *kept, struct st_str value)
{
	st_buf_set(kept, st_rpc_take(&value, ST_RPC_MAX_NAME + 1));
}

// gRPC-Web, "application/grpc-web", has its status in the body and so counts as plain HTTP.
static bool is_grpc(struct st_str type)
{
	type = st_str_split(&type, ';');
	return st_str_equal(st_str_split(&type, '+'), ST_STR("application/grpc"));
}

static void read_field(struct st_hpack *hpack, struct st_str name, struct st_str value)
{
	uint64_t number;
	if (!name.size) {
		hpack->unreadable = true;
	} else if (st_str_equal(name, ST_STR(":method"))) {
		keep(&hpack->method, value);
	} else if (st_str_equal(name, ST_STR(":path"))) {
		keep(&hpack->path, st_str_split(&value, '?'));
	} else if (st_str_equal(name, ST_STR(":authority"))) {
		keep(&hpack->authority, st_str_after_last(value, '@'));
	} else if (st_str_equal(name, ST_STR(":status"))) {
		if (st_http_number(value, 10, &number) && number <= 999)
			hpack->status = (uint32_t)number;
	} else if (st_str_equal(name, ST_STR("content-type"))) {
		hpack->grpc = is_grpc(value);
	} else if (st_str_equal(name, ST_STR("grpc-status"))) {
		hpack->has_grpc_status = st_http_number(value, 10, &number) && number <= UINT32_MAX;
		hpack->grpc_status = (uint32_t)number;
	}
}

static bool inflate_part(struct st_hpack *hpack, struct st_str bytes, bool last)
{
	for (;;) {
		nghttp2_nv field;
		int flags = 0;
		ssize_t used =
			nghttp2_hd_inflate_hd2(hpack->inflater, &field, &flags,
					       (const uint8_t *)bytes.data, bytes.size, last);
		if (used < 0)
			return false;
		bytes = st_str_from(bytes, (size_t)used);
		if (flags & NGHTTP2_HD_INFLATE_EMIT)
			read_field(hpack, (struct st_str){ (char *)field.name, field.namelen },
				   (struct st_str){ (char *)field.value, field.valuelen });
		if (flags & NGHTTP2_HD_INFLATE_FINAL)
			return nghttp2_hd_inflate_end_headers(hpack->inflater) == 0;
		if (!(flags & NGHTTP2_HD_INFLATE_EMIT) && !bytes.size)
			return true;
	}
}

// Entries are numbered from the newest, so those added from now on get their true numbers. Nameless
// ones stand in for the rest. No real entry is smaller, so none is evicted here before it is there.
static bool fill_with_blanks(struct st_hpack *hpack)
{
	bool valid = inflate_part(hpack, ST_STR("\x3f\xe1\xff\x03"), false); // MAX_TABLE_SIZE
	for (int left = DEFAULT_TABLE_ENTRIES; valid && left > 0; left--)
		valid = inflate_part(hpack, ST_STR("\x40\0\0"), left == 1);
	hpack->unreadable = false;
	return valid;
}

// An encoder announces each table size in the block where it takes effect. Allowing any up to our
// limit follows SETTINGS_HEADER_TABLE_SIZE without having to know when it was acknowledged.
static bool create_inflater(struct st_hpack *hpack)
{
	return nghttp2_hd_inflate_new(&hpack->inflater) == 0 &&
	       nghttp2_hd_inflate_change_table_size(hpack->inflater, MAX_TABLE_SIZE) == 0 &&
	       (!hpack->behind || fill_with_blanks(hpack));
}

void st_hpack_begin(struct st_hpack *hpack)
{
	hpack->method.size = hpack->path.size = hpack->authority.size = 0;
	hpack->status = 0;
	hpack->grpc = hpack->has_grpc_status = hpack->unreadable = false;
}

bool st_hpack_read(struct st_hpack *hpack, struct st_str bytes, bool last)
{
	return (hpack->inflater || create_inflater(hpack)) && inflate_part(hpack, bytes, last) &&
	       !hpack->method.failed && !hpack->path.failed && !hpack->authority.failed;
}

void st_hpack_lose(struct st_hpack *hpack)
{
	if (hpack->inflater)
		nghttp2_hd_inflate_del(hpack->inflater);
	hpack->inflater = NULL;
	hpack->behind = true;
}

void st_hpack_free(struct st_hpack *hpack)
{
	st_hpack_lose(hpack);
	st_buf_free(&hpack->method);
	st_buf_free(&hpack->path);
	st_buf_free(&hpack->authority);
}
