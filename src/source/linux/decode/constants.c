#include "source/linux/decode/constants.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/falloc.h>
#include <linux/fs.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// clang-format off
#define N(constant) { .value = (constant), .name = ST_STR_INIT(#constant) }
#define AS(number, text) { .value = (number), .name = ST_STR_INIT(text) }
#define WITHIN(bits, constant) { .value = (constant), .name = ST_STR_INIT(#constant), .mask = (bits) }
#define MAP(id, is_bits, ...) \
	static const struct st_name id##_list[] = { __VA_ARGS__ }; \
	const struct st_value_map st_##id##_names = { id##_list, ST_COUNT(id##_list), is_bits }
#define VALUES(id, ...) MAP(id, false, __VA_ARGS__)
#define BITS(id, ...) MAP(id, true, __VA_ARGS__)

// The C library defines this as 0 for 64-bit programs, but 32-bit ones pass it.
#ifdef __aarch64__
#define KERNEL_O_LARGEFILE 0400000
#else
#define KERNEL_O_LARGEFILE 0100000
#endif

// A flag that includes another comes before it.
BITS(open, WITHIN(O_ACCMODE, O_RDONLY), WITHIN(O_ACCMODE, O_WRONLY), WITHIN(O_ACCMODE, O_RDWR),
     N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK), N(O_SYNC),
     N(O_DSYNC), N(O_ASYNC), N(O_DIRECT), AS(KERNEL_O_LARGEFILE, "O_LARGEFILE"), N(O_TMPFILE),
     N(O_DIRECTORY), N(O_NOFOLLOW), N(O_NOATIME), N(O_CLOEXEC), N(O_PATH));
BITS(protection, N(PROT_NONE), N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC));
BITS(map, WITHIN(MAP_TYPE, MAP_SHARED), WITHIN(MAP_TYPE, MAP_PRIVATE),
     WITHIN(MAP_TYPE, MAP_SHARED_VALIDATE), N(MAP_FIXED), N(MAP_DENYWRITE), N(MAP_LOCKED),
     N(MAP_NORESERVE), N(MAP_POPULATE), N(MAP_NONBLOCK), N(MAP_HUGETLB), N(MAP_SYNC),
     N(MAP_FIXED_NOREPLACE));
BITS(message, N(MSG_OOB), N(MSG_PEEK), N(MSG_DONTROUTE), N(MSG_TRUNC), N(MSG_DONTWAIT), N(MSG_EOR),
     N(MSG_WAITALL), N(MSG_CONFIRM), N(MSG_ERRQUEUE), N(MSG_NOSIGNAL), N(MSG_MORE),
     N(MSG_WAITFORONE), N(MSG_ZEROCOPY), N(MSG_FASTOPEN), N(MSG_CMSG_CLOEXEC));
BITS(unlink, N(AT_REMOVEDIR));
BITS(rename, N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT));
BITS(close, N(CLOSE_RANGE_UNSHARE), N(CLOSE_RANGE_CLOEXEC));
BITS(allocate, N(FALLOC_FL_KEEP_SIZE), N(FALLOC_FL_PUNCH_HOLE), N(FALLOC_FL_COLLAPSE_RANGE),
     N(FALLOC_FL_ZERO_RANGE), N(FALLOC_FL_INSERT_RANGE), N(FALLOC_FL_UNSHARE_RANGE));
BITS(access, N(F_OK), N(R_OK), N(W_OK), N(X_OK));
BITS(flock, N(LOCK_SH), N(LOCK_EX), N(LOCK_UN), N(LOCK_NB));

VALUES(lock_command, N(F_GETLK), N(F_SETLK), N(F_SETLKW), AS(12, "F_GETLK"), AS(13, "F_SETLK"),
       AS(14, "F_SETLKW"), N(F_OFD_GETLK), N(F_OFD_SETLK), N(F_OFD_SETLKW), N(F_SETLEASE));
VALUES(lock_type, N(F_RDLCK), N(F_WRLCK), N(F_UNLCK));
VALUES(ioctl, N(TCGETS), N(TCSETS), N(TCSETSW), N(TCSETSF), N(TCGETS2), N(TCSETS2), N(TCFLSH),
       N(TIOCGWINSZ), N(TIOCSWINSZ), N(TIOCGPGRP), N(TIOCSPGRP), N(TIOCSCTTY), N(TIOCNOTTY),
       N(TIOCGPTN), N(TIOCSPTLCK), N(TIOCGPTPEER), N(FIONREAD), N(FIONBIO), N(FIOCLEX), N(FIONCLEX),
       N(FIOASYNC), N(FICLONE), N(FICLONERANGE), N(FIDEDUPERANGE), N(FIFREEZE), N(FITHAW), N(FITRIM),
       N(FS_IOC_GETFLAGS), N(FS_IOC_SETFLAGS), N(FS_IOC_FSGETXATTR), N(FS_IOC_FSSETXATTR),
       N(BLKGETSIZE64), N(BLKSSZGET), N(BLKDISCARD), N(BLKFLSBUF), N(BLKRRPART));
VALUES(advice, N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM), N(POSIX_FADV_SEQUENTIAL),
       N(POSIX_FADV_WILLNEED), N(POSIX_FADV_DONTNEED), N(POSIX_FADV_NOREUSE));
VALUES(shutdown, N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR));

// Real-time signals go by the kernel's numbers, since each C library reserves a different few.
#define RT(number) AS(number, "SIG" #number)
VALUES(signal, N(SIGHUP), N(SIGINT), N(SIGQUIT), N(SIGILL), N(SIGTRAP), N(SIGABRT), N(SIGBUS),
       N(SIGFPE), N(SIGKILL), N(SIGUSR1), N(SIGSEGV), N(SIGUSR2), N(SIGPIPE), N(SIGALRM), N(SIGTERM),
       N(SIGSTKFLT), N(SIGCHLD), N(SIGCONT), N(SIGSTOP), N(SIGTSTP), N(SIGTTIN), N(SIGTTOU), N(SIGURG),
       N(SIGXCPU), N(SIGXFSZ), N(SIGVTALRM), N(SIGPROF), N(SIGWINCH), N(SIGIO), N(SIGPWR), N(SIGSYS),
       RT(32), RT(33), RT(34), RT(35), RT(36), RT(37), RT(38), RT(39), RT(40), RT(41), RT(42), RT(43),
       RT(44), RT(45), RT(46), RT(47), RT(48), RT(49), RT(50), RT(51), RT(52), RT(53), RT(54), RT(55),
       RT(56), RT(57), RT(58), RT(59), RT(60), RT(61), RT(62), RT(63), RT(64));
// clang-format on
