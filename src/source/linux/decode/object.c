#include "source/linux/decode/object.h"

#include <arpa/inet.h>
#include <linux/magic.h>
#include <sys/un.h>

#define PIDFS_MAGIC 0x50494446
#define IPV4_IN_IPV6 12 // where ::ffff:1.2.3.4 has its IPv4 address

// Named as /proc/PID/fd names them: the prefix, then the inode's number or the entry's name.
static const struct {
	const char *prefix;
	uint32_t magic;
	enum {
		INODE,
		ENTRY,
		NOTHING
	} then;
} pseudo_files[] = {
	{ "pipe:", PIPEFS_MAGIC, INODE },
	{ "socket:", SOCKFS_MAGIC, INODE },
	{ "anon_inode:", ANON_INODE_FS_MAGIC, ENTRY },
	{ "anon_inode:[pidfd]", PIDFS_MAGIC, NOTHING },
	{ "namespace:", NSFS_MAGIC, INODE },
	{ "/", 0, ENTRY }, // memfd and shared memory
};

static void format_pseudo(struct st_buf *out, const struct st_name_record *record,
			  struct st_str entry)
{
	size_t i = 0;
	while (pseudo_files[i].magic && pseudo_files[i].magic != record->magic)
		i++;
	st_buf_str(out, st_str_of(pseudo_files[i].prefix));
	if (pseudo_files[i].then == ENTRY) {
		st_buf_str(out, entry);
	} else if (pseudo_files[i].then == INODE) {
		st_buf_char(out, '[');
		st_buf_unsigned(out, record->inode);
		st_buf_char(out, ']');
	}
}

static void format_endpoint(struct st_buf *out, int family, const void *address, uint16_t port)
{
	const uint8_t *bytes = address;
	bool mapped = family == AF_INET6 &&
		      memcmp(bytes, "\0\0\0\0\0\0\0\0\0\0\xff\xff", IPV4_IN_IPV6) == 0;
	if (family == AF_INET || mapped) {
		for (int i = 0; i < 4; i++) {
			st_buf_unsigned(out, bytes[(mapped ? IPV4_IN_IPV6 : 0) + i]);
			st_buf_char(out, i < 3 ? '.' : ':');
		}
	} else {
		char text[INET6_ADDRSTRLEN];
		st_buf_printf(out, "[%s]:", inet_ntop(AF_INET6, address, text, sizeof text));
	}
	st_buf_unsigned(out, ntohs(port));
}

size_t st_endpoints_format(struct st_buf *out, const struct st_endpoints *endpoints)
{
	size_t start = out->size;
	format_endpoint(out, endpoints->family, endpoints->local, endpoints->local_port);
	size_t local_size = out->size - start;
	if (endpoints->remote_port) {
		ST_BUF_LITERAL(out, " -> ");
		format_endpoint(out, endpoints->family, endpoints->remote, endpoints->remote_port);
	}
	return local_size;
}

bool st_inet_address_format(struct st_buf *out, struct st_str address)
{
	union {
		struct sockaddr_in6 six;
		struct sockaddr_in four;
	} copy = { 0 };
	if (address.size < sizeof copy.four)
		return false;
	memcpy(&copy, address.data, ST_MIN(address.size, sizeof copy));
	if (copy.four.sin_family == AF_INET)
		format_endpoint(out, AF_INET, &copy.four.sin_addr, copy.four.sin_port);
	else if (copy.six.sin6_family == AF_INET6)
		format_endpoint(out, AF_INET6, &copy.six.sin6_addr, copy.six.sin6_port);
	else
		return false;
	return true;
}

// An abstract name starts with a NUL, and some programs pad it with more.
static void format_unix_name(struct st_buf *out, struct st_str name)
{
	if (name.data[0]) {
		st_buf_str(out, st_str_split(&name, '\0'));
		return;
	}
	while (name.size > 1 && !name.data[name.size - 1])
		name.size--;
	st_buf_char(out, '@');
	st_buf_str(out, st_str_from(name, 1));
}

struct st_str st_unix_address(struct st_str address, struct st_buf *scratch)
{
	sa_family_t family = AF_UNIX;
	scratch->size = 0;
	if (address.size > sizeof family && memcmp(address.data, &family, sizeof family) == 0)
		format_unix_name(scratch, st_str_from(address, sizeof family));
	return st_buf_view(scratch);
}

void st_object_set(struct st_object *object, const struct st_name_record *record,
		   struct st_str tail)
{
	struct st_buf *name = &object->name;
	name->size = 0;
	object->inode = record->inode;
	object->kind = record->kind;
	object->flags = record->head.flags;
	if (record->kind == ST_OBJECT_FILE) {
		if (object->flags & ST_NAME_CUT)
			ST_BUF_LITERAL(name, "...");
		st_buf_str(name, tail.size ? tail : ST_STR("/"));
	} else if (record->kind == ST_OBJECT_TCP || record->kind == ST_OBJECT_UDP) {
		struct st_endpoints endpoints = { 0 };
		memcpy(&endpoints, tail.data, ST_MIN(tail.size, sizeof endpoints));
		object->local_size = st_endpoints_format(name, &endpoints);
	} else if (record->kind == ST_OBJECT_UNIX && tail.size) {
		format_unix_name(name, tail);
	} else {
		format_pseudo(name, record, tail);
	}
}

void st_path_join(struct st_buf *out, struct st_str directory, struct st_str given)
{
	bool leading = true;
	if (st_str_starts(given, ST_STR("/")) || st_str_equal(directory, ST_STR("/")))
		directory.size = 0;
	st_buf_set(out, directory);
	while (given.size) {
		struct st_str part = st_str_split(&given, '/');
		if (part.size == 0 || st_str_equal(part, ST_STR(".")))
			continue;
		leading &= st_str_equal(part, ST_STR(".."));
		if (leading) {
			out->size -= ST_MIN(out->size,
					    st_str_after_last(st_buf_view(out), '/').size + 1);
		} else {
			st_buf_char(out, '/');
			st_buf_str(out, part);
		}
	}
	if (out->size == 0)
		st_buf_char(out, '/');
}
