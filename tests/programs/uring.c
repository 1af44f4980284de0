// File and socket I/O through io_uring.
#include "expect.h"

#include <arpa/inet.h>
#include <liburing.h>
#include <linux/stat.h>
#include <stdio.h>
#include <unistd.h>

static struct io_uring ring;
static char block[100];

static struct io_uring_sqe *next(void)
{
	return io_uring_get_sqe(&ring);
}

static int await(void)
{
	struct io_uring_cqe *completion = NULL;
	must(io_uring_submit(&ring));
	must(io_uring_wait_cqe(&ring, &completion));
	int result = completion->res;
	io_uring_cqe_seen(&ring, completion);
	return result;
}

static void use_files(unsigned flags)
{
	struct statx details;
	must(io_uring_queue_init(8, &ring, flags));
	io_uring_prep_openat(next(), AT_FDCWD, "data", O_RDWR | O_CREAT, 0600);
	int fd = must(await());
	expect("FileIO/Create|~/data|SUCCESS|syscall=IORING_OP_OPENAT;given=data;mode=0600;fd=%d",
	       fd);
	io_uring_prep_write(next(), fd, block, 10, 5);
	must(await());
	expect("FileIO/Write|~/data|SUCCESS|syscall=IORING_OP_WRITE;offset=5;size=10");
	io_uring_prep_read(next(), fd, block, sizeof block, (uint64_t)-1);
	must(await());
	expect("FileIO/Read|~/data|SUCCESS|offset=0;size=15");
	io_uring_prep_fsync(next(), fd, 0);
	must(await());
	expect("FileIO/Flush|~/data|SUCCESS|");
	io_uring_prep_statx(next(), AT_FDCWD, "absent", 0, 0, &details);
	must_fail(await());
	expect("FileIO/QueryInfo|~/absent|ENOENT|");
	io_uring_prep_renameat(next(), AT_FDCWD, "data", AT_FDCWD, "moved", 0);
	must(await());
	expect("FileIO/Rename|~/data|SUCCESS|to=~/moved");
	io_uring_prep_close(next(), fd);
	must(await());
	expect("FileIO/Close|~/moved|SUCCESS|");
}

static void files(void)
{
	use_files(0);
}

static void polled(void)
{
	use_files(IORING_SETUP_SQPOLL | IORING_SETUP_SQE128);
}

static void registered(void)
{
	must(io_uring_queue_init(8, &ring, 0));
	must(io_uring_register_files_sparse(&ring, 4));
	io_uring_prep_openat_direct(next(), AT_FDCWD, "direct", O_RDWR | O_CREAT, 0600, 1);
	must(await());
	expect("FileIO/Create|~/direct|SUCCESS|fd=None");
	struct io_uring_sqe *entry = next();
	io_uring_prep_write(entry, 1, block, 7, 0);
	entry->flags |= IOSQE_FIXED_FILE;
	must(await());
	expect("FileIO/Write|~/direct|SUCCESS|offset=0;size=7");
	io_uring_prep_openat(entry = next(), AT_FDCWD, "absent", O_RDONLY, 0);
	entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
	must_fail(await());
	expect("FileIO/Open|~/absent||");
	expect("FileIO/Open|~/absent|ENOENT|");
}

static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr *name = (struct sockaddr *)&address;
	int server = must(socket(AF_INET, SOCK_STREAM, 0)),
	    client = must(socket(AF_INET, SOCK_STREAM, 0));
	must(io_uring_queue_init(8, &ring, 0));
	must(bind(server, name, sizeof address));
	must(listen(server, 4));
	must(getsockname(server, name, &(socklen_t){ sizeof address }));
	int port = ntohs(address.sin_port);
	expect("TcpIp/Bind|127.0.0.1:%d|SUCCESS|", port);
	expect("TcpIp/Listen|127.0.0.1:%d|SUCCESS|", port);
	io_uring_prep_connect(next(), client, name, sizeof address);
	must(await());
	expect("TcpIp/Connect|127.0.0.1:* -> 127.0.0.1:%d|SUCCESS|syscall=IORING_OP_CONNECT", port);
	io_uring_prep_multishot_accept(next(), server, NULL, NULL, 0);
	int accepted = must(await());
	expect("TcpIp/Accept|127.0.0.1:%d -> 127.0.0.1:*|SUCCESS|fd=%d", port, accepted);
	io_uring_prep_send(next(), client, block, 9, 0);
	must(await());
	expect("TcpIp/Send|* -> 127.0.0.1:%d|SUCCESS|size=9", port);
	io_uring_prep_recv(next(), accepted, block, sizeof block, 0);
	must(await());
	expect("TcpIp/Recv|127.0.0.1:%d -> *|SUCCESS|size=9", port);
	io_uring_prep_close(next(), client);
	must(await());
	expect("TcpIp/Disconnect|* -> 127.0.0.1:%d|SUCCESS|", port);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "files", files },
		{ "polled", polled },
		{ "registered", registered },
		{ "sockets", sockets },
		{ 0 },
	};
	return argc < 2 ? 2 : run_scenario(argv, scenarios);
}
