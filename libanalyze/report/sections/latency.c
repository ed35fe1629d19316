/* How long threads waited for a CPU: real-time threads first. */
#include "analysis/causes/thread_roles.h"
#include "base/text.h"
#include "report/measure.h"

#include <inttypes.h>

enum {
	COLUMNS = 400, // of the plot over time
	THREAD_HISTOGRAMS = 3,
	ROWS_IN_SUMMARY = 4,
};

/* What a thread met under another name or priority, as at its birth, must not be laid to the later one. */
#define KEYS "pid,comm,priority"

struct peak {
	int64_t ts, dur, pid;
	const char *comm;
};

/** What the statistics do not keep of the samples. */
struct watcher {
	const struct td_reporter *reporter;
	struct peak peaks[2][COLUMNS]; // the longest wait in each column: of normal, and of real-time threads
	struct td_strings *texts; // of the peaks
};

static size_t column_of(const struct td_reporter *reporter, int64_t ts)
{
	if (ts <= reporter->from)
		return 0;
	if (ts >= reporter->to)
		return COLUMNS - 1;
	size_t column =
		(double)td_time_sub(ts, reporter->from) / td_time_sub(reporter->to, reporter->from) * COLUMNS;
	return td_min(column, COLUMNS - 1);
}

static struct td_error *watch(void *context, const struct td_sample *sample)
{
	struct watcher *watcher = context;
	if (sample->quality == TD_CUT || sample->open)
		return NULL;
	size_t column = column_of(watcher->reporter, sample->ts);
	struct peak *peak = &watcher->peaks[td_is_urgent(sample->priority, sample->comm)][column];
	if (sample->dur <= peak->dur)
		return NULL;
	*peak = (struct peak){ sample->ts, sample->dur, sample->pid, sample->comm };
	return td_keep_text(watcher->texts, &peak->comm);
}

static bool is_urgent(const struct td_group *group)
{
	return td_is_urgent(group->priority, group->comm);
}

/** A wait that never ended counts for as long as it had lasted, or a starving thread would come last. */
TD_DEFINE_ORDER(realtime_then_worst, struct td_group,
		(td_compare(is_urgent(b), is_urgent(a))
			 ?: td_compare(td_max(b->figures.max, b->figures.open_max),
				       td_max(a->figures.max, a->figures.open_max)))
			?: (td_group_key_order(a, b) ?: td_text_compare(a->comm, b->comm)));

/** Each class gets its own share of rows: a large machine has enough real-time threads to fill a table. */
static void rank(struct td_measure *measure, size_t rows)
{
	struct td_groups *groups = &measure->request.groups;
	td_vec_sort(&groups->all, realtime_then_worst);
	size_t realtime = 0;
	while (realtime < groups->all.count && is_urgent(&groups->all.at[realtime]))
		realtime++;
	size_t shown = td_min(realtime, rows);
	for (size_t i = realtime; i < td_min(groups->all.count, realtime + rows); i++) {
		struct td_group other = groups->all.at[i];
		groups->all.at[i] = groups->all.at[shown];
		groups->all.at[shown++] = other;
	}
	measure->rows = shown;
}

/* Otherwise a gap would look like a quiet time. Gaps within one column are drawn as one. */
static struct td_error *shade_gaps(struct td_reporter *reporter, struct td_chart *chart)
{
	const struct td_model *model = reporter->history->model;
	size_t dots = chart->marks.count;
	td_vec_each(gap, &model->gaps) {
		if (gap->buffer_id != model->main->buffer_id || gap->end <= reporter->from ||
		    gap->ts >= reporter->to || gap->end <= gap->ts)
			continue;
		struct td_mark *last = &chart->marks.at[chart->marks.count - 1];
		if (chart->marks.count > dots &&
		    column_of(reporter, gap->ts) <= column_of(reporter, last->to))
			last->to = td_max(last->to, gap->end);
		else
			TD_TRY(td_vec_push(&chart->marks,
					   (struct td_mark){ gap->ts, gap->end, chart->marks.at[0].value,
							     .color = TD_GREY,
							     .tip = "Events were lost here" }));
		chart->legend[TD_GREY] = "lost events";
	}
	return NULL;
}

