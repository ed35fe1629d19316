/* How busy each CPU was over time, and which threads used them. */
#include "model/facts.h"
#include "model/named_sql.h"
#include "report/heat_map.h"

#include <inttypes.h>
#include <math.h>

enum {
	CPUS_IN_SUMMARY = 4,
};

/** How busy the CPU was in @count columns together; NAN if most of their time is not known. */
static double busy_percent(const struct td_cpu_use *use, const struct td_cpu_load *cpu, size_t first,
			   size_t count)
{
	struct td_load load = { 0 };
	for (size_t i = first; i < first + count; i++)
		td_load_add(&load, cpu->columns[i]);
	int64_t width = td_time_sub(td_column_start(&use->columns, first + count),
				    td_column_start(&use->columns, first));
	return load.known < width / 2 ? NAN : td_load_percent(load);
}

static struct td_error *add_chart(struct td_reporter *reporter, const struct td_cpu_use *use)
{
	td_scoped(vec) td_heat_rows rows = { 0 };
	td_vec_each(cpu, &use->cpus) {
		struct td_heat_row row = { (*cpu)->number };
		for (size_t i = 0; i < use->columns.count; i++)
			row.percents[i] = busy_percent(use, *cpu, i, 1);
		TD_TRY(td_vec_push(&rows, row));
	}
	return td_heat_map_add(reporter, &rows, "CPU use over time",
			       "busy: the stronger the color, the busier");
}

static void put_sparkline(const struct td_cpu_use *use, const struct td_cpu_load *cpu, struct td_buf *line)
{
	size_t step = use->columns.count / TD_SPARK_COLUMNS;
	for (size_t first = 0; first < use->columns.count; first += step)
		td_buf_puts(line, td_report_spark(busy_percent(use, cpu, first, step)));
}

static const char *command_for(struct td_reporter *reporter, const struct td_cpu_use *use, const char *query)
{
	td_scoped(buf) struct td_buf where = { 0 }, openings = { 0 }, slices = { 0 }, sql = { 0 };
	td_scope_where(&reporter->scope, &(struct td_scope_columns){ .cpu = "cpu", .buffer_id = "buffer_id" },
		       &where);
	td_vec_each(cpu, &use->cpus)
		if ((*cpu)->opening_time)
			td_sql_append(&openings, "%s(%lld, %lld, %lld)",
				      openings.size ? ", "
						    : " UNION ALL /* before each first switch */ VALUES ",
				      (*cpu)->number, (*cpu)->opening_utid, (*cpu)->opening_time);
	td_named_sql(&slices, TD_REPORT_SQL, "slices", use->columns.to, use->columns.to, use->columns.from,
		     where.data, openings.data);
	td_named_sql(&sql, TD_REPORT_SQL, query, slices.data);
	reporter->document->failed |= where.failed || openings.failed || slices.failed || sql.failed;
	return td_report_sql_command(reporter, td_buf_text(&sql));
}

static struct td_error *add_cpu_table(struct td_reporter *reporter, const struct td_cpu_use *use)
{
	static const struct td_column columns[] = {
		{ "cpu" },	 { "busy", TD_COLUMN_PERCENT }, { "known", TD_COLUMN_DURATION }, { "slices" },
		{ "over_time" },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	td_vec_each(each, &use->cpus) {
		const struct td_cpu_load *cpu = *each;
		td_scoped(buf) struct td_buf line = { 0 };
		put_sparkline(use, cpu, &line);
		TD_TRY(td_buf_check(&line));
		TD_TRY(td_table_add_row(
			table,
			TD_ROW(td_integer(cpu->number),
			       cpu->total.known ? td_real(td_load_percent(cpu->total)) : td_null(),
			       td_integer(cpu->total.known), td_integer(cpu->slices), td_text(line.data))));
	}
	TD_TRY(td_table_add_note(
		table, "Busy is the share of the known time in which a thread other than idle had the "
		       "CPU. Interrupts count with the thread that they interrupted."));
	const char *command = command_for(reporter, use, "use by cpu");
	td_document_add(
		reporter->document,
		(struct td_block){ TD_BLOCK_TABLE, .key = "by_cpu", .title = "By CPU",
				   .table = td_take(table), .command = command, .collapsed = true,
				   .summary = use->cpus.count <= CPUS_IN_SUMMARY ? CPUS_IN_SUMMARY : 0 });
	return NULL;
}

static struct td_error *add_thread_table(struct td_reporter *reporter, const struct td_cpu_use *use)
{
	static const struct td_column columns[] = {
		{ "pid" },
		{ "comm" },
		{ "total", TD_COLUMN_DURATION },
		{ "of_one_cpu", TD_COLUMN_PERCENT },
		{ "slices" },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	for (size_t i = 0; i < td_min(use->threads.count, reporter->options.rows); i++) {
		const struct td_thread_load *thread = use->threads.at[i];
		struct td_who who;
		TD_TRY(td_history_who(reporter->history, thread->utid, INT64_MAX, &who));
		double share = td_load_percent(
			(struct td_load){ thread->time, td_time_sub(reporter->to, reporter->from) });
		TD_TRY(td_table_add_row(table, TD_ROW(td_integer_if_known(thread->pid), td_text(who.comm),
						      td_integer(thread->time), td_real(share),
						      td_integer(thread->slices))));
	}
	const char *command = command_for(reporter, use, "use by thread");
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, .key = "by_thread", .title = "The busiest threads",
					   .table = td_take(table), .command = command });
	return NULL;
}

static void add_sentence(struct td_reporter *reporter, const struct td_cpu_use *use)
{
	struct td_document *document = reporter->document;
	const struct td_cpu_load *busiest = use->cpus.at[0];
	double busy = 0, known = 0;
	td_vec_each(cpu, &use->cpus) {
		busy += (*cpu)->total.busy;
		known += (*cpu)->total.known;
		if (td_load_percent((*cpu)->total) > td_load_percent(busiest->total))
			busiest = *cpu;
	}
	double window = (double)td_time_sub(reporter->to, reporter->from) * use->cpus.count;
	const char *text =
		td_document_string(document, "%.0f%% busy; the busiest is CPU %" PRId64 ", at %.0f%%.",
				   100 * busy / known, busiest->number, td_load_percent(busiest->total));
	if (known < 0.95 * window)
		text = td_document_string(document, "%s What ran is known for only %.0f%% of the time.", text,
					  100 * known / window);
	td_report_say(reporter, "%s", text);
}

struct td_error *td_report_cpus(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "cpus", "CPU use");
	if (!reporter->history->has_slices) {
		td_report_lack(reporter, "sched_switch events", "-e sched_switch");
		return NULL;
	}
	td_scoped(cpu_use) struct td_cpu_use use = { td_heat_map_columns(reporter) };
	TD_TRY(td_cpu_use_measure(reporter->history, &reporter->scope, &use));
	bool known = false;
	td_vec_each(cpu, &use.cpus)
		known |= (*cpu)->total.known > 0;
	if (!known) {
		td_report_say(reporter, "The trace does not tell what ran here.");
		return NULL;
	}
	struct td_facts facts;
	TD_TRY(td_model_facts(reporter->history->model, &facts));
	if (facts.only_tasks) {
		td_report_say(reporter,
			      "Only some tasks were recorded, so how busy the CPUs were is not known.");
		return add_thread_table(reporter, &use);
	}
	add_sentence(reporter, &use);
	TD_TRY(add_chart(reporter, &use));
	TD_TRY(add_cpu_table(reporter, &use));
	return use.threads.count ? add_thread_table(reporter, &use) : NULL;
}
