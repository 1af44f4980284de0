// Socket calls on loopback.
#include "expect.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static char block[100];

struct end {
	int fd;
	struct sockaddr_storage address;
	socklen_t size;
	char text[32];
};

#define ADDRESS(end) (struct sockaddr *)&(end).address, (end).size

static void learn_address(struct end *end)
{
	end->size = sizeof end->address;
	must(getsockname(end->fd, (struct sockaddr *)&end->address, &end->size));
	snprintf(end->text, sizeof end->text, "%s:%d",
		 end->address.ss_family == AF_INET ? "127.0.0.1" : "[::1]",
		 ntohs(((struct sockaddr_in *)&end->address)->sin_port));
}

static struct end bound(int family, int type)
{
	struct end end = { .fd = must(socket(family, type, 0)),
			   .size = sizeof(struct sockaddr_in6) };
	if (family == AF_INET)
		*(struct sockaddr_in *)&end.address =
			(struct sockaddr_in){ AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	else
		*(struct sockaddr_in6 *)&end.address =
			(struct sockaddr_in6){ AF_INET6, .sin6_addr = in6addr_loopback };
	must(bind(end.fd, ADDRESS(end)));
	learn_address(&end);
	expect("%s/Bind|%s|SUCCESS|", type == SOCK_STREAM ? "TcpIp" : "UdpIp", end.text);
	return end;
}

static struct end listening(int family)
{
	struct end server = bound(family, SOCK_STREAM);
	must(listen(server.fd, 5));
	expect("TcpIp/Listen|%s|SUCCESS|backlog=5", server.text);
	return server;
}

static void converse(int family)
{
	struct end server = listening(family),
		   client = { .fd = must(socket(family, SOCK_STREAM, 0)) };
	must(connect(client.fd, ADDRESS(server)));
	learn_address(&client);
	expect("TcpIp/Connect|%s -> %s|SUCCESS|", client.text, server.text);
	int accepted = must(accept4(server.fd, NULL, NULL, 0));
	expect("TcpIp/Accept|%s -> %s|SUCCESS|fd=%d", server.text, client.text, accepted);
	must(send(client.fd, block, 10, MSG_NOSIGNAL));
	expect("TcpIp/Send|%s -> %s|SUCCESS|size=10;flags=MSG_NOSIGNAL", client.text, server.text);
	must(recv(accepted, block, 4, MSG_PEEK));
	expect("TcpIp/Recv|%s -> %s|SUCCESS|peeked=4;size=None", server.text, client.text);
	must(read(accepted, block, sizeof block));
	expect("TcpIp/Recv|%s -> %s|SUCCESS|size=10;offset=None", server.text, client.text);
	must_fail(recv(accepted, block, 1, MSG_DONTWAIT));
	expect("TcpIp/Recv|%s -> %s|EAGAIN|size=None", server.text, client.text);
	must(close(must(dup(client.fd)))); // not the last descriptor, so not the end
	must(close(client.fd));
	expect("TcpIp/Disconnect|%s -> %s|SUCCESS|syscall=close", client.text, server.text);
	must(shutdown(accepted, SHUT_RDWR));
	expect("TcpIp/Disconnect|%s -> %s|SUCCESS|how=SHUT_RDWR", server.text, client.text);
	must(close(accepted));
	must(close(server.fd));
}

static void tcp4(void)
{
	converse(AF_INET);
}

static void tcp6(void)
{
	converse(AF_INET6);
}

static struct end connect_without_blocking(const struct end *server)
{
	struct end client = { .fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)) };
	int error;
	must_fail(connect(client.fd, ADDRESS(*server)));
	must(poll(&(struct pollfd){ client.fd, POLLOUT, 0 }, 1, -1));
	must(getsockopt(client.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error }));
	learn_address(&client);
	return client;
}

static void connects(void)
{
	struct end server = listening(AF_INET), deaf = bound(AF_INET, SOCK_STREAM);
	struct end client = connect_without_blocking(&server);
	expect("TcpIp/Connect|%s -> %s|SUCCESS|", client.text, server.text);
	connect_without_blocking(&deaf);
	expect("TcpIp/Connect|* -> %s|ECONNREFUSED|", deaf.text);
	int fd = must(socket(AF_INET, SOCK_STREAM, 0));
	must_fail(connect(fd, ADDRESS(deaf)));
	expect("TcpIp/Connect|* -> %s|ECONNREFUSED|", deaf.text);
	must_fail(bind(must(socket(AF_INET, SOCK_STREAM, 0)), ADDRESS(server)));
	expect("TcpIp/Bind|%s|EADDRINUSE|", server.text);
	fd = must(open("/proc/self/exe", O_RDONLY));
	expect("FileIO/Open|*/sockets*|SUCCESS|");
	must(sendfile(client.fd, fd, NULL, 50));
	expect("FileIO/Read|*/sockets*|SUCCESS|offset=0;size=50");
	expect("TcpIp/Send|%s -> %s|SUCCESS|size=50", client.text, server.text);
}

