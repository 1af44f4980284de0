// One row a system call. Numbers in the macros are argument positions, as a 64-bit program
// passes them.
#include "source/linux/calls.h"

#include <errno.h>

// clang-format off
#define CALL(name, does, ...) { ST_STR_INIT(name), .operation = ST_DOES_##does, __VA_ARGS__ }

#define OPERAND(i, what, at) .plan.on[i].kind = ST_ON_##what, .plan.on[i].arg = (at)
#define ITEM(i, what, at) .plan.items[i].kind = ST_ITEM_##what, .plan.items[i].arg = (at)
#define FD(at) OPERAND(0, FD, at)
#define PATH(at) OPERAND(0, CWD, 0), ITEM(0, STRING, at)
#define PATH_AT(directory, at) OPERAND(0, DIRECTORY, directory), ITEM(0, STRING, at)
#define SECOND_PATH(at) OPERAND(1, CWD, 0), ITEM(1, STRING, at)
#define SECOND_PATH_AT(directory, at) OPERAND(1, DIRECTORY, directory), ITEM(1, STRING, at)
#define STRUCT(at, bytes) ITEM(1, STRUCT, at), .plan.items[1].size = (bytes)
#define ADDRESS(what, at, size_at) ITEM(1, what, at), .plan.items[1].size = (size_at)
// A Unix socket's address may be a relative path.
#define BINDS_TO(at, size_at) ADDRESS(ADDRESS, at, size_at), OPERAND(1, CWD, 0), THEN(REBOUND)

#define POSITION(i, how, at) .plan.on[i].position = ST_POSITION_##how, .plan.on[i].position_arg = (at)
#define READS(fd, how, at) FD(fd), POSITION(0, how, at)
#define WRITES(fd, how, at) READS(fd, how, at), .plan.on[0].writes = true
#define INTO(fd, how, at) OPERAND(1, FD, fd), POSITION(1, how, at), .plan.on[1].writes = true

#define DATA(where) .plan.data.kind = ST_DATA_##where
#define THEN(what) .plan.sequel = ST_THEN_##what
#define THEN_AT(what, at) THEN(what), .plan.sequel_arg = (at)
#define ONLY(when) .plan.action = ST_COLLECT_##when
#define WIDE(arguments) .plan.wide = (arguments)
#define ARG(at) (1 << (at))

#define SHOWS(...) .shows = { __VA_ARGS__ }
#define F(field, origin) { ST_F_##field, origin }
#define SECOND(field) F(field, ST_FROM_SECOND_ITEM)
#define ATTRIBUTE(at) ITEM(1, STRING, at), SHOWS(SECOND(NAME))
#define OWNER(at) SHOWS(F(OWNER, at), F(GROUP, (at) + 1))
#define MAPPING(offset) FD(4), ONLY(IF_FILE_BACKED), \
	SHOWS(F(LENGTH, 1), F(PROTECTION, 2), F(MAP_FLAGS, 3), F(OFFSET, offset))

#define URING(opcode, operation, does, ...) \
	CALL("IORING_OP_" operation, does, .number = ST_CALLS_URING + (opcode), __VA_ARGS__)
#define URING_READ READS(SQE_FD, VALUE, SQE_OFF)
#define URING_WRITE WRITES(SQE_FD, VALUE, SQE_OFF)
#define URING_MESSAGE(...) FD(SQE_FD), SHOWS(F(MESSAGE_FLAGS, SQE_FLAGS)), __VA_ARGS__
#define URING_PATH PATH_AT(SQE_FD, SQE_ADDR)

