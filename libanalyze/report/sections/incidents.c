/* The worst delays, each explained, with a timeline of the CPUs around it. */
#include "analysis/delay/explanation.h"
#include "analysis/delay/sentences.h"
#include "analysis/why/why.h"
#include "report/timeline.h"
#include "report/why/why_tables.h"

enum {
	MOST_CPUS = 8,
	MOST_PARTS = 8,
	MOST_SEGMENTS = 300,
	MARGIN_DIVISOR = 8, // of the delay, shown before and after it
};

static int color_of(const struct td_part *part)
{
	switch (part->cause) {
	case TD_CAUSE_THREAD:
		return TD_COLOR_CULPRIT;
	case TD_CAUSE_RUNNING:
		return part->via ? TD_COLOR_WAKER : TD_COLOR_DELAYED;
	case TD_CAUSE_IRQ:
	case TD_CAUSE_NMI:
		return TD_COLOR_HARD_INTERRUPT;
	case TD_CAUSE_SOFTIRQ:
		return TD_COLOR_SOFT_INTERRUPT;
	case TD_CAUSE_UNKNOWN:
		return TD_COLOR_UNKNOWN;
	default:
		return TD_COLOR_NO_THREAD;
	}
}

/** The segments from @first on that make one mark: itself, or short ones that add up to @shortest. */
static const struct td_segment *end_of_run(const struct td_explanation *explanation,
					   const struct td_segment *first, int64_t shortest,
					   const struct td_segment **longest)
{
	const struct td_segment *next = *longest = first,
				*end = explanation->segments.at + explanation->segments.count;
	while (++next < end && next->dur < shortest && td_time_sub(next->ts, first->ts) < shortest)
		if (next->dur > (*longest)->dur)
			*longest = next;
	return next;
}

/** The first lane: where each instant of the delay went. */
static struct td_error *draw_delay(struct td_document *document, const struct td_explanation *explanation,
				   struct td_chart *chart)
{
	size_t count = explanation->segments.count;
	int64_t shortest = count > MOST_SEGMENTS ? explanation->delay.dur / MOST_SEGMENTS : 0;
	TD_TRY(td_vec_push(&chart->lanes, "Cause"));
	const struct td_segment *first = explanation->segments.at, *longest, *next;
	for (; count; count -= next - first, first = next) {
		next = end_of_run(explanation, first, shortest, &longest);
		const struct td_part *part = &explanation->parts.at[longest->part];
		int64_t end = td_time_add(next[-1].ts, next[-1].dur);
		const char *label = td_document_string(document, "%s", part->label);
		const char *tip = td_document_string(
			document, "%s%s: %s", label, next - first > 1 ? ", among shorter causes" : "",
			td_duration_text(td_time_sub(end, first->ts), chart->ticks).text);
		TD_TRY(td_vec_push(&chart->marks,
				   (struct td_mark){ first->ts, end, 100, 0, color_of(part), label, tip }));
	}
	return NULL;
}

struct cpu_list {
	int64_t at[MOST_CPUS];
	size_t count;
};

static void add_cpu(struct cpu_list *cpus, int64_t cpu)
{
	size_t place = 0;
	while (place < cpus->count && cpus->at[place] < cpu)
		place++;
	if (cpu == TD_UNKNOWN || cpus->count == MOST_CPUS || (place < cpus->count && cpus->at[place] == cpu))
		return;
	memmove(&cpus->at[place + 1], &cpus->at[place], (cpus->count++ - place) * sizeof(cpu));
	cpus->at[place] = cpu;
}

static struct td_error *add_timeline(struct td_reporter *reporter, const struct td_explanation *explanation)
{
	struct cpu_list cpus = { 0 }; // those that were involved come first, where there are too many
	add_cpu(&cpus, explanation->cpu);
	td_vec_each(part, &explanation->parts)
		add_cpu(&cpus, part->on_host ? TD_UNKNOWN : part->cpu);
	td_vec_each(cpu, &reporter->history->cpus)
		add_cpu(&cpus, cpu->number);

	const struct td_delay *delay = &explanation->delay;
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_chart_new(TD_CHART_LANES, explanation->ticks, &chart));
	chart->origin = delay->ts;
	chart->from = td_time_sub(delay->ts, delay->dur / MARGIN_DIVISOR);
	chart->to = td_time_add(td_delay_end(delay), delay->dur / MARGIN_DIVISOR);
	TD_TRY(td_vec_push(
		&chart->guides,
		(struct td_guide){ delay->ts,
				   td_document_string(reporter->document, "%s",
						      td_time_text(delay->ts, chart->ticks).text) }));
	TD_TRY(td_vec_push(
		&chart->guides,
		(struct td_guide){ td_delay_end(delay), delay->unfinished ? "trace ends" : "delay ends" }));
	TD_TRY(draw_delay(reporter->document, explanation, chart));
	TD_TRY(td_timeline_draw(reporter, cpus.at, cpus.count, explanation, chart));
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_CHART, .chart = td_take(chart) });
	return NULL;
}

