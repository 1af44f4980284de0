// Names the file or socket behind a descriptor, as it is at this moment.
//
// Copying a path costs far more than walking it. So each call walks the path to make a
// fingerprint, from the hashes that the kernel keeps of every component, and the path is sent only
// when the slot holds another. Nothing has to follow dup, fork, rename or a passed descriptor.

#define MAX_PATH_STEPS ST_PATH_MAX
#define INLINE_PATH_STEPS 8
#define SHORT_NAME 32

// Returned in place of a kind of object.
#define NAME_LOST (ST_NOTHING_THERE + 1)

struct connection_owner {
	uint64_t inode;
	uint32_t pid, tid;
};

// By struct sock, for events that happen in an interrupt.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, uint64_t);
	__type(value, struct connection_owner);
} connections SEC(".maps");

struct walk {
	struct dentry *dentry, *top; // `top` is the root of the mount
	struct vfsmount *mount;
	struct dentry *root;
	struct vfsmount *root_mount;
	uint64_t fingerprint;
	struct scratch *scratch;
};

static __always_inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

// Paths end at the task's own root, so they read as the task would write them.
static __always_inline void start_walk(struct walk *walk, const struct path *path)
{
	struct fs_struct *fs = GET(current_task(), fs);
	walk->dentry = GET(path, dentry);
	walk->mount = GET(path, mnt);
	walk->top = GET(walk->mount, mnt_root);
	walk->root = GET(fs, root.dentry);
	walk->root_mount = GET(fs, root.mnt);
}

// Moves towards the root. `*left` is the component passed, or NULL for a step between mounts.
static __always_inline bool step_up(struct walk *walk, struct dentry **left)
{
	struct dentry *dentry = walk->dentry;
	if (!dentry || (dentry == walk->root && walk->mount == walk->root_mount))
		return false;
	if (dentry != walk->top) {
		*left = dentry;
		walk->dentry = GET(dentry, d_parent);
		return walk->dentry != dentry;
	}
	struct mount *mount =
		(void *)((char *)walk->mount - bpf_core_field_offset(struct mount, mnt));
	struct mount *parent = GET(mount, mnt_parent);
	*left = NULL;
	walk->dentry = GET(mount, mnt_mountpoint);
	walk->mount = &parent->mnt;
	walk->top = GET(parent, mnt.mnt_root);
	return parent != mount;
}

static __always_inline long fingerprint_step(uint32_t step, struct walk *walk)
{
	struct dentry *component;
	(void)step;
	if (!step_up(walk, &component))
		return 1;
	if (component)
		walk->fingerprint = mix(walk->fingerprint, GET(component, d_name.hash_len));
	return 0;
}

// Where reads are no calls, the first steps are inline, since bpf_loop makes a call for each.
static __always_inline void fingerprint_path(struct walk *walk)
{
#ifdef ST_DIRECT_READS
	struct walk near = *walk; // a copy whose address is never taken stays in registers
#pragma nounroll
	for (uint32_t step = 0; step < INLINE_PATH_STEPS; step++) {
		if (fingerprint_step(step, &near)) {
			walk->fingerprint = near.fingerprint;
			return;
		}
	}
	*walk = near;
#endif
	bpf_loop(MAX_PATH_STEPS, fingerprint_step, walk, 0);
}

// Copies the bytes that end at `from_end` so that they end at `to_end`. It may change up to
// SHORT_NAME bytes before them.
static __always_inline void copy_backwards(char *to_end, const char *from_end, uint64_t size)
{
#ifdef ST_DIRECT_READS
	if (size <= SHORT_NAME) {
		for (int word = 1; word <= SHORT_NAME / 8; word++)
			((uint64_t *)to_end)[-word] = peek((const uint64_t *)from_end - word);
		return;
	}
#endif
	uint64_t before = at_most(ST_NAME_MAX - size, ST_NAME_MAX);
	bpf_probe_read_kernel(to_end - ST_NAME_MAX + before, (uint32_t)size, from_end - size);
}

// The text of a name grows downwards, and its record's fixed part then goes before it.
static __always_inline char *text_start(struct scratch *scratch)
{
	return scratch->name + NAME_HEADROOM + at_most(scratch->at, ST_PATH_MAX);
}

static long copy_step(uint32_t step, struct walk *walk)
{
	struct scratch *scratch = walk->scratch;
	struct dentry *component;
	(void)step;
	if (!step_up(walk, &component))
		return 1;
	if (!component)
		return 0;
	uint64_t size = at_most(GET(component, d_name.hash_len) >> 32, ST_NAME_MAX);
	scratch->cut = size >= scratch->at;
	if (scratch->cut)
		return 1;
	copy_backwards(text_start(scratch), (const char *)GET(component, d_name.name) + size, size);
	scratch->at -= (uint32_t)size + 1;
	*text_start(scratch) = '/';
	return 0;
}

