/* The stretch of a CPU's time that a question is about. */
#include "analysis/delay/delay.h"

#include "model/evidence.h"
#include "model/interrupts.h"

#include <inttypes.h>

/* The usual holder is the one that had the CPU longest within this much on either side. */
static const int64_t NEIGHBOURHOOD = TD_NS_PER_SECOND;

struct td_error *td_delay_of_cpu(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				 struct td_delay *delay)
{
	if (!td_history_cpu(history, cpu))
		return td_error_new(TD_E_NOT_FOUND, "the trace has no CPU %" PRId64, cpu);
	from = td_max(from, history->first_ts);
	to = td_min(to, history->last_ts);
	if (from >= to)
		return td_error_new(TD_E_NOT_FOUND,
				    "the window holds none of the trace, which runs from %s to %s",
				    td_time_text(history->first_ts, history->ticks).text,
				    td_time_text(history->last_ts, history->ticks).text);
	*delay = (struct td_delay){ TD_DELAY_CPU, TD_UNKNOWN, from, td_time_sub(to, from), cpu };
	return NULL;
}

TD_DEFINE_ORDER(by_thread, struct td_slice, td_compare(a->utid, b->utid));

static int64_t usual_holder(td_slices *slices)
{
	td_vec_sort(slices, by_thread);
	int64_t usual = TD_UNKNOWN, most = 0, time = 0;
	td_vec_each(slice, slices) {
		time = td_time_add(slice > slices->at && slice[-1].utid == slice->utid ? time : 0,
				   td_time_sub(slice->end, slice->ts));
		if (time > most) {
			most = time;
			usual = slice->utid;
		}
	}
	return usual;
}

/* To the outermost interrupt that holds @ts, if one does. */
static struct td_error *narrow_to_interrupt(struct td_history *history, int64_t cpu, int64_t ts,
					    int64_t *from, int64_t *to)
{
	int64_t first = INT64_MAX, last = INT64_MIN;
	for (enum td_span_kind kind = TD_SPAN_SOFTIRQ; kind <= TD_SPAN_NMI; kind++) {
		td_scoped(vec) td_span_list spans = { 0 };
		TD_TRY(td_cpu_spans(history, kind, ts, td_time_add(ts, 1), cpu, &spans));
		td_vec_each(span, &spans) {
			first = td_min(first, span->ts);
			last = td_max(last, span->end);
		}
	}
	if (first < last) {
		*from = first;
		*to = last;
	}
	return NULL;
}

struct td_error *td_delay_of_cpu_at(struct td_history *history, int64_t cpu, int64_t ts,
				    struct td_delay *delay)
{
	struct td_clue noise;
	TD_TRY(td_history_noise(history, cpu, ts, &noise));
	if (noise.ts != TD_UNKNOWN) {
		TD_TRY(td_delay_of_cpu(history, cpu, td_time_sub(noise.ts, noise.first), noise.ts, delay));
		delay->utid = noise.utid;
		delay->stalled = delay->dur;
		return NULL;
	}
	int64_t from = td_time_sub(ts, NEIGHBOURHOOD), to = td_time_add(ts, NEIGHBOURHOOD);
	td_scoped(vec) td_slices slices = { 0 };
	TD_TRY(td_history_slices(history, cpu, from, to, &slices));
	int64_t usual = usual_holder(&slices);
	const struct td_slice *holding = NULL;
	td_vec_each(slice, &slices) {
		if (slice->utid != usual)
			continue;
		if (slice->end <= ts)
			from = td_max(from, slice->end);
		else if (slice->ts > ts)
			to = td_min(to, slice->ts);
		else
			holding = slice;
	}
	if (holding) {
		from = holding->ts;
		to = holding->end;
	}
	if (holding || !slices.count)
		TD_TRY(narrow_to_interrupt(history, cpu, ts, &from, &to));
	return td_delay_of_cpu(history, cpu, from, to, delay);
}
