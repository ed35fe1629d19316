#include "report/timeline.h"

#include "model/interrupts.h"

#include <inttypes.h>

enum {
	MOST_STRETCHES = 600, // in all lanes together; up to twice as many marks
	MOST_INTERRUPTS = 300,
};

struct painter {
	struct td_reporter *reporter;
	const struct td_explanation *explanation;
	struct td_chart *chart;
	size_t lane_count;
	unsigned lane;
};

static const char *tip_of(const struct painter *painter, const char *what, int64_t ts, int64_t end)
{
	bool ticks = painter->chart->ticks;
	return td_document_string(painter->reporter->document, "%s: %s from %s", what,
				  td_duration_text(td_time_sub(end, ts), ticks).text,
				  td_time_text(ts, ticks).text);
}

static struct td_error *paint(const struct painter *painter, int64_t ts, int64_t end, int color,
			      const char *what)
{
	return td_vec_push(&painter->chart->marks, (struct td_mark){ ts, end, 100, painter->lane, color, what,
								     tip_of(painter, what, ts, end) });
}

static int color_of_thread(const struct td_explanation *explanation, int64_t utid)
{
	if (!explanation)
		return TD_COLOR_OTHER_THREAD;
	if (utid == explanation->delay.utid)
		return TD_COLOR_DELAYED;
	td_vec_each(part, &explanation->parts) {
		if (!part->on_host && part->culprit && part->culprit->utid == utid &&
		    (part->cause == TD_CAUSE_THREAD || part->by == utid))
			return TD_COLOR_CULPRIT;
		for (const struct td_link *link = part->via; link; link = link->woke)
			if (link->utid == utid)
				return TD_COLOR_WAKER;
	}
	return TD_COLOR_OTHER_THREAD;
}

static struct td_error *paint_slice(const struct painter *painter, const struct td_slice *slice)
{
	if (slice->cut)
		return paint(painter, slice->ts, slice->end, TD_COLOR_UNKNOWN, "events are missing");
	struct td_who who;
	TD_TRY(td_history_who(painter->reporter->history, slice->utid, slice->end, &who));
	if (who.is_idle)
		return NULL;
	const char *name =
		td_document_string(painter->reporter->document, "%s (%" PRId64 ")", who.comm, who.pid);
	return paint(painter, slice->ts, slice->end, color_of_thread(painter->explanation, slice->utid),
		     name);
}

static struct td_error *paint_slices(const struct painter *painter, int64_t cpu)
{
	const struct td_chart *chart = painter->chart;
	td_scoped(vec) td_slices slices = { 0 };
	TD_TRY(td_history_slices(painter->reporter->history, cpu, chart->from, chart->to, &slices));
	size_t room = td_max(MOST_STRETCHES / painter->lane_count, 1);
	int64_t shortest = slices.count > room ? td_time_sub(chart->to, chart->from) / (int64_t)room : 0;
	for (size_t first = 0, next; first < slices.count; first = next) {
		const struct td_slice *slice = &slices.at[first];
		for (next = first + 1; next < slices.count; next++)
			if (td_time_sub(slices.at[next - 1].end, slice->ts) >= shortest ||
			    td_time_sub(slices.at[next].end, slices.at[next].ts) >= shortest)
				break;
		if (next == first + 1)
			TD_TRY(paint_slice(painter, slice));
		else
			TD_TRY(paint(
				painter, slice->ts, slices.at[next - 1].end, TD_COLOR_NO_THREAD,
				td_report_count(painter->reporter->document, next - first, "short slice")));
	}
	return NULL;
}

TD_DEFINE_ORDER(longest_first, struct td_interrupt,
		td_compare(td_time_sub(b->end, b->ts), td_time_sub(a->end, a->ts))
			?: (td_compare(a->ts, b->ts) ?: td_compare(a->cpu, b->cpu)));

static struct td_error *paint_interrupts(const struct painter *painter, const td_interrupts *longest,
					 int64_t cpu)
{
	size_t room = MOST_INTERRUPTS / painter->lane_count;
	td_vec_each(piece, longest) {
		if (piece->cpu != cpu)
			continue;
		if (!room--)
			break;
		const char *name = td_document_string(painter->reporter->document, "%s %s",
						      td_span_kind_name(piece->kind), piece->name ?: "");
		TD_TRY(paint(painter, piece->ts, piece->end,
			     piece->kind == TD_SPAN_SOFTIRQ ? TD_COLOR_SOFT_INTERRUPT
							    : TD_COLOR_HARD_INTERRUPT,
			     name));
	}
	return NULL;
}

struct td_error *td_timeline_draw(struct td_reporter *reporter, const int64_t *cpus, size_t count,
				  const struct td_explanation *explanation, struct td_chart *chart)
{
	chart->legend[TD_COLOR_DELAYED] = "the delayed thread";
	chart->legend[TD_COLOR_CULPRIT] = "held the CPU";
	chart->legend[TD_COLOR_WAKER] = "was waited for";
	chart->legend[TD_COLOR_OTHER_THREAD] = explanation ? "other threads" : "threads";
	chart->legend[TD_COLOR_HARD_INTERRUPT] = "hard interrupts";
	chart->legend[TD_COLOR_SOFT_INTERRUPT] = "soft interrupts";
	chart->legend[TD_COLOR_NO_THREAD] =
		explanation ? "other causes, or many short slices" : "many short slices";
	chart->legend[TD_COLOR_UNKNOWN] = "not known";

	td_scoped(vec) td_interrupts interrupts = { 0 };
	TD_TRY(td_interrupts_read(reporter->history, TD_UNKNOWN, chart->from, chart->to, &interrupts));
	td_vec_sort(&interrupts, longest_first);
	for (size_t i = 0; i < count; i++) {
		struct painter painter = { reporter, explanation, chart, count, chart->lanes.count };
		TD_TRY(td_vec_push(&chart->lanes,
				   td_document_string(reporter->document, "CPU %" PRId64, cpus[i])));
		TD_TRY(paint_slices(&painter, cpus[i]));
		TD_TRY(paint_interrupts(&painter, &interrupts, cpus[i]));
	}
	return NULL;
}
