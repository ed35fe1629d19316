/* Any input: unpacking it, and telling what it is. */
#include "fuzz/support.h"
#include "read/input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_scoped(fd) int fd = file_of(data, size);
	td_scoped(input) struct td_input input = { 0 };
	td_trace_recognised(fd);
	if (succeeds(td_input_open(path_of(fd).text, &input)))
		require(input.fd >= 0);
	return 0;
}
