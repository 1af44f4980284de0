// File calls, and the names that they must be given.
#include "expect.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static char block[100];
static const struct iovec pieces[] = { { block, 3 }, { block + 3, 4 } };

static int create(const char *name)
{
	int fd = must(open(name, O_RDWR | O_CREAT, 0640));
	expect("FileIO/Create|~/%s|SUCCESS|given=%s;flags=O_RDWR|O_CREAT*;mode=0640;fd=%d", name,
	       name, fd);
	return fd;
}

static void make_folder(const char *name)
{
	must(mkdir(name, 0750));
	expect("FileIO/Create|~/%s|SUCCESS|mode=0750", name);
}

static int open_folder(const char *name)
{
	int fd = must(open(name, O_RDONLY | O_DIRECTORY));
	expect("FileIO/Open|~/%s|SUCCESS|flags=O_RDONLY*O_DIRECTORY;fd=%d", name, fd);
	return fd;
}

static void write_one(int fd, const char *path, const char *fields)
{
	must(write(fd, block, 1));
	expect("FileIO/Write|%s|SUCCESS|size=1;%s", path, fields);
}

static void read_and_write(void)
{
	const long long far = 5LL << 30;
	int fd = create("data");
	must(write(fd, block, 10));
	expect("FileIO/Write|~/data|SUCCESS|syscall=write;offset=0;size=10");
	must(writev(fd, pieces, 2));
	expect("FileIO/Write|~/data|SUCCESS|syscall=writev;offset=10;size=7");
	must(pwritev(fd, pieces, 2, 2));
	expect("FileIO/Write|~/data|SUCCESS|offset=2;size=7");
	must(pwritev2(fd, pieces, 1, -1, 0));
	expect("FileIO/Write|~/data|SUCCESS|syscall=pwritev2;offset=17;size=3");
	must(pread(fd, block, sizeof block, 15));
	expect("FileIO/Read|~/data|SUCCESS|syscall=pread64;offset=15;size=5");
	must(lseek(fd, 4, SEEK_SET));
	must(readv(fd, pieces, 2));
	expect("FileIO/Read|~/data|SUCCESS|syscall=readv;offset=4;size=7");
	must(preadv2(fd, pieces, 2, 18, 0));
	expect("FileIO/Read|~/data|SUCCESS|offset=18;size=2");
	must(fcntl(fd, F_SETFL, O_APPEND));
	write_one(fd, "~/data", "offset=20");
	must(fcntl(fd, F_SETFL, 0));
	must(pwritev2(fd, pieces, 1, 0, RWF_APPEND));
	expect("FileIO/Write|~/data|SUCCESS|offset=None;size=3");
	must(pwrite(fd, block, 1, far));
	expect("FileIO/Write|~/data|SUCCESS|offset=%lld;size=1", far);
	must(preadv(fd, pieces, 2, far));
	expect("FileIO/Read|~/data|SUCCESS|offset=%lld;size=1", far);
	must(fdatasync(fd));
	expect("FileIO/Flush|~/data|SUCCESS|syscall=fdatasync");
	must(close(fd));
	expect("FileIO/Close|~/data|SUCCESS|fd=%d", fd);
	must_fail(read(fd, block, 1));
	expect("FileIO/Read||EBADF|fd=%d", fd);
}

static void transfers(void)
{
	int from = create("from"), to = create("to"), ends[2];
	off_t at = 2, out = 50;
	must(write(from, block, 20));
	expect("FileIO/Write|~/from|SUCCESS|size=20");
	must(sendfile(to, from, &at, 5));
	expect("FileIO/Read|~/from|SUCCESS|syscall=sendfile*;offset=2;size=5");
	expect("FileIO/Write|~/to|SUCCESS|syscall=sendfile*;offset=0;size=5");
	must(dup2(to, from + 32)); // wants the same slot as `from`
	must(copy_file_range(from, &at, from + 32, &out, 100, 0));
	expect("FileIO/Read|~/from|SUCCESS|syscall=copy_file_range;offset=7;size=13");
	expect("FileIO/Write|~/to|SUCCESS|syscall=copy_file_range;offset=50;size=13");
	must(pipe(ends));
	expect("FileIO/Create|pipe:[*]|SUCCESS|");
	must(vmsplice(ends[1], pieces, 2, 0));
	expect("FileIO/Write|pipe:[*]|SUCCESS|syscall=vmsplice;size=7");
	must(splice(ends[0], NULL, to, NULL, 4, 0));
	expect("FileIO/Read|pipe:[*]|SUCCESS|syscall=splice;size=4");
	expect("FileIO/Write|~/to|SUCCESS|syscall=splice;offset=5;size=4");
	must(vmsplice(ends[0], pieces, 1, 0));
	expect("FileIO/Read|pipe:[*]|SUCCESS|syscall=vmsplice;size=3");
}

