/* How busy each CPU was over time, and which threads used them. */
#include "report/report.h"

#include <inttypes.h>

enum {
	MOST_COLUMNS = 120,
	SPARK_COLUMNS = 40, // divides the number of columns
	MOST_CELLS = 4000,
	CPUS_IN_SUMMARY = 4,
};

struct use {
	int64_t busy, known; // known is the time of which the trace tells what ran
};

struct cpu {
	int64_t number, slices;
	struct use total, columns[MOST_COLUMNS];
};

struct thread {
	int64_t utid, pid, time, slices;
};

struct tally {
	struct td_reporter *reporter;
	size_t column_count;
	struct td_map cpus, threads; // by number, and by utid
	TD_VEC(struct cpu *) cpu_list;
	TD_VEC(struct thread *) thread_list;
	struct td_arena arena;
};

static void td_drop_tally(struct tally *tally)
{
	td_map_free(&tally->cpus);
	td_map_free(&tally->threads);
	td_vec_free(&tally->cpu_list);
	td_vec_free(&tally->thread_list);
	td_arena_free(&tally->arena);
}

static struct td_error *list_cpus(struct tally *tally)
{
	td_vec_each(number, &tally->reporter->history->cpus) {
		if (!td_ranges_hold(&tally->reporter->scope.cpus, *number))
			continue;
		struct cpu *cpu = td_arena_alloc(&tally->arena, sizeof(*cpu));
		TD_TRY(cpu ? td_map_put(&tally->cpus, *number, cpu) : td_error_nomem());
		cpu->number = *number;
		TD_TRY(td_vec_push(&tally->cpu_list, cpu));
	}
	tally->column_count =
		tally->cpu_list.count * MOST_COLUMNS > MOST_CELLS ? SPARK_COLUMNS : MOST_COLUMNS;
	return NULL;
}

static int64_t column_start(const struct tally *tally, size_t column)
{
	const struct td_reporter *reporter = tally->reporter;
	int64_t span = td_time_sub(reporter->to, reporter->from), count = tally->column_count;
	return reporter->from + span / count * (int64_t)column + span % count * (int64_t)column / count;
}

static void add_use(struct use *use, int64_t time, bool busy)
{
	use->known = td_time_add(use->known, time);
	use->busy = td_time_add(use->busy, busy ? time : 0);
}

static struct td_error *charge_thread(struct tally *tally, const struct td_sample *slice, int64_t time)
{
	struct thread *thread = td_map_get(&tally->threads, slice->utid);
	if (!thread) {
		thread = td_arena_alloc(&tally->arena, sizeof(*thread));
		TD_TRY(thread ? td_map_put(&tally->threads, slice->utid, thread) : td_error_nomem());
		*thread = (struct thread){ slice->utid, slice->pid };
		TD_TRY(td_vec_push(&tally->thread_list, thread));
	}
	thread->time = td_time_add(thread->time, time);
	thread->slices++;
	return NULL;
}

static struct td_error *count_slice(void *context, const struct td_sample *slice)
{
	struct tally *tally = context;
	struct cpu *cpu = td_map_get(&tally->cpus, slice->cpu);
	int64_t from = td_max(slice->ts, tally->reporter->from);
	int64_t to = td_min(td_time_add(slice->ts, slice->dur), tally->reporter->to);
	if (!cpu || slice->quality == TD_SAMPLE_CUT || to < from)
		return NULL;
	bool busy = slice->pid != 0;
	cpu->slices += busy;
	add_use(&cpu->total, td_time_sub(to, from), busy);
	size_t column = td_report_column(tally->reporter, from, tally->column_count);
	for (int64_t at = from; at < to && column < tally->column_count; column++) {
		int64_t end = td_max(td_min(column_start(tally, column + 1), to), at);
		add_use(&cpu->columns[column], td_time_sub(end, at), busy);
		at = end;
	}
	return busy ? charge_thread(tally, slice, td_time_sub(to, from)) : NULL;
}

/** All threads count, the idle ones too, whichever are selected: this is about the CPUs. */
static struct td_error *count_slices(struct tally *tally)
{
	const struct td_latency_kind *run;
	TD_TRY(td_latency_kind_find("run", &run));
	struct td_latency_kind slices = *run;
	slices.condition = NULL;
	struct td_scope scope = tally->reporter->scope;
	scope.pids = (td_ranges){ 0 };
	scope.comm = NULL;
	struct td_latency_query query = { &slices, &scope, .unwanted = TD_BY_NAME | TD_BY_PRIORITY };
	return td_samples_visit(tally->reporter->db, &query, count_slice, tally);
}

