// Reading kernel memory. With ST_DIRECT_READS, `config` must have been declared.
#pragma once

#ifdef ST_DIRECT_READS
extern void *bpf_rdonly_cast(const void *object, uint32_t type) __ksym;

// Since Linux 6.2 this compiles to one guarded load, where the helper below is a call.
static __always_inline uint64_t peek(const void *address)
{
	return *(const uint64_t *)bpf_rdonly_cast(address, config.word_type);
}
#else
static __always_inline uint64_t peek(const void *address)
{
	uint64_t word;
	bpf_probe_read_kernel(&word, sizeof word, address);
	return word;
}
#endif

// A member of a kernel structure, or 0 if the pointer is bad. To the verifier the result is a
// plain number, so it can be hashed, stored and passed to a global function.
#define GET(pointer, member) ((typeof((pointer)->member))peek(&(pointer)->member))