// Something to name: where its name is, and the record that will carry it.
struct subject {
	uint64_t path; // a struct path, or 0
	uint64_t text, text_size;
	uint64_t fingerprint, inode;
	uint32_t program, magic;
	uint8_t slot, kind, flags;
	struct st_endpoints endpoints;
};

static __always_inline void copy_text(struct scratch *scratch, struct subject *subject)
{
	scratch->at = ST_PATH_MAX;
	scratch->cut = false;
	if (subject->kind == ST_OBJECT_TCP || subject->kind == ST_OBJECT_UDP) {
		((struct st_endpoints *)text_start(scratch))[-1] = subject->endpoints;
		scratch->at -= sizeof subject->endpoints;
	} else if (subject->path) {
		struct walk walk = { .scratch = scratch };
		start_walk(&walk, (void *)subject->path);
		bpf_loop(MAX_PATH_STEPS, copy_step, &walk, 0);
	} else {
		uint64_t size = at_most(subject->text_size, ST_NAME_MAX);
		copy_backwards(text_start(scratch), (const char *)subject->text + size, size);
		scratch->at -= (uint32_t)size;
	}
}

__noinline int send_name(struct st_task_state *state, struct subject *subject)
{
	struct scratch *scratch = state && subject ? scratch_of(subject->program) : NULL;
	if (!scratch)
		return NAME_LOST;
	copy_text(scratch, subject);
	struct st_name_record *record = (struct st_name_record *)text_start(scratch) - 1;
	uint64_t size = sizeof *record + at_most(ST_PATH_MAX - scratch->at, ST_PATH_MAX);
	*record = (struct st_name_record){ head_of(state, ST_RECORD_NAME, size), subject->inode,
					   subject->magic, subject->slot, subject->kind };
	record->head.flags = subject->flags | (scratch->cut ? ST_NAME_CUT : 0);
	if (!write_record(record, size))
		return NAME_LOST;
	uint64_t slot = at_most(subject->slot, ST_SLOT_COUNT - 1);
	state->fingerprints[slot] = subject->fingerprint;
	state->hearing[slot] =
		subject->kind >= ST_OBJECT_UNIX
			? st_hearing_of_socket(LISTENING, subject->kind, &subject->endpoints)
			: st_hearing_of_file(LISTENING, (void *)(record + 1),
					     size - sizeof *record);
	return subject->kind;
}

static __always_inline bool slot_is_current(const struct st_task_state *state,
					    const struct subject *subject)
{
	return state->fingerprints[at_most(subject->slot, ST_SLOT_COUNT - 1)] ==
	       subject->fingerprint;
}

// Has the slot hold the name of a struct path. Returns the kind of object, or NAME_LOST.
__noinline int name_path(struct st_task_state *state, uint32_t program, uint32_t slot,
			 uint64_t path, uint32_t flags)
{
	if (!state)
		return NAME_LOST;
	struct subject subject = { .path = path, .program = program, .slot = (uint8_t)slot };
	struct walk walk = { 0 };
	start_walk(&walk, (void *)path);
	struct dentry *dentry = walk.dentry;
	struct inode *inode = GET(dentry, d_inode);
	bool has_parent = GET(dentry, d_parent) != dentry;
	if (has_parent && !GET(dentry, d_hash.pprev))
		flags |= ST_NAME_DELETED;
	subject.flags = (uint8_t)flags;
	subject.inode = GET(inode, i_ino);
	walk.fingerprint = mix(subject.inode, (uint64_t)dentry + flags);
	if (has_parent || dentry == walk.top) {
		fingerprint_path(&walk);
	} else {
		subject.kind = ST_OBJECT_PSEUDO;
		subject.path = 0;
		subject.text = (uint64_t)GET(dentry, d_name.name);
		subject.text_size = GET(dentry, d_name.hash_len) >> 32;
		subject.magic = (uint32_t)GET(GET(inode, i_sb), s_magic);
		// Anonymous files share one inode, and their entries are not hashed.
		walk.fingerprint = mix(walk.fingerprint, peek((void *)subject.text));
	}
	subject.fingerprint = walk.fingerprint | 1;
	return slot_is_current(state, &subject) ? subject.kind : send_name(state, &subject);
}

static __always_inline void read_endpoints(struct st_endpoints *endpoints, struct sock *sock)
{
	struct sock_common *common = &sock->__sk_common;
	endpoints->family = GET(common, skc_family);
	endpoints->local_port = GET((struct inet_sock *)sock, inet_sport);
	endpoints->remote_port = GET(common, skc_dport);
	if (bpf_core_field_exists(common->skc_v6_daddr) && endpoints->family == AF_INET6) {
		for (int i = 0; i < 2; i++) {
			endpoints->local[i] = peek((uint64_t *)&common->skc_v6_rcv_saddr + i);
			endpoints->remote[i] = peek((uint64_t *)&common->skc_v6_daddr + i);
		}
	} else {
		endpoints->local[0] = GET(common, skc_rcv_saddr);
		endpoints->remote[0] = GET(common, skc_daddr);
	}
}

