// Another process's sockets: asked directly where we may borrow them, else looked up in the
// tables of /proc/PID/net, which are slow and leave out a Unix socket's peer.
#include "source/linux/proc/probe.h"

#include "source/linux/decode/object.h"

#include <arpa/inet.h>
#include <linux/magic.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

// By the name that the kernel gives each protocol.
static const struct protocol {
	const char *name, *table;
	uint8_t kind;
	uint16_t family;
} protocols[] = {
	{ "TCP", "tcp", ST_OBJECT_TCP, AF_INET },
	{ "TCPv6", "tcp6", ST_OBJECT_TCP, AF_INET6 },
	{ "MPTCP", "tcp", ST_OBJECT_TCP, AF_INET },
	{ "MPTCPv6", "tcp6", ST_OBJECT_TCP, AF_INET6 },
	{ "UDP", "udp", ST_OBJECT_UDP, AF_INET },
	{ "UDPv6", "udp6", ST_OBJECT_UDP, AF_INET6 },
	{ "UDP-Lite", "udplite", ST_OBJECT_UDP, AF_INET },
	{ "UDPLITEv6", "udplite6", ST_OBJECT_UDP, AF_INET6 },
	{ "UNIX", "unix", ST_OBJECT_UNIX, AF_UNIX },
	{ "UNIX-STREAM", "unix", ST_OBJECT_UNIX, AF_UNIX },
};

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
	struct sockaddr_un local;
};

int st_probe_borrow_socket(uint32_t pid, int fd, uint64_t inode)
{
	struct stat status;
	int process = pidfd_open((pid_t)pid, 0);
	if (process < 0)
		return -1;
	int copy = pidfd_getfd(process, fd, 0);
	close(process);
	// A thread can have descriptors of its own.
	if (copy < 0 || (fstat(copy, &status) == 0 && status.st_ino == inode))
		return copy;
	close(copy);
	return -1;
}

static void take_endpoint(const union address *address, uint64_t bytes[2], uint16_t *port)
{
	*port = address->four.sin_port;
	if (address->any.sa_family == AF_INET6)
		memcpy(bytes, &address->six.sin6_addr, sizeof address->six.sin6_addr);
	else
		memcpy(bytes, &address->four.sin_addr, sizeof address->four.sin_addr);
}

static void ask_inet(struct st_probe *probe, int fd)
{
	struct st_endpoints *endpoints = &probe->endpoints;
	union address local = { .local = { 0 } }, remote = { .local = { 0 } };
	socklen_t size = endpoints->family == AF_INET ? sizeof local.four : sizeof local.six;
	getsockname(fd, &local.any, &(socklen_t){ size });
	// Unlike getpeername, this answers while connecting and after the peer has gone.
	getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &remote, &size);
	take_endpoint(&local, endpoints->local, &endpoints->local_port);
	take_endpoint(&remote, endpoints->remote, &endpoints->remote_port);
	if (probe->record.kind == ST_OBJECT_TCP)
		getsockopt(fd, IPPROTO_TCP, TCP_INFO, &probe->tcp_state,
			   &(socklen_t){ sizeof probe->tcp_state });
}

// The rule is the eBPF programs': its own path if it has one, else its peer's name, else its own.
static void ask_unix(struct st_probe *probe, int fd)
{
	union address own = { .local = { 0 } }, peer = { .local = { 0 } };
	socklen_t own_size = sizeof own, peer_size = sizeof peer,
		  start = offsetof(struct sockaddr_un, sun_path);
	own_size = getsockname(fd, &own.any, &own_size) == 0 ? ST_MIN(own_size, sizeof own.local)
							     : start;
	peer_size = getpeername(fd, &peer.any, &peer_size) == 0
			    ? ST_MIN(peer_size, sizeof peer.local)
			    : start;
	if (!own.local.sun_path[0] && peer_size > start)
		st_buf_add(&probe->text, peer.local.sun_path, peer_size - start);
	else
		st_buf_add(&probe->text, own.local.sun_path, own_size - start);
}

static struct st_str take_word(struct st_str *line)
{
	*line = st_str_trim(*line);
	return st_str_split(line, ' ');
}

// Each word ends in a space or a newline, so it can be parsed where it is.
static uint64_t column_number(struct st_str line, int column, int base)
{
	while (column--)
		take_word(&line);
	struct st_str word = take_word(&line);
	return word.size ? strtoull(word.data, NULL, base) : 0;
}