static void udp(void)
{
	struct end a = bound(AF_INET, SOCK_DGRAM), b = bound(AF_INET, SOCK_DGRAM),
		   c = bound(AF_INET, SOCK_DGRAM);
	struct end from = { .size = sizeof from.address };
	struct iovec three = { block, 3 }, five = { block, 5 }, all = { block, sizeof block };
	must(sendto(a.fd, block, 7, 0, ADDRESS(b)));
	expect("UdpIp/Send|%s -> %s|SUCCESS|size=7", a.text, b.text);
	must(recvfrom(b.fd, block, sizeof block, 0, (struct sockaddr *)&from.address, &from.size));
	expect("UdpIp/Recv|%s -> %s|SUCCESS|size=7", b.text, a.text);
	struct mmsghdr out[] = { { { &b.address, b.size, &three, 1 } },
				 { { &c.address, c.size, &five, 1 } } };
	must(sendmmsg(a.fd, out, 2, 0));
	expect("UdpIp/Send|%s -> %s|SUCCESS|syscall=sendmmsg;size=3", a.text, b.text);
	expect("UdpIp/Send|%s -> %s|SUCCESS|syscall=sendmmsg;size=5", a.text, c.text);
	must(connect(c.fd, ADDRESS(b)));
	expect("UdpIp/Bind|%s -> %s|SUCCESS|syscall=connect", c.text, b.text);
	must(write(c.fd, block, 9));
	expect("UdpIp/Send|%s -> %s|SUCCESS|size=9", c.text, b.text);
	struct sockaddr_in senders[2];
	struct mmsghdr in[] = { { { &senders[0], sizeof *senders, &all, 1 } },
				{ { &senders[1], sizeof *senders, &all, 1 } } };
	must(recvmmsg(b.fd, in, 2, 0, NULL));
	expect("UdpIp/Recv|%s -> %s|SUCCESS|size=3", b.text, a.text);
	expect("UdpIp/Recv|%s -> %s|SUCCESS|size=9", b.text, c.text);
	must_fail(recvmsg(b.fd, &in[0].msg_hdr, MSG_DONTWAIT));
	expect("UdpIp/Recv|%s|EAGAIN|", b.text);
}

static void unix_stream(const char *name, const char *shown)
{
	struct sockaddr_un address = { AF_UNIX, "" };
	int server = must(socket(AF_UNIX, SOCK_STREAM, 0)),
	    client = must(socket(AF_UNIX, SOCK_STREAM, 0));
	snprintf(address.sun_path + (shown[0] == '@'), sizeof address.sun_path - 1, "%s", name);
	must_fail(connect(client, (struct sockaddr *)&address, sizeof address));
	expect("FileIO/Connect|%s|%s|", shown, shown[0] == '@' ? "ECONNREFUSED" : "ENOENT");
	must(bind(server, (struct sockaddr *)&address, sizeof address));
	expect("FileIO/Create|%s|SUCCESS|syscall=bind", shown);
	must(listen(server, 1));
	expect("FileIO/FSControl|%s|SUCCESS|syscall=listen", shown);
	must(connect(client, (struct sockaddr *)&address, sizeof address));
	expect("FileIO/Connect|%s|SUCCESS|", shown);
	int accepted = must(accept(server, NULL, NULL));
	expect("FileIO/Accept|%s|SUCCESS|", shown);
	must(write(client, block, 6));
	expect("FileIO/Write|%s|SUCCESS|size=6", shown);
	must(recv(accepted, block, sizeof block, 0));
	expect("FileIO/Read|%s|SUCCESS|size=6", shown);
	must(close(client));
	expect("FileIO/Close|%s|SUCCESS|", shown);
}

static void unix_sockets(void)
{
	char abstract[32];
	snprintf(abstract, sizeof abstract, "@systrail-%d", (int)getpid());
	unix_stream("door", "~/door");
	unix_stream(abstract + 1, abstract);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "tcp4", tcp4 }, { "tcp6", tcp6 },	    { "connects", connects },
		{ "udp", udp },	  { "unix", unix_sockets }, { 0 },
	};
	return argc < 2 ? 2 : run_scenario(argv, scenarios);
}
