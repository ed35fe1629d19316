/* <td/trace.h> on the samples. Counts are those that trace-cmd report gives. */
#include "support/check.h"

#include <string.h>
#include <td/trace.h>

TD_DEFINE_DROP(trace, struct td_trace, td_trace_close)

static struct td_trace *open_sample(const char *path)
{
	struct td_trace *trace;
	assert_ok(td_trace_open(path, NULL, &trace));
	return trace;
}

static const struct td_record *next(struct td_trace *trace)
{
	const struct td_record *record;
	assert_ok(td_trace_next(trace, &record));
	return record;
}

static const struct td_record *next_named(struct td_trace *trace, const char *name)
{
	for (const struct td_record *record; (record = next(trace));)
		if (strcmp(td_record_name(record), name) == 0)
			return record;
	cr_assert_fail("no %s", name);
	abort();
}

static const struct td_field *field(const struct td_record *record, const char *name)
{
	return td_type_field(td_record_type(record), name);
}

Test(trace_api, describes_the_machine)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/arch-i686-lost.dat");
	cr_assert_eq(td_trace_cpu_count(trace), 4);
	cr_assert_eq(td_trace_long_size(trace), 4);
	cr_assert_not(td_trace_is_big_endian(trace));
	cr_assert_str_eq(td_trace_buffer_name(trace, 0), "");
	cr_assert_null(td_trace_buffer_name(trace, td_trace_buffer_count(trace)));
	struct td_trace *none;
	assert_fails(td_trace_open("samples/absent.dat", NULL, &none), TD_E_IO, "samples/absent.dat");
}

Test(trace_api, the_merge_is_made_of_each_cpus_records)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/instances.dat");
	int64_t count = 0, latest = 0;
	bool agree = true;
	for (const struct td_record *record; (record = next(trace)); count++) {
		const struct td_record *peeked, *read;
		unsigned buffer = td_record_buffer(record), cpu = td_record_cpu(record);
		agree &= !td_trace_peek_cpu(trace, buffer, cpu, &peeked) &&
			 !td_trace_read_cpu(trace, buffer, cpu, &read) &&
			 td_record_offset(peeked) == td_record_offset(record) &&
			 td_record_offset(read) == td_record_offset(record) && td_record_ts(record) >= latest;
		latest = td_record_ts(record);
	}
	cr_assert(agree);
	cr_assert_eq(count, 7319);
	cr_assert_null(td_trace_damage(trace));
	const struct td_record *record;
	assert_ok(td_trace_peek_cpu(trace, 0, 0, &record));
	cr_assert_null(record);
	assert_fails(td_trace_read_cpu(trace, 0, 4, &record), TD_E_INVALID, "CPU 4");
	td_trace_rewind(trace);
	assert_ok(td_trace_read_cpu(trace, 0, 0, &record));
	cr_assert(record && next(trace));
}

Test(trace_api, an_offset_finds_its_record_in_any_handle)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/sched-mix.dat");
	td_scoped(trace) struct td_trace *other = open_sample("samples/traces/sched-mix.dat");
	const struct td_record *record, *found;
	for (unsigned i = 0; (record = next(trace)); i++) {
		if (i % 2003)
			continue;
		assert_ok(td_trace_read_at(other, td_record_offset(record), &found));
		cr_assert(td_record_ts(found) == td_record_ts(record) &&
			  td_record_pid(found) == td_record_pid(record));
		assert_fails(td_trace_read_at(trace, td_record_offset(record) + 1, &found), TD_E_NOT_FOUND,
			     "offset");
	}
	assert_fails(td_trace_read_at(trace, UINT64_MAX, &found), TD_E_NOT_FOUND, "offset");
}

Test(trace_api, tells_of_lost_events)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/lost.dat");
	int64_t counted = 0, uncounted = 0;
	for (const struct td_record *record; (record = next(trace));) {
		counted += td_max(td_record_lost_before(record), 0);
		uncounted += td_record_lost_before(record) < 0;
	}
	cr_assert(counted == 13497 && uncounted == 1);
}

Test(trace_api, reads_fields_by_their_class)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/stacks.dat");
	const struct td_record *record = next_named(trace, "sched_switch");
	const struct td_event_type *type = td_record_type(record);
	cr_assert_eq(td_type_id(type), td_trace_event_id(trace, "sched", "sched_switch"));
	cr_assert_eq(td_trace_event_id(trace, "irq", "sched_switch"), -1);
	cr_assert_str_eq(td_field_name(td_type_field_at(type, td_type_common_count(type))), "prev_comm");
	cr_assert_null(td_type_field_at(type, td_type_field_count(type)));

	int64_t number;
	size_t size;
	cr_assert(td_record_number(record, field(record, "prev_pid"), &number) &&
		  number == td_record_pid(record));
	cr_assert_not(td_record_number(record, field(record, "prev_comm"), &number));
	cr_assert_null(td_record_string(record, field(record, "absent"), &size));
	cr_assert(td_record_bytes(record, field(record, "prev_comm"), &size) && size == 16);
	cr_assert(td_record_string(record, field(record, "prev_comm"), &size) && size > 0 && size < 16);

	record = next_named(trace, "kernel_stack");
	uint64_t frames[2];
	cr_assert(td_record_number(record, field(record, "size"), &number));
	cr_assert_eq(td_record_stack(record, field(record, "caller"), frames, 2), (size_t)number);
	cr_assert_eq(frames[1] >> 32, UINT32_MAX);
}

static bool count_three(void *count, const struct td_record *record)
{
	cr_assert_str_eq(td_record_name(record), "sched_switch");
	return ++*(int *)count < 3;
}

static void print_count(void *count, const struct td_record *record, FILE *out)
{
	fprintf(out, "%s %d;", td_type_system(td_record_type(record)), *(int *)count);
}

Test(trace_api, handlers_visit_and_print)
{
	td_scoped(trace) struct td_trace *trace = open_sample("samples/traces/arch-s390x.dat");
	int count = 0;
	struct td_handler handler =
		TD_OPTIONS(td_handler, .visit = count_three, .print = print_count, .context = &count);
	assert_fails(td_trace_add_handler(trace, NULL, "absent", &handler), TD_E_NOT_FOUND, "absent");
	assert_ok(td_trace_add_handler(trace, NULL, "sched_switch", &handler));
	assert_ok(td_trace_dispatch(trace));

	char text[64] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	assert_ok(td_record_print(next_named(trace, "sched_switch"), out));
	assert_ok(td_record_print(next_named(trace, "softirq_entry"), out));
	fclose(out);
	cr_assert(strncmp(text, "sched 3;vec=", 12) == 0, "%s", text);
}
