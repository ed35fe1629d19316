#include "model/interrupts.h"

static struct td_error *visit_span(const struct td_span_row *span, enum td_span_kind kind,
				   td_interrupt_visitor *visit, void *context)
{
	if (span->dur == TD_UNKNOWN || span->quality == TD_CUT)
		return NULL;
	return visit(context,
		     &(struct td_interrupt){ span->cpu, span->ts, span->end, span->utid,
					     span->self_dur == TD_UNKNOWN ? span->dur : span->self_dur, kind,
					     span->name ?: td_span_kind_name(kind) });
}

/* Those that began before the window are a seek. The others may be millions, so they are not kept. */
static struct td_error *visit_kind(struct td_history *history, enum td_span_kind kind, int64_t from,
				   int64_t to, td_interrupt_visitor *visit, void *context)
{
	td_scoped(vec) td_span_list early = { 0 };
	TD_TRY(td_cpu_spans(history, kind, from, from, TD_UNKNOWN, &early));
	td_vec_each(span, &early)
		TD_TRY(visit_span(span, kind, visit, context));
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_spans(history->model, kind, from, td_time_add(to, 1), &rows));
	struct td_error *error = NULL;
	for (struct td_span_row span; td_reading_next(&rows, &span, &error);)
		if (span.end > from && td_history_shares_clock(history, span.buffer_id))
			TD_TRY(visit_span(&span, kind, visit, context));
	return error;
}

struct td_error *td_interrupts_visit(struct td_history *history, int64_t from, int64_t to,
				     td_interrupt_visitor *visit, void *context)
{
	for (enum td_span_kind kind = TD_SPAN_NMI; kind >= TD_SPAN_SOFTIRQ; kind--)
		if (td_history_has_spans(history, kind))
			TD_TRY(visit_kind(history, kind, from, to, visit, context));
	return NULL;
}

struct keeper {
	int64_t cpu;
	td_interrupts *whole;
};

static struct td_error *keep(void *context, const struct td_interrupt *interrupt)
{
	const struct keeper *keeper = context;
	bool is_wanted = keeper->cpu == TD_UNKNOWN || keeper->cpu == interrupt->cpu;
	return is_wanted ? td_vec_push(keeper->whole, *interrupt) : NULL;
}

TD_DEFINE_ORDER(outer_first, struct td_interrupt,
		(td_compare(a->cpu, b->cpu) ?: td_compare(a->ts, b->ts))
			?: (td_compare(b->end, a->end) ?: td_compare(a->kind, b->kind)));

/* Give the time from *@at to @until to the innermost of the @open interrupts, dropping those that end. */
static struct td_error *cut_pieces(td_interrupts *open, int64_t *at, int64_t until, td_interrupts *pieces)
{
	while (open->count) {
		struct td_interrupt piece = open->at[open->count - 1];
		bool goes_on = piece.end > until;
		piece.ts = *at;
		piece.end = td_min(piece.end, until);
		if (piece.end > piece.ts) {
			TD_TRY(td_vec_push(pieces, piece));
			*at = piece.end;
		}
		if (goes_on)
			break;
		open->count--;
	}
	return NULL;
}

struct td_error *td_interrupts_read(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
				    td_interrupts *pieces)
{
	td_scoped(vec) td_interrupts whole = { 0 };
	TD_TRY(td_interrupts_visit(history, from, to, keep, &(struct keeper){ cpu, &whole }));
	return td_interrupts_cut(&whole, pieces);
}

struct td_error *td_interrupts_cut(td_interrupts *whole, td_interrupts *pieces)
{
	td_vec_sort(whole, outer_first);

	td_scoped(vec) td_interrupts open = { 0 };
	int64_t at = INT64_MIN;
	td_vec_each(next, whole) {
		bool same_cpu = open.count && open.at[0].cpu == next->cpu;
		TD_TRY(cut_pieces(&open, &at, same_cpu ? next->ts : INT64_MAX, pieces));
		at = next->ts;
		TD_TRY(td_vec_push(&open, *next));
	}
	return cut_pieces(&open, &at, INT64_MAX, pieces);
}

/* A real-time kernel preempts soft interrupts, so one may be open while another thread has the CPU. */
static bool is_preempted(const struct td_interrupt *interrupt, int64_t holder)
{
	return interrupt->kind == TD_SPAN_SOFTIRQ && holder != TD_UNKNOWN && interrupt->utid != TD_UNKNOWN &&
	       interrupt->utid != holder;
}

const struct td_interrupt *td_interrupts_next(const td_interrupts *pieces, const struct td_stretch *stretch,
					      const struct td_interrupt *last)
{
	int64_t cpu = stretch->cpu;
	size_t i =
		last ? (size_t)(last - pieces->at) + 1
		     : td_vec_bisect(piece, pieces,
				     piece->cpu < cpu || (piece->cpu == cpu && piece->end <= stretch->from));
	for (; i < pieces->count && pieces->at[i].cpu == cpu && pieces->at[i].ts < stretch->to; i++)
		if (!is_preempted(&pieces->at[i], stretch->holder))
			return &pieces->at[i];
	return NULL;
}
