#include "rpc.h"

static const struct sample samples[] = {
	{ ST_RPC_SENT, ST_STR_INIT("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n") },
	{ ST_RPC_SENT, ST_STR_INIT("\0\0\x19\1\4\0\0\0\1\x83\x44\4/s/m\x5f\020application/grpc") },
	{ ST_RPC_SENT,
	  ST_STR_INIT("\0\0\x08\1\x28\0\0\0\3\1\0\0\0\0\1\x82\0\0\0\1\x09\4\0\0\0\3\x84") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\0\0\x10\1\5\0\0\0\1\x88\x40\x0bgrpc-status\0015") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\0\0\1\1\4\0\0\0\3\x88\0\0\1\0\1\0\0\0\3x") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\0\0\6\5\4\0\0\0\1\0\0\0\2\x82\x84") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\0\0\4\3\0\0\0\0\1\0\0\0\x08") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("\0\0\x08\7\0\0\0\0\0\0\0\0\1\0\0\0\0") },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return play_streams(data, size, samples, ST_COUNT(samples));
}