static struct td_value share_of(const struct td_explanation *explanation, int64_t dur)
{
	return explanation->delay.dur ? td_real(100.0 * dur / explanation->delay.dur) : td_null();
}

static struct td_error *list_parts(const struct td_explanation *explanation, struct td_table **table)
{
	static const struct td_column columns[] = {
		{ "dur", TD_COLUMN_DURATION },
		{ "share", TD_COLUMN_PERCENT },
		{ "cause" },
		{ "what" },
		{ "cpu" },
		{ "priority", TD_COLUMN_PRIORITY },
		{ "via" },
	};
	TD_TRY(td_table_new(columns, td_countof(columns), explanation->ticks, table));
	size_t shown = explanation->parts.count > MOST_PARTS ? MOST_PARTS - 1 : explanation->parts.count;
	int64_t rest = explanation->delay.dur;
	for (size_t i = 0; i < shown; i++) {
		const struct td_part *part = &explanation->parts.at[i];
		rest -= part->dur;
		TD_TRY(td_table_add_row(
			*table, TD_ROW(td_integer(part->dur), share_of(explanation, part->dur),
				       td_text(td_cause_name(part->cause)), td_text(part->label),
				       td_integer_if_known(part->cpu), td_integer_if_known(part->priority),
				       td_text(*part->via_text ? part->via_text : NULL))));
	}
	if (shown == explanation->parts.count)
		return NULL;
	char what[64];
	snprintf(what, sizeof(what), "%zu smaller parts", explanation->parts.count - shown);
	return td_table_add_row(*table,
				TD_ROW(td_integer(rest), share_of(explanation, rest), td_text("other"),
				       td_text(what), td_null(), td_null(), td_null()));
}

static struct td_error *add_facts(struct td_document *document, const struct td_explanation *explanation)
{
	static const struct td_column columns[] = {
		{ "kind" },
		{ "ts", TD_COLUMN_TIME },
		{ "dur", TD_COLUMN_DURATION },
		{ "pid" },
		{ "comm" },
		{ "cpu" },
		{ "priority", TD_COLUMN_PRIORITY },
		TD_REASON_COLUMN_LIST,
	};
	td_scoped(table) struct td_table *facts = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), explanation->ticks, &facts));
	TD_TRY(td_table_add_row(
		facts,
		TD_ROW(td_text(td_delay_kind_name(&explanation->delay)), td_integer(explanation->delay.ts),
		       td_integer(explanation->delay.dur), td_integer_if_known(explanation->pid),
		       td_text(explanation->comm), td_integer_if_known(explanation->cpu),
		       td_integer_if_known(explanation->priority), TD_REASON_VALUES(explanation))));
	td_document_add(document, (struct td_block){ TD_BLOCK_FACTS, .table = td_take(facts),
						     .audience = TD_FOR_PROGRAMS });
	return NULL;
}

static struct td_error *add_incident(struct td_reporter *reporter, const struct td_delay *delay,
				     size_t number)
{
	struct td_document *document = reporter->document;
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	td_scoped(findings) struct td_findings findings = { 0 };
	TD_TRY(td_explain(reporter->history, delay, &explanation, &findings));
	if (number == 1)
		td_report_say_in_summary(
			reporter,
			td_document_string(document, "%s. %s", explanation.headline, explanation.verdict));
	const char *title = td_document_string(document, "%zu. %s", number, explanation.headline);
	td_document_add(document,
			(struct td_block){ TD_BLOCK_SUBSECTION, .title = title,
					   .key = td_document_string(document, "incident-%zu", number) });
	TD_TRY(add_facts(document, &explanation));
	td_document_text(document, "%s", explanation.verdict);
	if (td_place_is_telling(&explanation))
		td_document_add(document,
				(struct td_block){ TD_BLOCK_TEXT, .audience = TD_FOR_PEOPLE,
						   .text = td_document_string(document, "It was in %s.",
									      explanation.blocked_in) });
	TD_TRY(add_timeline(reporter, &explanation));
	td_scoped(table) struct td_table *parts = NULL;
	td_scoped(buf) struct td_buf command = { 0 };
	TD_TRY(list_parts(&explanation, &parts));
	td_put_delay_command(&command, reporter->history, &explanation);
	td_document_add(document, (struct td_block){ TD_BLOCK_TABLE, .key = "parts", .table = td_take(parts),
						     .command = td_report_keep(document, &command) });
	return NULL;
}

struct td_error *td_report_incidents(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "incidents", "Worst incidents");
	const td_delays *delays = &reporter->report->findings.incidents;
	if (delays->count)
		td_document_text(reporter->document,
				 "The worst delay of each thread, those that did the most harm first.");
	else if (!reporter->history->has_slices || !reporter->history->has_wakeups)
		td_report_lack(reporter, "switches and wakeups to explain a delay by",
			       "-e sched -e irq -e 'timer:hrtimer_*'");
	else
		td_report_say(reporter, "There is no whole delay to explain.");
	for (size_t i = 0; i < delays->count; i++)
		TD_TRY(add_incident(reporter, &delays->at[i], i + 1));
	return NULL;
}
