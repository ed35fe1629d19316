/* A perf.data file: its header, features, records, stacks and the order of its events. */
#include "fuzz/support.h"
#include "read/trace.h"

enum {
	MAX_RECORDS = 2000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_scoped(fd) int fd = file_of(data, size);
	td_scoped(trace) struct td_trace *trace = NULL;
	const struct td_read_options options = { .unwind = true, .sysroot = "samples/perf/perf-sysroot" };
	if (!succeeds(td_trace_open_fd(fd, &options, &trace)) || !td_trace_info(trace)->tasks)
		return 0;
	const struct td_record *record;
	int64_t last_ts = INT64_MIN;
	for (unsigned i = 0; i < MAX_RECORDS && succeeds(td_trace_merge_next(trace, &record)) && record;
	     i++) {
		require(record->cpu < td_trace_info(trace)->cpu_count);
		if (!record->type)
			continue;
		require(record->ts >= last_ts);
		last_ts = record->ts;
		for (size_t field = 0; field < record->type->field_count; field++)
			td_field_bytes(&record->type->fields[field], record);
	}
	td_scoped(buf) struct td_buf symbols = { 0 };
	succeeds(td_trace_kallsyms(trace, &symbols));
	return 0;
}
