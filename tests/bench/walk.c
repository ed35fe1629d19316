/* The floor under any import: decompress, walk and merge a trace, and do nothing with its records. */
#include "read/input.h"
#include "read/trace.h"

#include <inttypes.h>

static struct td_error *walk(const char *path)
{
	struct td_input opened;
	TD_TRY(td_input_open(path, &opened));
	td_scoped(input) struct td_input input = opened;
	td_scoped(trace) struct td_trace *trace = NULL;
	TD_TRY(td_trace_open_fd(input.fd, &(struct td_read_options){ 0 }, &trace));
	uint64_t events = 0;
	for (const struct td_record *record;; events += record->type != NULL) {
		TD_TRY(td_trace_merge_next(trace, &record));
		if (!record)
			break;
	}
	printf("%" PRIu64 " events in %" PRIu64 " bytes of pages\n", events, td_trace_info(trace)->data_size);
	return NULL;
}

int main(int argc, char **argv)
{
	td_scoped(error) struct td_error *error = walk(argc > 1 ? argv[1] : "trace.dat");
	if (error)
		fprintf(stderr, "walk: %s\n", td_error_message(error));
	return error != NULL;
}
