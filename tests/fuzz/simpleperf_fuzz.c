/* simpleperf stat. */
#include "fuzz/counter_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_counter_format(&td_simpleperf_format, data, size);
}
