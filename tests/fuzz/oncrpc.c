#include "rpc.h"

#define CALL "xid!\0\0\0\0\0\0\0\2\0\1\x86\xa3\0\0\0\3\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define ACCEPTED "xid!\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\4verf\0\0\0\0"
#define DENIED "xid!\0\0\0\1\0\0\0\1\0\0\0\1\0\0\0\1"

static const struct sample samples[] = {
	{ ST_RPC_SENT, ST_STR_INIT("\x80\0\0\x28" CALL) },
	{ ST_RPC_SENT, ST_STR_INIT("\0\0\0\x28" CALL "\x80\0\0\1x") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\x80\0\0\x1c" ACCEPTED) },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\x80\0\0\x14" DENIED) },
	{ ST_RPC_SENT, ST_STR_INIT(CALL) },
	{ ST_RPC_RECEIVED, ST_STR_INIT(ACCEPTED) },
	{ ST_RPC_RECEIVED, ST_STR_INIT(DENIED) },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_str bytes = { (const char *)data, size };
	struct st_rpc_programs programs = { 0 };
	require(st_rpc_programs_parse(&programs, bytes));
	play(ST_RPC_DATAGRAMS, &programs, bytes, samples, ST_COUNT(samples));
	st_rpc_programs_free(&programs);
	return play_streams(data, size, samples, ST_COUNT(samples));
}
