// Finds out from outside what a thread's descriptors refer to, as the eBPF programs do from inside.
#pragma once

#include "source/linux/proc/proc.h"

// One serves probe after probe. A zeroed one is ready.
struct st_probe {
	// What was found. The owner fills in the record's thread, time and slot.
	struct st_name_record record;
	struct st_str tail;
	bool seekable;
	struct st_endpoints endpoints;
	uint8_t tcp_state; // as in <netinet/tcp.h>

	struct st_buf link; // as /proc has it
	struct st_buf text, scratch;
};

// Reads the link into `probe->link`, which is enough to tell whether it has changed.
bool st_probe_link(struct st_probe *probe, struct st_proc_path path);
// After st_probe_link. `fd` is -1 if the link is no descriptor.
void st_probe_describe(struct st_probe *probe, uint32_t pid, uint32_t tid, struct st_proc_path path,
		       int fd);
// Both steps, for a descriptor.
bool st_probe_fd(struct st_probe *probe, uint32_t pid, uint32_t tid, int fd);
void st_probe_free(struct st_probe *probe);

// Our own descriptor for a process's socket, or -1: containers often refuse this.
int st_probe_borrow_socket(uint32_t pid, int fd, uint64_t inode);
void st_probe_socket(struct st_probe *probe, uint32_t pid, uint32_t tid, int fd);
// The inode of a Unix socket's peer in our network namespace, or 0.
uint64_t st_probe_unix_peer(uint64_t inode);
