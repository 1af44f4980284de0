// Usage: oncrpc tcp|udp [PORT]
// A libtirpc server on loopback that prints its port; or, given that port, a client that prints
// how each call ended. Neither talks to rpcbind.
#include <arpa/inet.h>
#include <rpc/rpc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	MOUNTD = 100005,
	UNKNOWN_PROGRAM = 0x20000001,
	MNT = 1,
	UNKNOWN_PROCEDURE = 9
};

#define TEXT ((xdrproc_t)(void (*)(void))xdr_text)

static bool_t xdr_text(XDR *stream, char **text)
{
	return xdr_string(stream, text, UINT32_MAX - 1);
}

static void dispatch(struct svc_req *request, SVCXPRT *transport)
{
	char *text = NULL;
	if (request->rq_proc <= MNT && svc_getargs(transport, TEXT, (char *)&text))
		svc_sendreply(transport, TEXT, (char *)&text);
	else
		svcerr_noproc(transport);
	free(text);
}

static int serve(bool tcp, struct sockaddr_in *address)
{
	socklen_t size = sizeof *address;
	int fd = socket(AF_INET, tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)address, size) || (tcp && listen(fd, 1)) ||
	    getsockname(fd, (struct sockaddr *)address, &size))
		return 1;
	SVCXPRT *transport = tcp ? svc_vc_create(fd, 0, 0) : svc_dg_create(fd, 0, 0);
	if (!transport || !svc_reg(transport, MOUNTD, 3, dispatch, NULL))
		return 1;
	printf("%d\n", ntohs(address->sin_port));
	fflush(stdout);
	svc_run();
	return 1;
}

static int call(bool tcp, struct sockaddr_in *address)
{
	static struct {
		uint32_t program, version, procedure;
	} calls[] = {
		{ MOUNTD, 3, NULLPROC },	  { MOUNTD, 3, MNT }, { MOUNTD, 3, MNT },
		{ MOUNTD, 3, UNKNOWN_PROCEDURE }, { MOUNTD, 1, MNT }, { UNKNOWN_PROGRAM, 1, MNT },
	};
	static char text[200000];
	struct timeval patience = { .tv_sec = 60 };
	struct netbuf server = { sizeof *address, sizeof *address, address };
	int fd = socket(AF_INET, tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
	CLIENT *client = (tcp ? clnt_vc_create : clnt_dg_create)(fd, &server, MOUNTD, 3, 0, 0);
	if (!client)
		return 1;
	// On TCP this takes several fragments.
	memset(text, 'x', tcp ? sizeof text - 1 : 1000);
	clnt_control(client, CLSET_RETRY_TIMEOUT, (char *)&patience);
	for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
		char *sent = text, *received = NULL;
		clnt_control(client, CLSET_PROG, (char *)&calls[i].program);
		clnt_control(client, CLSET_VERS, (char *)&calls[i].version);
		puts(clnt_sperrno(clnt_call(client, calls[i].procedure, TEXT, (char *)&sent, TEXT,
					    (char *)&received, patience)));
		free(received);
	}
	clnt_destroy(client);
	return 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	bool tcp = argc > 1 && strcmp(argv[1], "tcp") == 0;
	if (argc < 3)
		return serve(tcp, &address);
	address.sin_port = htons((uint16_t)strtoul(argv[2], NULL, 10));
	return call(tcp, &address);
}