static double busy_percent(struct use use)
{
	return use.known ? 100.0 * use.busy / use.known : 0;
}

static struct td_error *draw_lane(const struct tally *tally, const struct cpu *cpu, struct td_chart *chart)
{
	const int shade = 5; // percent; neighbours of one shade become one mark
	unsigned lane = chart->lanes.count;
	TD_TRY(td_vec_push(&chart->lanes,
			   td_document_string(tally->reporter->document, "CPU %" PRId64, cpu->number)));
	for (size_t i = 0; i < tally->column_count; i++) {
		struct use use = cpu->columns[i];
		struct td_mark mark = { column_start(tally, i), column_start(tally, i + 1), 25, lane,
					TD_YELLOW };
		if (use.known >= td_time_sub(mark.to, mark.from) / 2) {
			mark.value = ((int)busy_percent(use) + shade - 1) / shade * shade;
			mark.color = TD_BLUE;
		}
		struct td_mark *last = chart->marks.count ? &chart->marks.at[chart->marks.count - 1] : NULL;
		if (last && last->lane == lane && last->to == mark.from && last->value == mark.value &&
		    last->color == mark.color)
			last->to = mark.to;
		else if (mark.value)
			TD_TRY(td_vec_push(&chart->marks, mark));
	}
	return NULL;
}

static struct td_error *add_chart(const struct tally *tally)
{
	struct td_reporter *reporter = tally->reporter;
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_report_time_chart(reporter, TD_CHART_LANES, &chart));
	chart->legend[TD_BLUE] = "busy: the stronger the color, the busier";
	chart->legend[TD_YELLOW] = "not known";
	td_vec_each(cpu, &tally->cpu_list)
		TD_TRY(draw_lane(tally, *cpu, chart));
	const char *text = td_document_string(reporter->document, "Time counts from %s.",
					      td_time_text(reporter->from, chart->ticks).text);
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_CHART, .title = "CPU use over time",
							       .text = text, .chart = td_take(chart) });
	return NULL;
}

static void put_sparkline(const struct tally *tally, const struct cpu *cpu, struct td_buf *line)
{
	static const char *const levels[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	size_t step = tally->column_count / SPARK_COLUMNS;
	for (size_t first = 0; first < tally->column_count; first += step) {
		struct use use = { 0 };
		for (size_t i = first; i < first + step; i++) {
			add_use(&use, cpu->columns[i].busy, true);
			add_use(&use, cpu->columns[i].known - cpu->columns[i].busy, false);
		}
		int64_t width = td_time_sub(column_start(tally, first + step), column_start(tally, first));
		size_t level = (size_t)(busy_percent(use) / 100 * (td_countof(levels) - 1) + 0.5);
		td_buf_puts(line, use.known < width / 2 ? "·" : levels[level]);
	}
}

/** SQL that gives @columns, where "time" is each slice's part of the window. */
static const char *command_for(const struct tally *tally, const char *columns, const char *rest)
{
	struct td_reporter *reporter = tally->reporter;
	td_scoped(buf) struct td_buf sql = { 0 };
	td_sql_append(&sql,
		      "SELECT %s FROM (SELECT *, min(coalesce(ts + dur, %lld), %lld) - max(ts, %lld) AS time"
		      " FROM sched_slice JOIN thread USING (utid)) WHERE quality <> 'cut' AND time >= 0",
		      columns, reporter->to, reporter->to, reporter->from);
	td_scope_where(&reporter->scope, &(struct td_scope_columns){ .cpu = "cpu", .buffer_id = "buffer_id" },
		       &sql);
	td_buf_puts(&sql, rest);
	reporter->document->failed |= sql.failed;
	return td_report_sql_command(reporter, td_buf_text(&sql));
}

static struct td_error *add_cpu_table(const struct tally *tally)
{
	static const struct td_column columns[] = {
		{ "cpu" },	 { "busy", TD_COLUMN_PERCENT }, { "known", TD_COLUMN_DURATION }, { "slices" },
		{ "over_time" },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), tally->reporter->history->ticks, &table));
	td_vec_each(each, &tally->cpu_list) {
		const struct cpu *cpu = *each;
		td_scoped(buf) struct td_buf line = { 0 };
		put_sparkline(tally, cpu, &line);
		TD_TRY(td_buf_check(&line));
		TD_TRY(td_table_add_row(
			table,
			TD_ROW(td_integer(cpu->number),
			       cpu->total.known ? td_real(busy_percent(cpu->total)) : td_null(),
			       td_integer(cpu->total.known), td_integer(cpu->slices), td_text(line.data))));
	}
	TD_TRY(td_table_add_note(
		table, "Busy is the share of the known time in which a thread other than idle had the "
		       "CPU. Interrupts count with the thread that they interrupted."));
	const char *command = command_for(
		tally,
		"cpu, 100.0 * sum(time * NOT is_idle) / sum(time) AS busy, sum(time) AS known, sum(NOT is_idle) AS slices",
		" GROUP BY cpu");
	td_document_add(tally->reporter->document,
			(struct td_block){
				TD_BLOCK_TABLE, .key = "by_cpu", .title = "By CPU", .table = td_take(table),
				.command = command, .collapsed = true,
				.summary = tally->cpu_list.count <= CPUS_IN_SUMMARY ? CPUS_IN_SUMMARY : 0 });
	return NULL;
}

