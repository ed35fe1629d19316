/* perf stat's default text. */
#include "fuzz/counter_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_counter_format(&td_perf_text_format, data, size);
}