// "0100007F:1F90": the address as 32-bit words of this machine, and the port.
static void parse_endpoint(struct st_str word, uint64_t bytes[2], uint16_t *port)
{
	struct st_str address = st_str_split(&word, ':');
	uint32_t words[4] = { 0 };
	for (size_t i = 0; i < ST_MIN(address.size / 8, ST_COUNT(words)); i++) {
		char digits[9] = "";
		words[i] = (uint32_t)strtoul(memcpy(digits, address.data + 8 * i, 8), NULL, 16);
	}
	memcpy(bytes, words, sizeof words);
	*port = htons((uint16_t)column_number(word, 0, 16));
}

// An abstract name's NULs are shown as '@'.
static void parse_unix_name(struct st_buf *name, struct st_str shown)
{
	st_buf_set(name, shown);
	for (size_t i = 0; name->data && st_str_starts(shown, ST_STR("@")) && i < name->size; i++)
		if (name->data[i] == '@')
			name->data[i] = '\0';
}

static void look_up(struct st_probe *probe, uint32_t tid, const struct protocol *protocol)
{
	enum {
		INET_STATE = 3,
		UNIX_INODE = 6,
		INET_INODE = 9
	};
	bool local = protocol->family == AF_UNIX;
	st_proc_read(st_proc_path(tid, "net/%s", protocol->table), &probe->scratch);
	for (struct st_str rest = st_str_of(st_buf_c_str(&probe->scratch)); rest.size;) {
		struct st_str line = st_str_split(&rest, '\n');
		if (column_number(line, local ? UNIX_INODE : INET_INODE, 10) != probe->record.inode)
			continue;
		probe->tcp_state = (uint8_t)column_number(line, INET_STATE, 16);
		for (int column = local ? UNIX_INODE + 1 : 1; column; column--)
			take_word(&line);
		if (local) {
			parse_unix_name(&probe->text, line);
		} else {
			parse_endpoint(take_word(&line), probe->endpoints.local,
				       &probe->endpoints.local_port);
			parse_endpoint(take_word(&line), probe->endpoints.remote,
				       &probe->endpoints.remote_port);
		}
		return;
	}
}

// The name was relative to where its binder stood, for which this thread's folder is our best
// guess.
static void make_absolute(struct st_probe *probe, uint32_t tid)
{
	struct st_str name = st_buf_view(&probe->text);
	struct st_buf path = { 0 };
	if (!name.data || name.size == 0 || !name.data[0] || name.data[0] == '/' ||
	    !st_proc_link(st_proc_path(tid, "cwd"), &probe->scratch))
		return;
	st_path_join(&path, st_buf_view(&probe->scratch), st_str_split(&name, '\0'));
	st_buf_free(&probe->text);
	probe->text = path;
}

void st_probe_socket(struct st_probe *probe, uint32_t pid, uint32_t tid, int fd)
{
	char name[32] = "";
	const struct protocol *protocol = protocols;
	getxattr(st_proc_path(tid, "fd/%d", fd).text, "system.sockprotoname", name,
		 sizeof name - 1);
	while (protocol < protocols + ST_COUNT(protocols) && strcmp(protocol->name, name) != 0)
		protocol++;
	probe->record.magic = SOCKFS_MAGIC;
	probe->record.kind = ST_OBJECT_SOCKET;
	probe->tail.size = probe->text.size = 0;
	if (protocol == protocols + ST_COUNT(protocols))
		return;
	probe->record.kind = protocol->kind;
	probe->endpoints = (struct st_endpoints){ .family = protocol->family };
	probe->tcp_state = TCP_CLOSE;
	int copy = st_probe_borrow_socket(pid, fd, probe->record.inode);
	if (copy >= 0) {
		(protocol->family == AF_UNIX ? ask_unix : ask_inet)(probe, copy);
		close(copy);
	} else {
		look_up(probe, tid, protocol);
	}
	make_absolute(probe, tid);
	probe->tail = protocol->family == AF_UNIX ? st_buf_view(&probe->text)
						  : ST_BYTES(probe->endpoints);
}

uint64_t st_probe_unix_peer(uint64_t inode)
{
	struct {
		struct nlmsghdr head;
		struct unix_diag_req query;
	} request = { { sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		      { AF_UNIX, .udiag_ino = (uint32_t)inode, .udiag_show = UDIAG_SHOW_PEER,
			.udiag_cookie = { UINT32_MAX, UINT32_MAX } } };
	struct {
		struct nlmsghdr head;
		struct unix_diag_msg socket;
		struct rtattr first;
		uint32_t peer;
	} reply = { 0 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0)
		return 0;
	if (send(fd, &request, sizeof request, 0) > 0)
		recv(fd, &reply, sizeof reply, MSG_DONTWAIT);
	close(fd);
	return reply.head.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
			       reply.first.rta_type == UNIX_DIAG_PEER
		       ? reply.peer
		       : 0;
}