static __always_inline void examine_inet(struct subject *subject, struct sock *sock)
{
	uint16_t protocol = GET(sock, sk_protocol);
	struct st_endpoints *endpoints = &subject->endpoints;
	if (GET(sock, sk_type) == SOCK_RAW)
		return;
	if (protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP)
		subject->kind = ST_OBJECT_TCP;
	else if (protocol == IPPROTO_UDP || protocol == IPPROTO_UDPLITE)
		subject->kind = ST_OBJECT_UDP;
	read_endpoints(endpoints, sock);
	uint64_t hash = mix(subject->fingerprint,
			    (uint64_t)endpoints->local_port << 16 | endpoints->remote_port);
	hash = mix(mix(hash, endpoints->local[0]), endpoints->local[1]);
	subject->fingerprint = mix(mix(hash, endpoints->remote[0]), endpoints->remote[1]);
}

// A client's socket has no name, or a made-up one, so it goes by its server's.
static __always_inline void examine_unix(struct subject *subject, struct unix_sock *sock)
{
	struct unix_sock *peer = (void *)GET(sock, peer);
	if (!GET(sock, path.dentry) && peer && GET(peer, addr))
		sock = peer;
	struct unix_address *address = GET(sock, addr);
	subject->kind = ST_OBJECT_UNIX;
	subject->fingerprint = mix(subject->fingerprint, (uint64_t)address);
	if (!address)
		return;
	subject->text = (uint64_t)address + bpf_core_field_offset(address->name) + sizeof(uint16_t);
	subject->text_size = (uint64_t)GET(address, len) - sizeof(uint16_t);
	char first = (char)peek((void *)subject->text);
	if (first && first != '/')
		subject->path = (uint64_t)&sock->path;
}

static __always_inline void own_connection(const struct st_task_state *state, uint64_t sock,
					   uint64_t inode)
{
	struct connection_owner owner = { inode, state->pid, state->call.head.tid };
	bpf_map_update_elem(&connections, &sock, &owner, BPF_ANY);
}

static __always_inline struct sock *sock_of(struct file *file)
{
	return GET((struct socket *)GET(file, private_data), sk);
}

__noinline int name_socket(struct st_task_state *state, uint32_t program, uint32_t slot,
			   uint64_t file, uint64_t inode)
{
	if (!state)
		return NAME_LOST;
	struct sock *sock = sock_of((void *)file);
	state->socket = inode;
	uint16_t family = GET(sock, __sk_common.skc_family);
	struct subject subject = { .program = program,
				   .slot = (uint8_t)slot,
				   .kind = ST_OBJECT_SOCKET,
				   .inode = inode,
				   .fingerprint = inode,
				   .magic = SOCKFS_MAGIC };
	if (family == AF_INET || family == AF_INET6)
		examine_inet(&subject, sock);
	else if (family == AF_UNIX)
		examine_unix(&subject, (void *)sock);
	subject.fingerprint = mix(subject.fingerprint, family) | 1;
	if (slot_is_current(state, &subject))
		return subject.kind;
	uint8_t tcp_state = GET(sock, __sk_common.skc_state);
	if (config.want_tcp && subject.kind == ST_OBJECT_TCP && tcp_state != BPF_TCP_CLOSE &&
	    tcp_state != BPF_TCP_LISTEN)
		own_connection(state, (uint64_t)sock, inode);
	return send_name(state, &subject);
}

static __always_inline int name_file(struct st_task_state *state, uint32_t program, uint32_t slot,
				     struct file *file)
{
	if (!file)
		return ST_NOTHING_THERE;
	struct inode *inode = GET(file, f_inode);
	// A socket's entry in a directory, opened with O_PATH, has no socket behind it.
	if ((GET(inode, i_mode) & S_IFMT) == S_IFSOCK && GET(file, private_data))
		return name_socket(state, program, slot, (uint64_t)file, GET(inode, i_ino));
	return name_path(state, program, slot, (uint64_t)&file->f_path,
			 GET(file, f_mode) & FMODE_WRITE ? ST_NAME_WRITABLE : 0);
}

static __always_inline struct file *file_of(uint32_t fd)
{
	struct fdtable *table = GET(GET(current_task(), files), fdt);
	return fd < GET(table, max_fds) ? (struct file *)peek(GET(table, fd) + fd) : NULL;
}

static __always_inline int name_cwd(struct st_task_state *state, uint32_t program)
{
	struct fs_struct *fs = GET(current_task(), fs);
	return fs ? name_path(state, program, ST_SLOT_CWD, (uint64_t)&fs->pwd, 0)
		  : ST_NOTHING_THERE;
}

static __always_inline uint8_t slot_if_named(int kind, uint32_t slot)
{
	return kind < ST_NOTHING_THERE ? (uint8_t)slot : ST_NO_SLOT;
}
