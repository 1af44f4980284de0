// Filters, one a line.
#include "fuzz.h"

#include "../unit/sample.h"
#include "event/filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct st_str rest = { (const char *)data, size };
	struct st_filter filter = { 0 };
	struct st_view view = { .event = &sample_event };
	struct st_buf text = { 0 };
	struct st_error error;
	for (int count = 0; rest.size && count < 16; count++) {
		st_buf_set(&text, st_str_split(&rest, '\n'));
		st_filter_add(&filter, st_buf_c_str(&text), &error);
	}
	st_filter_describe(&filter, &text);
	st_filter_passes(&filter, &view);
	st_filter_free(&filter);
	st_view_free(&view);
	st_buf_free(&text);
	return 0;
}