static void look_ups(void)
{
	struct statx details;
	struct open_how how = { .flags = O_WRONLY | O_CREAT | O_EXCL, .mode = 0600 };
	make_folder("top");
	int top = open_folder("top");
	int fd = must(syscall(SYS_openat2, top, "new", &how, sizeof how));
	expect("FileIO/Create|~/top/new|SUCCESS|syscall=openat2;given=new;flags=O_WRONLY|O_CREAT|O_EXCL;mode=0600");
	must(symlinkat("top/new", AT_FDCWD, "link"));
	expect("FileIO/Create|~/link|SUCCESS|target=top/new");
	must(open("link", O_RDONLY));
	expect("FileIO/Open|~/top/new|SUCCESS|given=link");
	must(readlinkat(top, "../link", block, sizeof block));
	expect("FileIO/QueryInfo|~/link|SUCCESS|given=../link;target=top/new");
	must_fail(openat(top, ".//missing/./../x", O_RDONLY));
	expect("FileIO/Open|~/top/missing/../x|ENOENT|given=.//missing/./../x");
	must(statx(top, "new", 0, STATX_SIZE, &details));
	expect("FileIO/QueryInfo|~/top/new|SUCCESS|syscall=statx");
	must(statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, &details));
	expect("FileIO/QueryInfo|~/top/new|SUCCESS|syscall=statx");
	must_fail(access("", F_OK));
	expect("FileIO/QueryInfo||ENOENT|access=F_OK");
	must_fail(syscall(SYS_openat, AT_FDCWD, 8, O_RDONLY));
	expect("FileIO/Open||EFAULT|");
	must(linkat(top, "new", AT_FDCWD, "hard", 0));
	expect("FileIO/Create|~/hard|SUCCESS|target=~/top/new");
	must(syscall(SYS_getdents64, top, block, sizeof block));
	expect("FileIO/DirEnum|~/top|SUCCESS|");
	must(renameat2(top, "new", AT_FDCWD, "moved", RENAME_NOREPLACE));
	expect("FileIO/Rename|~/top/new|SUCCESS|to=~/moved;flags=RENAME_NOREPLACE");
	must(unlinkat(AT_FDCWD, "top/", AT_REMOVEDIR));
	expect("FileIO/Delete|~/top|SUCCESS|");
}

static void attributes(void)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = 7, .l_len = 9 };
	struct statfs volume;
	int fd = create("file"), again = create("file");
	must(fchmod(fd, 0600));
	expect("FileIO/SetInfo|~/file|SUCCESS|syscall=fchmod;mode=0600");
	must(fchownat(AT_FDCWD, "file", getuid(), (gid_t)-1, 0));
	expect("FileIO/SetInfo|~/file|SUCCESS|owner=%d;group=-1", (int)getuid());
	must(ftruncate(fd, 5LL << 30));
	expect("FileIO/SetInfo|~/file|SUCCESS|length=%lld", 5LL << 30);
	must(futimens(fd, NULL));
	expect("FileIO/SetInfo|~/file|SUCCESS|syscall=utimensat*");
	must_fail(getxattr("file", "user.none", block, sizeof block));
	expect("FileIO/QueryInfo|~/file|E*|name=user.none");
	must(fstatfs(fd, &volume));
	expect("FileIO/QueryInfo|~/file|SUCCESS|syscall=fstatfs*");
	must_fail(ioctl(fd, TIOCGWINSZ, block));
	expect("FileIO/FSControl|~/file|ENOTTY|request=TIOCGWINSZ");
	must(fcntl(fd, F_SETLK, &range));
	expect("FileIO/Lock|~/file|SUCCESS|command=F_SETLK;lock=F_WRLCK;offset=7;length=9");
	must(flock(fd, LOCK_EX));
	expect("FileIO/Lock|~/file|SUCCESS|lock=LOCK_EX");
	must_fail(flock(again, LOCK_SH | LOCK_NB));
	expect("FileIO/Lock|~/file|EAGAIN|lock=LOCK_SH|LOCK_NB");
	void *address = mmap(NULL, 100, PROT_READ, MAP_SHARED, fd, 65536);
	expect("FileIO/Map|~/file|SUCCESS|address=%p;offset=65536;length=100;protection=PROT_READ;flags=MAP_SHARED",
	       address);
	must(munmap(mmap(NULL, 100, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, fd, 0), 100));
}

