// The few kernel structures that we read. The loader finds where each member really is, so the
// build needs no kernel headers and one binary runs on any kernel that has BTF.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the kernel chose these names
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	uint64_t hash_len;
	const unsigned char *name;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	uint16_t i_mode;
	unsigned long i_ino;
	long long i_size;
	struct super_block *i_sb;
};

struct counter {
	long counter;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned f_flags, f_mode;
	long long f_pos;
	void *private_data;
	struct counter f_count; // until Linux 6.13
	struct counter f_ref;	// since; one less than the number of references
};

struct fdtable {
	unsigned max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root, pwd;
};

struct mm_struct {
	struct {
		void *vdso;
	} context;
	unsigned long start_stack, start_code, arg_start, arg_end;
	struct file *exe_file;
};

struct vm_area_struct {
	unsigned long vm_start;
	struct file *vm_file;
};

struct linux_binprm {
	const char *filename, *interp;
};

struct ns_common {
	unsigned inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct cred {
	struct {
		unsigned val;
	} uid;
};

struct signal_struct {
	struct {
		int counter;
	} live;
	int group_exit_code;
	unsigned flags;
};

struct thread_info {
	unsigned long flags;
	uint32_t status;
};

struct thread_struct {
	unsigned long fsbase; // x86
	struct {
		unsigned long tp_value;
	} uw; // arm64
};

struct task_struct {
	struct thread_info thread_info;
	struct thread_struct thread;
	unsigned flags;
	int exit_code;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	uint64_t start_boottime;
	const struct cred *real_cred;
	char comm[16];
	struct mm_struct *mm;
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
};

struct kernel_siginfo {
	int si_code;
};

#ifdef __TARGET_ARCH_x86
struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, r8, r9, r10, r11, r12, r13, r14, r15, ip, cs, sp,
		orig_ax;
};
#else
struct pt_regs {
	uint64_t regs[31], sp, pc, orig_x0;
	int32_t syscallno;
};
#endif

struct in6_addr {
	char unused;
};

struct sock_common {
	uint32_t skc_daddr, skc_rcv_saddr;
	uint16_t skc_dport, skc_family;
	uint8_t skc_state;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	uint16_t sk_protocol, sk_type;
	int sk_err;
	struct socket *sk_socket;
};

struct inet_sock {
	uint16_t inet_sport;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
};

struct sk_buff {
	unsigned len;
};

struct io_cqe {
	uint64_t user_data;
};

struct io_ring_ctx {
	unsigned flags;
	uint32_t *sq_array;
	void *sq_sqes;
	unsigned cached_sq_head, sq_entries;
};

struct io_kiocb {
	struct file *file;
	uint8_t opcode;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
};

struct irqaction {
	void *handler;
	const char *name;
};

struct timer_list {
	void *function;
};

struct hrtimer {
	void *function;
};

struct work_struct {
	void *func;
};

#pragma clang attribute pop
// NOLINTEND(bugprone-reserved-identifier)

enum {
	EPERM = 1,
	EACCES = 13,
	ENOSYS = 38,
	ECANCELED = 125,

	S_IFMT = 0170000,
	S_IFSOCK = 0140000,
	S_IFREG = 0100000,
	S_IFBLK = 0060000,
	O_APPEND = 02000,
	FMODE_WRITE = 2,
	SOCKFS_MAGIC = 0x534f434b,

	AF_UNIX = 1,
	AF_INET = 2,
	AF_INET6 = 10,
	SOCK_RAW = 3,
	IPPROTO_TCP = 6,
	IPPROTO_UDP = 17,
	IPPROTO_UDPLITE = 136,
	IPPROTO_MPTCP = 262,

	PF_KTHREAD = 0x00200000,
	PF_IO_WORKER = 0x00000010,
	SIGNAL_GROUP_EXIT = 4,
	TS_COMPAT = 2,
	USER32_CS = 0x23,
	TIF_32BIT = 22,
	MAX_PID_NS_LEVEL = 32,
};

// Gives the verifier a bound that the compiler cannot move to another copy of the value.
static __always_inline uint64_t at_most(uint64_t value, const uint64_t limit)
{
	asm volatile("if %[value] <= %[limit] goto +1\n"
		     "%[value] = %[limit]\n"
		     : [value] "+r"(value)
		     : [limit] "i"(limit));
	return value;
}
#define ST_AT_MOST at_most

// The verifier lets a pointer become a number only by way of memory.
static __always_inline uint64_t address_of(const void *pointer)
{
	uint64_t address;
	bpf_probe_read_kernel(&address, sizeof address, &pointer);
	return address;
}
