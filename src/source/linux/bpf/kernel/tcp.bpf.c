// What happens to a traced connection outside any system call.

static __always_inline void send_tcp_change(void *context, const struct connection_owner *owner,
					    uint64_t sock, enum st_tcp_change change,
					    uint32_t value)
{
	struct small_record record = { 0 };
	record.head = (struct st_record){ sizeof record.tcp, ST_RECORD_TCP, change, owner->tid,
					  bpf_ktime_get_boot_ns() };
	record.tcp.inode = owner->inode;
	record.tcp.pid = owner->pid;
	record.tcp.value = value;
	read_endpoints(&record.tcp.endpoints, (void *)sock);
	if (change != ST_TCP_SETTLED)
		send_kernel_stack(context, change == ST_TCP_ABORTED ? ON_TCP_STATE : ON_RETRANSMIT,
				  record.head);
	if (!send_small(&record))
		count_loss();
}

// This one change happens in the connecting task. MPTCP's subflows are not the socket's own.
static __always_inline void note_connecting(struct sock *sock)
{
	struct st_task_state *state = state_of(bpf_get_current_task_btf(), ST_MODE_TRACED);
	struct socket *socket = GET(sock, sk_socket);
	struct file *file = GET(socket, file);
	if (state && file && GET(socket, sk) == sock)
		own_connection(state, (uint64_t)sock, GET(GET(file, f_inode), i_ino));
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, struct sock *changed, int before, int after)
{
	uint64_t sock = address_of(changed);
	if (after == BPF_TCP_SYN_SENT) {
		note_connecting((void *)sock);
		return 0;
	}
	struct connection_owner *owner = bpf_map_lookup_elem(&connections, &sock);
	if (!owner)
		return 0;
	uint32_t error = (uint32_t)changed->sk_err;
	if (before == BPF_TCP_SYN_SENT)
		send_tcp_change(ctx, owner, sock, ST_TCP_SETTLED,
				after != BPF_TCP_CLOSE ? 0
				: error		       ? error
						       : ECANCELED);
	else if (after == BPF_TCP_CLOSE && error &&
		 (before == BPF_TCP_ESTABLISHED || before == BPF_TCP_CLOSE_WAIT))
		send_tcp_change(ctx, owner, sock, ST_TCP_ABORTED, error);
	if (after == BPF_TCP_CLOSE)
		bpf_map_delete_elem(&connections, &sock);
	return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int BPF_PROG(on_tcp_retransmit, struct sock *sender, struct sk_buff *segment)
{
	uint64_t sock = address_of(sender);
	struct connection_owner *owner = bpf_map_lookup_elem(&connections, &sock);
	if (owner)
		send_tcp_change(ctx, owner, sock, ST_TCP_RETRANSMITTED, GET(segment, len));
	return 0;
}