// One descriptor, while the world changes around it.
static void renames(void)
{
	make_folder("a");
	make_folder("a/b");
	int fd = create("a/b/file"), copy = must(dup(fd));
	write_one(copy, "~/a/b/file", "");
	must(rename("a/b/file", "a/b/name"));
	expect("FileIO/Rename|~/a/b/file|SUCCESS|to=~/a/b/name");
	write_one(fd, "~/a/b/name", "");
	must(chdir("a/b"));
	expect("FileIO/QueryInfo|~/a/b|SUCCESS|syscall=chdir");
	must(rename("../../a", "../../z"));
	expect("FileIO/Rename|~/a|SUCCESS|to=~/z");
	write_one(copy, "~/z/b/name", "");
	must(unlink("name"));
	expect("FileIO/Delete|~/z/b/name|SUCCESS|");
	write_one(fd, "~/z/b/name", "deleted=True");
	must(chdir("../.."));
	expect("FileIO/QueryInfo|~|SUCCESS|");
	must(dup2(create("looks (deleted)"), fd));
	write_one(fd, "~/looks (deleted)", "deleted=None");
	must(dup2(must(eventfd(0, 0)), fd));
	must(eventfd_write(fd, 1));
	expect("FileIO/Write|anon_inode:[eventfd]|SUCCESS|size=8;offset=None");
	must(dup2(must(memfd_create("scratch", 0)), fd));
	expect("FileIO/Create|/memfd:scratch|SUCCESS|");
	write_one(fd, "/memfd:scratch", "offset=0;deleted=None");
}

static int pass_descriptor(const int ends[2], int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = { 0 };
	struct msghdr message = { .msg_iov = (struct iovec *)pieces,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof control };
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof fd),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof fd);
	must(sendmsg(ends[0], &message, 0));
	expect("FileIO/Write|socket:[*]|SUCCESS|syscall=sendmsg;size=3");
	must(recvmsg(ends[1], &message, 0));
	expect("FileIO/Read|socket:[*]|SUCCESS|syscall=recvmsg;size=3");
	memcpy(&fd, CMSG_DATA(rights), sizeof fd);
	return fd;
}

static void shared_descriptors(void)
{
	int ends[2], fd = create("shared");
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	expect("FileIO/Create|socket:[*]|SUCCESS|syscall=socketpair");
	write_one(pass_descriptor(ends, fd), "~/shared", "offset=0");
	must(fcntl(fd, F_SETFD, FD_CLOEXEC));
	must(dup2(fd, 9));
	pid_t child = must(fork());
	if (child == 0)
		_exit(write(fd, block, 1) != 1 ||
		      execl("/proc/self/exe", "files", "--after-exec", NULL));
	must(waitpid(child, NULL, 0));
	expect("FileIO/Write|~/shared|SUCCESS|offset=1");
	expect("FileIO/Write|~/shared|SUCCESS|offset=2");
	expect("FileIO/Write||EBADF|fd=%d", fd);
}

static int after_exec(void)
{
	return write(9, block, 1) != 1 || write(3, block, 1) == 1;
}

// Longer than any buffer that is not PATH_MAX, and then deeper than PATH_MAX itself.
static void long_paths(void)
{
	char path[PATH_MAX] = "", name[NAME_MAX + 1] = "";
	size_t size = 0;
	for (int depth = 0; depth < 100; depth++) {
		size += (size_t)snprintf(path + size, sizeof path - size, "%s%037d",
					 depth ? "/" : "", depth);
		if (depth == 99)
			make_folder(path);
		else if (mkdir(path, 0750) == 0)
			expect("FileIO/Create|~/*%037d|SUCCESS|", depth);
	}
	int folder = open_folder(path);
	memset(name, 'n', NAME_MAX);
	must_fail(openat(folder, name, O_RDONLY));
	expect("FileIO/Open|~/%s/%s|ENOENT|truncated=None", path, name);
	must(mkdirat(folder, name, 0750));
	expect("FileIO/Create|~/%s/%s|SUCCESS|", path, name);
	folder = must(openat(folder, name, O_RDONLY));
	expect("FileIO/Open|*|SUCCESS|");
	must(openat(folder, name, O_RDWR | O_CREAT, 0600));
	expect("FileIO/Create|...*|SUCCESS|truncated=True");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "read_and_write", read_and_write },
		{ "transfers", transfers },
		{ "look_ups", look_ups },
		{ "attributes", attributes },
		{ "renames", renames },
		{ "shared_descriptors", shared_descriptors },
		{ "long_paths", long_paths },
		{ 0 },
	};
	return argc < 2				      ? 2
	       : strcmp(argv[1], "--after-exec") == 0 ? after_exec()
						      : run_scenario(argv, scenarios);
}
