/* A trace.dat file: its container, options, formats, pages and fields. */
#include "fuzz/support.h"
#include "read/trace.h"

enum {
	SEEK_EVERY = 16,
	MAX_RECORDS = 2000,
};

static void check_record(struct td_trace *trace, const struct td_record *record, unsigned index)
{
	static FILE *nowhere;
	nowhere = nowhere ?: fopen("/dev/null", "w");
	require(record->cpu < td_trace_cpu_count(trace) && record->buffer < td_trace_buffer_count(trace));
	require(succeeds(td_record_print(record, nowhere)));
	const struct td_record *again;
	if (index % SEEK_EVERY == 0 && succeeds(td_trace_read_at(trace, td_record_offset(record), &again)))
		require(again->cpu == record->cpu && again->buffer == record->buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_scoped(fd) int fd = file_of(data, size);
	td_scoped(trace) struct td_trace *trace = NULL;
	if (!succeeds(td_trace_open(path_of(fd).text, NULL, &trace)))
		return 0;
	const struct td_record *record;
	for (unsigned i = 0; i < MAX_RECORDS && succeeds(td_trace_next(trace, &record)) && record; i++)
		check_record(trace, record, i);
	td_scoped(buf) struct td_buf symbols = { 0 };
	succeeds(td_trace_kallsyms(trace, &symbols));
	return 0;
}
