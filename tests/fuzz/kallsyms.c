#include "symbols/kernel.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Every range that was indexed must lead back to a line with a name.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_kernel_symbols symbols = { 0 };
	st_kernel_symbols_parse(&symbols, (struct st_str){ (const char *)data, size });
	const struct st_range *ranges = (const void *)symbols.ranges.items.data;
	for (size_t i = 0; i < symbols.ranges.items.size / sizeof *ranges; i++) {
		struct st_kernel_frame frame;
		if (st_kernel_symbols_find(&symbols, ranges[i].start, false, &frame) &&
		    (frame.offset || !frame.module.size || !frame.function.size ||
		     !memmem(data, size, frame.function.data, frame.function.size)))
			abort();
	}
	st_kernel_symbols_free(&symbols);
	return 0;
}