const struct st_call_row st_call_rows[] = {
	CALL("open", OPEN, PATH(0), THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, 1), F(MODE, 2))),
	CALL("openat", OPEN, PATH_AT(0, 1), THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, 2), F(MODE, 3))),
	CALL("openat2", OPEN, PATH_AT(0, 1), STRUCT(2, 16), THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, ST_FROM_OPEN_HOW))),
	CALL("open_by_handle_at", OPEN, THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, 2))),
	CALL("open_tree", OPEN, PATH_AT(0, 1), THEN(NEW_FD)),
	CALL("open_tree_attr", OPEN, PATH_AT(0, 1), THEN(NEW_FD), .number = 467),

	CALL("creat", CREATE, PATH(0), THEN(NEW_FD), SHOWS(F(MODE, 1))),
	CALL("mkdir", CREATE, PATH(0), SHOWS(F(MODE, 1)), .routine_error = EEXIST),
	CALL("mkdirat", CREATE, PATH_AT(0, 1), SHOWS(F(MODE, 2)), .routine_error = EEXIST),
	CALL("mknod", CREATE, PATH(0), SHOWS(F(MODE, 1))),
	CALL("mknodat", CREATE, PATH_AT(0, 1), SHOWS(F(MODE, 2))),
	CALL("link", CREATE, PATH(1), SECOND_PATH(0), SHOWS(F(TARGET, ST_FROM_SECOND_PATH))),
	CALL("linkat", CREATE, PATH_AT(2, 3), SECOND_PATH_AT(0, 1), SHOWS(F(TARGET, ST_FROM_SECOND_PATH))),
	CALL("symlink", CREATE, PATH(1), ITEM(1, STRING, 0), SHOWS(SECOND(TARGET))),
	CALL("symlinkat", CREATE, PATH_AT(1, 2), ITEM(1, STRING, 0), SHOWS(SECOND(TARGET))),
	CALL("memfd_create", CREATE, THEN(NEW_FD)),
	CALL("pipe", CREATE, THEN_AT(NEW_PAIR, 0)),
	CALL("pipe2", CREATE, THEN_AT(NEW_PAIR, 0)),
	CALL("socketpair", CREATE, THEN_AT(NEW_PAIR, 3)),

	CALL("read", READ, DATA(BUFFER), READS(0, CURSOR, 3)),
	CALL("readv", READ, DATA(VECTOR), READS(0, CURSOR, 3)),
	CALL("pread64", READ, DATA(BUFFER), READS(0, VALUE, 3), WIDE(ARG(3))),
	CALL("preadv", READ, DATA(VECTOR), READS(0, VALUE, 3), WIDE(ARG(3))),
	CALL("preadv2", READ, DATA(VECTOR), READS(0, VALUE, 3), WIDE(ARG(3))),
	CALL("recv", READ, DATA(BUFFER), FD(0), SHOWS(F(MESSAGE_FLAGS, 3))),
	CALL("recvfrom", READ, DATA(BUFFER), FD(0), ADDRESS(ADDRESS_OUT, 4, 5), SHOWS(F(MESSAGE_FLAGS, 3))),
	CALL("recvmsg", READ, DATA(MESSAGE), FD(0), ITEM(1, MESSAGE_OUT, 1), SHOWS(F(MESSAGE_FLAGS, 2))),
	CALL("recvmmsg", READ, DATA(MESSAGE), FD(0), ITEM(1, MESSAGE_OUT, 1), THEN(MESSAGES), SHOWS(F(MESSAGE_FLAGS, 3))),
	CALL("recvmmsg_time64", READ, DATA(MESSAGE), FD(0), ITEM(1, MESSAGE_OUT, 1), THEN(MESSAGES), SHOWS(F(MESSAGE_FLAGS, 3))),

	CALL("write", WRITE, DATA(BUFFER), WRITES(0, CURSOR, 3)),
	CALL("writev", WRITE, DATA(VECTOR), WRITES(0, CURSOR, 3)),
	CALL("pwrite64", WRITE, DATA(BUFFER), WRITES(0, VALUE, 3), WIDE(ARG(3))),
	CALL("pwritev", WRITE, DATA(VECTOR), WRITES(0, VALUE, 3), WIDE(ARG(3))),
	CALL("pwritev2", WRITE, .may_append = true, DATA(VECTOR), WRITES(0, VALUE, 3), WIDE(ARG(3))),
	CALL("send", WRITE, DATA(BUFFER), FD(0), SHOWS(F(MESSAGE_FLAGS, 3))),
	CALL("sendto", WRITE, DATA(BUFFER), FD(0), ADDRESS(ADDRESS, 4, 5), THEN(REBOUND), SHOWS(F(MESSAGE_FLAGS, 3))),
	CALL("sendmsg", WRITE, DATA(MESSAGE), FD(0), ITEM(1, MESSAGE, 1), THEN(REBOUND), SHOWS(F(MESSAGE_FLAGS, 2))),
	CALL("sendmmsg", WRITE, DATA(MESSAGE), FD(0), ITEM(1, MESSAGE, 1), THEN(MESSAGES), SHOWS(F(MESSAGE_FLAGS, 3))),

	CALL("sendfile", TRANSFER, READS(1, POINTER_32, 2), INTO(0, CURSOR, 4)),
	CALL("sendfile64", TRANSFER, READS(1, POINTER, 2), INTO(0, CURSOR, 4)),
	CALL("splice", TRANSFER, READS(0, POINTER, 1), INTO(2, POINTER, 3)),
	CALL("tee", TRANSFER, FD(0), OPERAND(1, FD, 1)),
	CALL("copy_file_range", TRANSFER, READS(0, POINTER, 1), INTO(2, POINTER, 3), .routine_error = EXDEV),
	CALL("vmsplice", READ_OR_WRITE, FD(0)),

	CALL("close", CLOSE, FD(0), THEN(CLOSED), SHOWS(F(FD, 0)), .routine_error = EBADF),
	CALL("close_range", CLOSE, SHOWS(F(FD, 0), F(LAST_FD, 1), F(CLOSE_FLAGS, 2))),

	CALL("fsync", FLUSH, FD(0)),
	CALL("fdatasync", FLUSH, FD(0)),
	CALL("syncfs", FLUSH, FD(0)),
	CALL("sync_file_range", FLUSH, FD(0), WIDE(ARG(1) | ARG(2)), SHOWS(F(OFFSET, 1), F(LENGTH, 2))),
	CALL("sync", FLUSH),
	CALL("msync", FLUSH, SHOWS(F(ADDRESS, 0), F(LENGTH, 1))),

	CALL("stat", QUERY, PATH(0)),
	CALL("lstat", QUERY, PATH(0)),
	CALL("fstat", QUERY, FD(0)),
	CALL("stat64", QUERY, PATH(0)),
	CALL("lstat64", QUERY, PATH(0)),
	CALL("fstat64", QUERY, FD(0)),
	CALL("newfstatat", QUERY, PATH_AT(0, 1)),
	CALL("fstatat64", QUERY, PATH_AT(0, 1)),
	CALL("statx", QUERY, PATH_AT(0, 1)),
	CALL("statfs", QUERY, PATH(0)),
	CALL("fstatfs", QUERY, FD(0)),
	CALL("statfs64", QUERY, PATH(0)),
	CALL("fstatfs64", QUERY, FD(0)),
	CALL("access", QUERY, PATH(0), SHOWS(F(ACCESS, 1))),
	CALL("faccessat", QUERY, PATH_AT(0, 1), SHOWS(F(ACCESS, 2))),
	CALL("faccessat2", QUERY, PATH_AT(0, 1), SHOWS(F(ACCESS, 2))),
	CALL("readlink", QUERY, PATH(0), ITEM(1, RESULT, 1), SHOWS(SECOND(TARGET)), .routine_error = EINVAL),
	CALL("readlinkat", QUERY, PATH_AT(0, 1), ITEM(1, RESULT, 2), SHOWS(SECOND(TARGET)), .routine_error = EINVAL),
	CALL("getxattr", QUERY, PATH(0), ATTRIBUTE(1), .routine_error = ENOTSUP),
	CALL("lgetxattr", QUERY, PATH(0), ATTRIBUTE(1), .routine_error = ENOTSUP),
	CALL("fgetxattr", QUERY, FD(0), ATTRIBUTE(1), .routine_error = ENOTSUP),
	CALL("getxattrat", QUERY, PATH_AT(0, 1), ATTRIBUTE(3), .routine_error = ENOTSUP, .number = 464),
	CALL("listxattr", QUERY, PATH(0)),
	CALL("llistxattr", QUERY, PATH(0)),
	CALL("flistxattr", QUERY, FD(0)),
	CALL("listxattrat", QUERY, PATH_AT(0, 1), .number = 465),
	CALL("file_getattr", QUERY, PATH_AT(0, 1), .number = 468),
	CALL("cachestat", QUERY, FD(0), .number = 451),
	CALL("name_to_handle_at", QUERY, PATH_AT(0, 1), .routine_error = EOVERFLOW),
	CALL("chdir", QUERY, PATH(0)),
	CALL("fchdir", QUERY, FD(0)),
	CALL("chroot", QUERY, PATH(0)),

	CALL("chmod", SET, PATH(0), SHOWS(F(MODE, 1))),
	CALL("fchmod", SET, FD(0), SHOWS(F(MODE, 1))),
	CALL("fchmodat", SET, PATH_AT(0, 1), SHOWS(F(MODE, 2))),
	CALL("fchmodat2", SET, PATH_AT(0, 1), SHOWS(F(MODE, 2)), .number = 452),
	CALL("chown", SET, PATH(0), OWNER(1)),
	CALL("lchown", SET, PATH(0), OWNER(1)),
	CALL("fchown", SET, FD(0), OWNER(1)),
	CALL("chown32", SET, PATH(0), OWNER(1)),
	CALL("lchown32", SET, PATH(0), OWNER(1)),
	CALL("fchown32", SET, FD(0), OWNER(1)),
	CALL("fchownat", SET, PATH_AT(0, 1), OWNER(2)),
	CALL("truncate", SET, PATH(0), SHOWS(F(LENGTH, 1))),
	CALL("ftruncate", SET, FD(0), SHOWS(F(LENGTH, 1))),
	CALL("truncate64", SET, PATH(0), WIDE(ARG(1)), SHOWS(F(LENGTH, 1))),
	CALL("ftruncate64", SET, FD(0), WIDE(ARG(1)), SHOWS(F(LENGTH, 1))),
	CALL("fallocate", SET, FD(0), WIDE(ARG(2) | ARG(3)), SHOWS(F(ALLOCATE_FLAGS, 1), F(OFFSET, 2), F(LENGTH, 3))),
	CALL("utime", SET, PATH(0)),
	CALL("utimes", SET, PATH(0)),
	CALL("futimesat", SET, PATH_AT(0, 1)),
	CALL("utimensat", SET, PATH_AT(0, 1)),
	CALL("utimensat_time64", SET, PATH_AT(0, 1)),
	CALL("setxattr", SET, PATH(0), ATTRIBUTE(1)),
	CALL("lsetxattr", SET, PATH(0), ATTRIBUTE(1)),
	CALL("fsetxattr", SET, FD(0), ATTRIBUTE(1)),
	CALL("setxattrat", SET, PATH_AT(0, 1), ATTRIBUTE(3), .number = 463),
	CALL("removexattr", SET, PATH(0), ATTRIBUTE(1)),
	CALL("lremovexattr", SET, PATH(0), ATTRIBUTE(1)),
	CALL("fremovexattr", SET, FD(0), ATTRIBUTE(1)),
	CALL("removexattrat", SET, PATH_AT(0, 1), ATTRIBUTE(3), .number = 466),
	CALL("file_setattr", SET, PATH_AT(0, 1), .number = 469),

	CALL("unlink", DELETE, PATH(0), .routine_error = ENOENT),
	CALL("unlinkat", DELETE, PATH_AT(0, 1), SHOWS(F(UNLINK_FLAGS, 2)), .routine_error = ENOENT),
	CALL("rmdir", DELETE, PATH(0)),

	CALL("rename", RENAME, PATH(0), SECOND_PATH(1), SHOWS(F(TO, ST_FROM_SECOND_PATH))),
	CALL("renameat", RENAME, PATH_AT(0, 1), SECOND_PATH_AT(2, 3), SHOWS(F(TO, ST_FROM_SECOND_PATH))),
	CALL("renameat2", RENAME, PATH_AT(0, 1), SECOND_PATH_AT(2, 3), SHOWS(F(TO, ST_FROM_SECOND_PATH), F(RENAME_FLAGS, 4))),

	CALL("getdents", LIST, FD(0)),
	CALL("getdents64", LIST, FD(0)),
	CALL("readdir", LIST, FD(0)),

	CALL("ioctl", CONTROL, FD(0), SHOWS(F(REQUEST, 1)), .routine_error = ENOTSUP),
	CALL("fadvise64", CONTROL, FD(0), WIDE(ARG(1)), SHOWS(F(ADVICE, 3)), .routine_error = ESPIPE),
	CALL("fadvise64_64", CONTROL, FD(0), WIDE(ARG(1) | ARG(2)), SHOWS(F(ADVICE, 3)), .routine_error = ESPIPE),
	CALL("readahead", CONTROL, FD(0), WIDE(ARG(1)), SHOWS(F(OFFSET, 1), F(LENGTH, 2))),
	CALL("inotify_add_watch", CONTROL, PATH(1)),
	CALL("mount", CONTROL, PATH(1), ITEM(1, STRING, 0), SHOWS(SECOND(SOURCE))),
	CALL("umount", CONTROL, PATH(0)),
	CALL("umount2", CONTROL, PATH(0)),
	CALL("move_mount", CONTROL, PATH_AT(2, 3), SECOND_PATH_AT(0, 1), SHOWS(F(SOURCE, ST_FROM_SECOND_PATH))),
	CALL("mount_setattr", CONTROL, PATH_AT(0, 1)),
	CALL("pivot_root", CONTROL, PATH(0), SECOND_PATH(1), SHOWS(F(TO, ST_FROM_SECOND_PATH))),
	CALL("swapon", CONTROL, PATH(0)),
	CALL("swapoff", CONTROL, PATH(0)),

	CALL("mmap", MAP, MAPPING(5)),
	CALL("mmap2", MAP, MAPPING(ST_FROM_PAGES)),
	CALL("munmap", UNMAP),

	CALL("flock", LOCK, FD(0), SHOWS(F(FLOCK, 1))),
	CALL("fcntl", LOCK, FD(0), ONLY(IF_LOCKING), STRUCT(2, 24), SHOWS(F(COMMAND, 1))),
	CALL("fcntl64", LOCK, FD(0), ONLY(IF_LOCKING), STRUCT(2, 24), SHOWS(F(COMMAND, 1))),

	CALL("bind", BIND, FD(0), BINDS_TO(1, 2)),
	CALL("listen", LISTEN, FD(0), THEN(REBOUND), SHOWS(F(BACKLOG, 1))),
	CALL("connect", CONNECT, FD(0), BINDS_TO(1, 2)),
	CALL("accept", ACCEPT, FD(0), THEN(NEW_FD)),
	CALL("accept4", ACCEPT, FD(0), THEN(NEW_FD)),
	CALL("shutdown", SHUTDOWN, FD(0), SHOWS(F(HOW, 1)), .routine_error = ENOTCONN),

	CALL("io_setup", HIDDEN_IO),

	CALL("execve", EXEC, PATH(0), ONLY(IF_FAILED), THEN_AT(ARGV, 1)),
	CALL("execveat", EXEC, PATH_AT(0, 1), ONLY(IF_FAILED), THEN_AT(ARGV, 2)),

	URING(1, "READV", READ, URING_READ),
	URING(2, "WRITEV", WRITE, URING_WRITE),
	URING(3, "FSYNC", FLUSH, FD(SQE_FD)),
	URING(4, "READ_FIXED", READ, URING_READ),
	URING(5, "WRITE_FIXED", WRITE, URING_WRITE),
	URING(8, "SYNC_FILE_RANGE", FLUSH, FD(SQE_FD), SHOWS(F(OFFSET, SQE_OFF), F(LENGTH, SQE_LEN))),
	URING(9, "SENDMSG", WRITE, URING_MESSAGE(ITEM(1, MESSAGE, SQE_ADDR))),
	URING(10, "RECVMSG", READ, URING_MESSAGE(ITEM(1, MESSAGE_OUT, SQE_ADDR))),
	URING(13, "ACCEPT", ACCEPT, FD(SQE_FD), THEN(NEW_FD)),
	URING(16, "CONNECT", CONNECT, FD(SQE_FD), BINDS_TO(SQE_ADDR, SQE_OFF)),
	URING(17, "FALLOCATE", SET, FD(SQE_FD), SHOWS(F(ALLOCATE_FLAGS, SQE_LEN), F(OFFSET, SQE_OFF), F(LENGTH, SQE_ADDR))),
	URING(18, "OPENAT", OPEN, URING_PATH, THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, SQE_FLAGS), F(MODE, SQE_LEN))),
	URING(19, "CLOSE", CLOSE, FD(SQE_FD), THEN(CLOSED), SHOWS(F(FD, SQE_FD))),
	URING(21, "STATX", QUERY, URING_PATH),
	URING(22, "READ", READ, URING_READ),
	URING(23, "WRITE", WRITE, URING_WRITE),
	URING(24, "FADVISE", CONTROL, FD(SQE_FD), SHOWS(F(ADVICE, SQE_FLAGS))),
	URING(26, "SEND", WRITE, URING_MESSAGE(ADDRESS(ADDRESS, SQE_OFF, SQE_EXTRA))),
	URING(27, "RECV", READ, URING_MESSAGE()),
	URING(28, "OPENAT2", OPEN, URING_PATH, STRUCT(SQE_OFF, 16), THEN(NEW_FD), SHOWS(F(OPEN_FLAGS, ST_FROM_OPEN_HOW))),
	URING(30, "SPLICE", TRANSFER, READS(SQE_EXTRA, VALUE, SQE_ADDR), INTO(SQE_FD, VALUE, SQE_OFF)),
	URING(33, "TEE", TRANSFER, FD(SQE_EXTRA), OPERAND(1, FD, SQE_FD)),
	URING(34, "SHUTDOWN", SHUTDOWN, FD(SQE_FD), SHOWS(F(HOW, SQE_LEN))),
	URING(35, "RENAMEAT", RENAME, URING_PATH, SECOND_PATH_AT(SQE_LEN, SQE_OFF), SHOWS(F(TO, ST_FROM_SECOND_PATH), F(RENAME_FLAGS, SQE_FLAGS))),
	URING(36, "UNLINKAT", DELETE, URING_PATH, SHOWS(F(UNLINK_FLAGS, SQE_FLAGS)), .routine_error = ENOENT),
	URING(37, "MKDIRAT", CREATE, URING_PATH, SHOWS(F(MODE, SQE_LEN)), .routine_error = EEXIST),
	URING(38, "SYMLINKAT", CREATE, PATH_AT(SQE_FD, SQE_OFF), ITEM(1, STRING, SQE_ADDR), SHOWS(SECOND(TARGET))),
	URING(39, "LINKAT", CREATE, PATH_AT(SQE_LEN, SQE_OFF), SECOND_PATH_AT(SQE_FD, SQE_ADDR), SHOWS(F(TARGET, ST_FROM_SECOND_PATH))),
	URING(41, "FSETXATTR", SET, FD(SQE_FD), ATTRIBUTE(SQE_ADDR)),
	URING(42, "SETXATTR", SET, PATH(SQE_EXTRA), ATTRIBUTE(SQE_ADDR)),
	URING(43, "FGETXATTR", QUERY, FD(SQE_FD), ATTRIBUTE(SQE_ADDR)),
	URING(44, "GETXATTR", QUERY, PATH(SQE_EXTRA), ATTRIBUTE(SQE_ADDR)),
	URING(47, "SEND_ZC", WRITE, URING_MESSAGE(ADDRESS(ADDRESS, SQE_OFF, SQE_EXTRA))),
	URING(48, "SENDMSG_ZC", WRITE, URING_MESSAGE(ITEM(1, MESSAGE, SQE_ADDR))),
	URING(49, "READ_MULTISHOT", READ, FD(SQE_FD)),
	URING(55, "FTRUNCATE", SET, FD(SQE_FD), SHOWS(F(LENGTH, SQE_OFF))),
	URING(56, "BIND", BIND, FD(SQE_FD), BINDS_TO(SQE_ADDR, SQE_OFF)),
	URING(57, "LISTEN", LISTEN, FD(SQE_FD), SHOWS(F(BACKLOG, SQE_LEN))),
	URING(60, "READV_FIXED", READ, URING_READ),
	URING(61, "WRITEV_FIXED", WRITE, URING_WRITE),
};
// clang-format on

const size_t st_call_row_count = ST_COUNT(st_call_rows);
