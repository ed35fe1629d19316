/* A filter expression, tried on the first records of a sample. */
#include "fuzz/support.h"
#include "read/filter.h"

enum {
	RECORDS = 40,
};

/* The C library's regcomp() has no limits on repetition and back references. */
static bool is_costly_pattern(const char *expression)
{
	return strchr(expression, '\\') || strstr(expression, "**");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct td_trace *trace;
	if (!trace)
		require(succeeds(td_trace_open("samples/traces/stacks.dat", NULL, &trace)));
	td_scoped(free) char *expression = strndup((const char *)data, size);
	td_scoped(filter) struct td_filter *filter = NULL;
	if (is_costly_pattern(expression) ||
	    !succeeds(td_filter_new(trace, (const char *[]){ expression, NULL }, &filter)))
		return 0;
	td_trace_rewind(trace);
	const struct td_record *record;
	for (unsigned i = 0; i < RECORDS && succeeds(td_trace_next(trace, &record)) && record; i++)
		td_filter_keeps(filter, record);
	return 0;
}
