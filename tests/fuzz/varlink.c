#include "rpc.h"

static const struct sample samples[] = {
	{ ST_RPC_SENT, ST_STR_INIT("{\"method\":\"a.B\",\"more\":true}\0") },
	{ ST_RPC_SENT,
	  ST_STR_INIT("{\"parameters\":{\"a\":[\"\\\"\"]},\"method\":\"a.B\",\"oneway\":true}\0") },
	{ ST_RPC_SENT, ST_STR_INIT("{\"upgrade\":true,\"method\":\"a.B\"}\0") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("{\"continues\":true}\0") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("{\"error\":\"a.E\"}\0") },
	{ ST_RPC_RECEIVED, ST_STR_INIT("{}\0") },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return play_streams(data, size, samples, ST_COUNT(samples));
}
