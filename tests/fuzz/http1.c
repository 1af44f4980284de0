#include "rpc.h"

static const struct sample samples[] = {
	{ ST_RPC_SENT, ST_STR_INIT("GET /a?b HTTP/1.1\r\n\r\n") },
	{ ST_RPC_SENT, ST_STR_INIT("POST http://u@h/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nxx") },
	{ ST_RPC_SENT, ST_STR_INIT("HEAD / HTTP/1.0\r\n\r\n") },
	{ ST_RPC_SENT, ST_STR_INIT("CONNECT h:1 HTTP/1.1\r\n\r\n") },
	{ ST_RPC_RECEIVED,
	  ST_STR_INIT("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("HTTP/1.1 100\r\n\r\nHTTP/1.1 404\r\n\r\n") },
	{ ST_RPC_RECEIVED,
	  ST_STR_INIT("HTTP/1.1 101\r\nUpgrade: h2c\r\n\r\n\0\0\1\1\5\0\0\0\1\x88") },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return play_streams(data, size, samples, ST_COUNT(samples));
}
