#include "rpc.h"

static const struct sample samples[] = {
	{ ST_RPC_SENT, ST_STR_INIT("\0AUTH EXTERNAL 30\r\nBEGIN\r\n") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("OK 01\r\n") },
	{ ST_RPC_SENT,
	  ST_STR_INIT(
		  "l\1\0\1\1\0\0\0\1\0\0\0\x1a\0\0\0\1\1o\0\1\0\0\0/\0\0\0\0\0\0\0\3\1s\0\1\0\0\0M\0\0\0\0\0\0\0x") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("B\2\0\1\0\0\0\0\0\0\0\1\0\0\0\x08\5\1u\0\0\0\0\1") },
	{ ST_RPC_RECEIVED,
	  ST_STR_INIT("l\3\0\1\0\0\0\0\1\0\0\0\x18\0\0\0\5\1u\0\1\0\0\0\4\1s\0\7\0\0\0x.Error\0") },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return play_streams(data, size, samples, ST_COUNT(samples));
}