static int busiest_first(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left, *b = *(struct thread *const *)right;
	return td_compare(b->time, a->time) ?: td_compare(a->utid, b->utid);
}

static struct td_error *add_thread_table(const struct tally *tally)
{
	static const struct td_column columns[] = {
		{ "pid" },
		{ "comm" },
		{ "total", TD_COLUMN_DURATION },
		{ "of_one_cpu", TD_COLUMN_PERCENT },
		{ "slices" },
	};
	struct td_reporter *reporter = tally->reporter;
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	for (size_t i = 0; i < td_min(tally->thread_list.count, reporter->options.rows); i++) {
		const struct thread *thread = tally->thread_list.at[i];
		struct td_who who;
		TD_TRY(td_history_who(reporter->history, thread->utid, INT64_MAX, &who));
		double share =
			busy_percent((struct use){ thread->time, td_time_sub(reporter->to, reporter->from) });
		TD_TRY(td_table_add_row(table, TD_ROW(td_integer_if_known(thread->pid), td_text(who.comm),
						      td_integer(thread->time), td_real(share),
						      td_integer(thread->slices))));
	}
	const char *command = command_for(tally, "pid, comm, sum(time) AS total, count(*) AS slices",
					  " AND NOT is_idle GROUP BY utid ORDER BY total DESC, utid");
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_TABLE, .key = "by_thread", .title = "The busiest threads",
					   .table = td_take(table), .command = command });
	return NULL;
}

static void add_sentence(const struct tally *tally)
{
	struct td_document *document = tally->reporter->document;
	const struct cpu *busiest = tally->cpu_list.at[0];
	double busy = 0, known = 0;
	td_vec_each(cpu, &tally->cpu_list) {
		busy += (*cpu)->total.busy;
		known += (*cpu)->total.known;
		if (busy_percent((*cpu)->total) > busy_percent(busiest->total))
			busiest = *cpu;
	}
	double window =
		(double)td_time_sub(tally->reporter->to, tally->reporter->from) * tally->cpu_list.count;
	const char *text = "The trace does not tell what ran.";
	if (known > 0)
		text = td_document_string(document, "%.0f%% busy; the busiest is CPU %" PRId64 ", at %.0f%%.",
					  100 * busy / known, busiest->number, busy_percent(busiest->total));
	if (known > 0 && known < 0.95 * window)
		text = td_document_string(document, "%s What ran is known for only %.0f%% of the time.", text,
					  100 * known / window);
	td_document_add(document, (struct td_block){ TD_BLOCK_TEXT, .text = text, .summary = 1 });
}

struct td_error *td_report_cpus(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "cpus", "CPU use");
	if (!reporter->history->has_slices) {
		td_report_lack(reporter, "sched_switch events", "-e sched_switch");
		return NULL;
	}
	td_scoped(tally) struct tally tally = { reporter };
	TD_TRY(list_cpus(&tally));
	if (!tally.cpu_list.count) {
		td_document_text(reporter->document, "None of the trace's CPUs is selected.");
		return NULL;
	}
	TD_TRY(count_slices(&tally));
	td_vec_sort(&tally.thread_list, busiest_first);
	add_sentence(&tally);
	TD_TRY(add_chart(&tally));
	TD_TRY(add_cpu_table(&tally));
	return tally.thread_list.count ? add_thread_table(&tally) : NULL;
}
