/* A text trace: its lines, heads and bodies, and the records made from them. */
#include "fuzz/support.h"
#include "read/formats.h"
#include "read/text/text.h"

static struct td_error *check_line(void *last, uint64_t number, struct td_bytes line)
{
	require(number > *(uint64_t *)last && line.size <= TD_MAX_LINE);
	*(uint64_t *)last = number;
	return NULL;
}

/* Only a field that is marked so may be missing. */
static void check_record(const struct td_trace *trace, const struct td_record *record)
{
	static FILE *nowhere;
	nowhere = nowhere ?: fopen("/dev/null", "w");
	require(record->cpu < td_trace_cpu_count(trace) && record->buffer < td_trace_buffer_count(trace));
	require(succeeds(td_record_print(record, nowhere)));
	for (size_t i = 0; !record->type->format && i < record->type->field_count; i++) {
		const struct td_field *field = &record->type->fields[i];
		require(field->is_optional || td_field_bytes(field, record).data);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	td_trace_format_of((struct td_bytes){ data, size });
	td_scoped(fd) int fd = file_of(data, size);
	td_scoped(trace) struct td_trace *trace = NULL;
	if (!succeeds(td_trace_open(path_of(fd).text, NULL, &trace)))
		return 0;
	for (const struct td_record *record; succeeds(td_trace_next(trace, &record)) && record;)
		check_record(trace, record);
	td_scoped(buf) struct td_buf symbols = { 0 };
	require(succeeds(td_trace_kallsyms(trace, &symbols)));
	require(succeeds(td_trace_unread_lines(trace, check_line, &(uint64_t){ 0 })));
	return 0;
}
