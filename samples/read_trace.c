/*
 * Print a trace's events in time order, with our own text for context switches.
 *
 *	cc read_trace.c $(pkg-config --cflags --libs tdanalyze) -o read_trace
 *	./read_trace trace.dat
 */
#include <inttypes.h>
#include <td/trace.h>

static int64_t number(const struct td_record *record, const char *name)
{
	int64_t value;
	return td_record_number(record, td_type_field(td_record_type(record), name), &value) ? value : -1;
}

static void print_switch(void *context, const struct td_record *record, FILE *out)
{
	long *switches = context;
	fprintf(out, "#%ld from %" PRId64 " to %" PRId64, ++*switches, number(record, "prev_pid"),
		number(record, "next_pid"));
}

static struct td_error *print_record(const struct td_record *record)
{
	if (td_record_lost_before(record))
		printf("CPU %u lost events here\n", td_record_cpu(record));
	printf("%" PRId64 " [%03u] %" PRId32 " %s: ", td_record_ts(record), td_record_cpu(record),
	       td_record_pid(record), td_record_name(record));
	struct td_error *error = td_record_print(record, stdout);
	putchar('\n');
	return error;
}

static struct td_error *print_trace(struct td_trace *trace)
{
	printf("%u CPUs, %u-bit, %s-endian\n", td_trace_cpu_count(trace), 8 * td_trace_long_size(trace),
	       td_trace_is_big_endian(trace) ? "big" : "little");

	static long switches;
	struct td_handler handler = TD_OPTIONS(td_handler, .print = print_switch, .context = &switches);
	struct td_error *error = NULL;
	if (td_trace_event_id(trace, "sched", "sched_switch") >= 0)
		error = td_trace_add_handler(trace, "sched", "sched_switch", &handler);

	while (!error) {
		const struct td_record *record;
		error = td_trace_next(trace, &record);
		if (!record)
			break;
		error = print_record(record);
	}
	return error;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s TRACE\n", argv[0]);
		return 2;
	}
	struct td_trace *trace;
	struct td_error *error = td_trace_open(argv[1], NULL, &trace);
	if (!error)
		error = print_trace(trace);

	int status = error ? 1 : td_trace_damage(trace) ? 3 : 0;
	if (status)
		fprintf(stderr, "%s\n", error ? td_error_message(error) : td_trace_damage(trace));
	td_error_free(error);
	td_trace_close(trace);
	return status;
}