static struct td_error *add_plot(struct td_reporter *reporter, const struct watcher *watcher, bool ticks)
{
	struct td_document *document = reporter->document;
	td_scoped(chart) struct td_chart *chart = NULL;
	TD_TRY(td_report_time_chart(reporter, TD_CHART_POINTS, &chart));
	chart->legend[TD_BLUE] = "other threads";
	chart->legend[TD_RED] = "real-time threads";
	for (size_t realtime = 0; realtime < 2; realtime++) {
		for (size_t column = 0; column < COLUMNS; column++) {
			const struct peak *peak = &watcher->peaks[realtime][column];
			if (!peak->dur)
				continue;
			const char *tip = td_document_string(
				document, "%s (%" PRId64 "): %s at %s", peak->comm ?: "<...>", peak->pid,
				td_duration_text(peak->dur, ticks).text, td_time_text(peak->ts, ticks).text);
			TD_TRY(td_vec_push(&chart->marks,
					   (struct td_mark){ peak->ts, .value = peak->dur,
							     .color = realtime ? TD_RED : TD_BLUE,
							     .tip = tip }));
		}
	}
	if (!chart->marks.count)
		return NULL;
	TD_TRY(shade_gaps(reporter, chart));
	const char *text = td_document_string(
		document, "Each dot is the longest of its color in %s. Time counts from %s.",
		td_duration_text(td_time_sub(reporter->to, reporter->from) / COLUMNS, ticks).text,
		td_time_text(reporter->from, ticks).text);
	td_document_add(document, (struct td_block){ TD_BLOCK_CHART, .title = "Wakeup latency over time",
						     .text = text, .chart = td_take(chart) });
	return NULL;
}

/* Of all threads, of the first few, and of the one with the longest wait. */
static struct td_error *add_histograms(struct td_reporter *reporter, const struct td_measure *measure)
{
	const struct td_group *groups = measure->request.groups.all.at;
	size_t count = measure->request.groups.all.count, worst = 0;
	TD_TRY(td_measure_add_histogram(reporter, measure, "Wakeups of all threads", groups, count));
	for (size_t i = 0; i < count; i++)
		worst = groups[i].figures.max > groups[worst].figures.max ? i : worst;
	for (size_t i = 0; count > 1 && i < count; i++) {
		if (i >= THREAD_HISTOGRAMS && i != worst)
			continue;
		const char *title = td_document_string(reporter->document, "Wakeups of %s",
						       td_measure_group_name(reporter, &groups[i]));
		TD_TRY(td_measure_add_histogram(reporter, measure, title, &groups[i], 1));
	}
	return NULL;
}

static struct td_error *add_wakeups(struct td_reporter *reporter)
{
	td_scoped(strings) struct td_strings texts = { 0 };
	td_scoped(free) struct watcher *watcher = TD_NEED(calloc(1, sizeof(*watcher)));
	watcher->reporter = reporter;
	watcher->texts = &texts;
	td_scoped(measure) struct td_measure measure = { "wakeup", KEYS, .watch = watch, .watcher = watcher };
	TD_TRY(td_measure_run(reporter, &measure));
	rank(&measure, reporter->wakeup_rows);
	const struct td_groups *groups = &measure.request.groups;
	if (!measure.recorded) {
		td_measure_add_lack(reporter, &measure);
		return NULL;
	}
	td_report_say(reporter, "%s",
		      groups->all.count ? "The worst waits after a wakeup, real-time threads first."
					: "There is no wakeup to measure.");
	TD_TRY(td_measure_add_table(reporter, &measure, ROWS_IN_SUMMARY));
	TD_TRY(add_plot(reporter, watcher, groups->ticks));
	return add_histograms(reporter, &measure);
}

struct td_error *td_report_latency(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "latency", "Latency");
	TD_TRY(add_wakeups(reporter));

	td_scoped(measure) struct td_measure preemptions = { "preempt", KEYS };
	TD_TRY(td_measure_run(reporter, &preemptions));
	rank(&preemptions, reporter->options.rows);
	return preemptions.recorded ? td_measure_add_table(reporter, &preemptions, 0) : NULL;
}
