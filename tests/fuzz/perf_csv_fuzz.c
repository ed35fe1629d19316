/* perf stat -x. */
#include "fuzz/counter_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_counter_format(&td_perf_csv_format, data, size);
}
