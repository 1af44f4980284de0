// How TCP connections begin and end, as far as ptrace can tell.
#include "source/linux/ptrace/tracer.h"

#include "source/linux/records.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static int socket_fd(const struct st_tracee *tracee)
{
	return (int)tracee->call.args[0];
}

static uint64_t socket_inode(const struct st_tracee *tracee)
{
	return tracee->slots[tracee->call.slots[0]].inode;
}

static void settle(struct st_tracer *tracer, struct st_tracee *tracee, void *attempt, int error)
{
	struct st_tcp_record record = {
		st_record_head(ST_RECORD_TCP, sizeof record, tracee->tid, tracee->call.head.time),
		socket_inode(tracee), tracee->pid, (uint32_t)error, tracer->probe.endpoints
	};
	record.head.flags = ST_TCP_SETTLED;
	st_record_add(&tracer->out, &record.head, ST_STR(""));
	st_map_remove(&tracer->connecting, attempt);
}

void st_tracee_check_connecting(struct st_tracer *tracer, struct st_tracee *tracee, int error)
{
	uint64_t inode = socket_inode(tracee);
	void *attempt = error == EINPROGRESS
				? st_map_obtain(&tracer->connecting, ST_BYTES(inode), 0)
				: st_map_find(&tracer->connecting, ST_BYTES(inode));
	if (!attempt || !st_probe_fd(&tracer->probe, tracee->pid, tracee->tid, socket_fd(tracee)) ||
	    tracer->probe.record.inode != inode || tracer->probe.tcp_state == TCP_SYN_SENT)
		return;
	// Why it failed can be read only once, and that is for the program to do.
	if (tracer->probe.tcp_state != TCP_CLOSE)
		settle(tracer, tracee, attempt, 0);
	else if (error != EINPROGRESS)
		settle(tracer, tracee, attempt, error);
}

void st_tracee_before_close(struct st_tracer *tracer, struct st_tracee *tracee)
{
	uint64_t inode = socket_inode(tracee);
	struct linger linger = { 0 };
	if (!st_probe_fd(&tracer->probe, tracee->pid, tracee->tid, socket_fd(tracee)))
		return;
	uint8_t state = tracer->probe.tcp_state;
	int copy = st_probe_borrow_socket(tracee->pid, socket_fd(tracee), inode);
	void *attempt = st_map_find(&tracer->connecting, ST_BYTES(inode));
	tracee->unsettled = state == TCP_SYN_SENT ? ECANCELED : state == TCP_CLOSE ? ENOTCONN : 0;
	if (attempt && !tracee->unsettled)
		settle(tracer, tracee, attempt, 0);
	bool live = tracer->probe.record.kind == ST_OBJECT_TCP &&
		    (state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT);
	// Unless we find otherwise, we take it for the last descriptor.
	tracee->call.head.flags |= ST_CALL_RELEASES | (live ? ST_CALL_DISCONNECTS : 0);
	// Whoever closes a lingering socket last has to wait, and that must not be us.
	getsockopt(copy, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){ sizeof linger });
	if (!linger.l_onoff || !linger.l_linger)
		tracee->closing = copy;
	else if (copy >= 0)
		close(copy);
}

// An epoll instance forgets a file when its last descriptor anywhere is closed. So we close our
// copy after the program has closed its own, and see whether that was the last.
static void check_whether_last(struct st_tracer *tracer, struct st_tracee *tracee)
{
	int watch = epoll_create1(EPOLL_CLOEXEC);
	epoll_ctl(watch, EPOLL_CTL_ADD, tracee->closing, &(struct epoll_event){ 0 });
	close(tracee->closing);
	tracee->closing = -1;
	st_proc_read(st_proc_path((uint32_t)getpid(), "fdinfo/%d", watch), &tracer->scratch);
	if (st_proc_number(&tracer->scratch, "tfd", 10, ST_UNKNOWN) != ST_UNKNOWN)
		tracee->call.head.flags &= (uint8_t) ~(ST_CALL_DISCONNECTS | ST_CALL_RELEASES);
	close(watch);
}

void st_tracee_after_close(struct st_tracer *tracer, struct st_tracee *tracee)
{
	if (tracee->closing >= 0)
		check_whether_last(tracer, tracee);
	uint64_t inode = tracee->call.head.flags & ST_CALL_RELEASES ? socket_inode(tracee) : 0;
	void *attempt = st_map_find(&tracer->connecting, ST_BYTES(inode));
	if (attempt)
		settle(tracer, tracee, attempt, tracee->unsettled);
}
