/* Any counter file: its encoding, and the choice of its parser. */
#include "fuzz/counter_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_counter_format(NULL, data, size);
}
