#include "model/interrupts.h"

#include "model/rows.h"

TD_SHAPE(interrupt_shape, struct td_interrupt, TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(end), TD_MEMBER(utid),
	 TD_MEMBER(self_dur), TD_MEMBER(name));

/* Those that began before the window are a seek. The others may be millions, so they are not kept. */
static struct td_error *visit_kind(struct td_history *history, enum td_span_kind kind, int64_t from,
				   int64_t to, td_interrupt_visitor *visit, void *context)
{
	td_scoped(vec) td_span_list early = { 0 };
	TD_TRY(td_model_spans(history->model,
			      &(struct td_span_search){ kind, from, from, TD_UNKNOWN, TD_UNKNOWN }, &early));
	td_vec_each(span, &early) {
		int64_t self_dur = span->self_dur == TD_UNKNOWN ? span->dur : span->self_dur;
		if (span->dur != TD_UNKNOWN && span->quality != TD_CUT)
			TD_TRY(visit(context, &(struct td_interrupt){
						      span->cpu, span->ts, span->end, span->utid, self_dur,
						      kind, span->name ?: td_span_kind_name(kind) }));
	}
	const char *sql;
	TD_TRY(td_history_sql(
		history, &sql,
		"SELECT cpu, ts, ts + dur AS \"end\", utid, coalesce(name, kind) AS name, "
		"coalesce(self_dur, dur) AS self_dur FROM span WHERE kind = ?1 AND ts BETWEEN ?2 AND ?3 "
		"AND ts + dur > ?2 AND quality != 'cut' AND @clock ORDER BY ts"));
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_reading_start(&rows, history->model, &interrupt_shape, sql,
				TD_ROW(td_span_kinds[kind].name, td_integer(from), td_integer(to))));
	struct td_error *error = NULL;
	for (struct td_interrupt interrupt = { .kind = kind }; td_reading_next(&rows, &interrupt, &error);)
		TD_TRY(visit(context, &interrupt));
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

static struct td_error *keep(void *whole, const struct td_interrupt *interrupt)
{
	return td_vec_push((td_interrupts *)whole, *interrupt);
}

static int outer_first(const void *left, const void *right)
{
	const struct td_interrupt *a = left, *b = right;
	if (a->cpu != b->cpu)
		return td_compare(a->cpu, b->cpu);
	if (a->ts != b->ts)
		return td_compare(a->ts, b->ts);
	return a->end != b->end ? td_compare(b->end, a->end) : td_compare(a->kind, b->kind);
}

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

struct td_error *td_interrupts_read(struct td_history *history, int64_t from, int64_t to,
				    td_interrupts *pieces)
{
	td_scoped(vec) td_interrupts whole = { 0 };
	TD_TRY(td_interrupts_visit(history, from, to, keep, &whole));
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
