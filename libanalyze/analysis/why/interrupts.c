#include "analysis/why/interrupts.h"

bool td_history_has_interrupts(const struct td_history *history)
{
	return history->longest_span[TD_SPAN_IRQ] != TD_UNKNOWN;
}

struct td_error *td_interrupts_select(struct td_history *history, enum td_span_kind kind, int64_t from,
				      int64_t to, sqlite3_stmt **rows)
{
	*rows = NULL;
	if (history->longest_span[kind] == TD_UNKNOWN)
		return NULL;
	sqlite3_stmt **query = &history->queries[TD_QUERY_INTERRUPTS];
	if (!*query)
		TD_TRY(td_sql_prepare(
			history->db->sqlite, query,
			"SELECT cpu, ts, ts + dur, utid, name, coalesce(self_dur, dur) FROM span WHERE "
			"kind = ?1 AND ts BETWEEN ?2 - ?4 AND ?3 AND ts + dur > ?2 AND "
			"quality != 'cut' AND buffer_id IN %s ORDER BY ts",
			history->same_clock));
	*rows = *query;
	return td_history_run(history, TD_QUERY_INTERRUPTS,
			      TD_ROW(td_text(td_span_kind_names[kind]), td_integer(from), td_integer(to),
				     td_integer(history->longest_span[kind])));
}

struct td_error *td_interrupt_read(struct td_history *history, sqlite3_stmt *row, enum td_span_kind kind,
				   struct td_interrupt *interrupt, int64_t *self_dur)
{
	*interrupt = (struct td_interrupt){
		.cpu = td_sql_column_integer(row, 0),
		.ts = sqlite3_column_int64(row, 1),
		.end = sqlite3_column_int64(row, 2),
		.utid = td_sql_column_integer(row, 3),
		.kind = kind,
	};
	if (self_dur)
		*self_dur = sqlite3_column_int64(row, 5);
	history->effort++;
	TD_TRY(td_history_text(history, row, 4, &interrupt->name));
	if (!interrupt->name)
		interrupt->name = td_span_kind_names[kind];
	return NULL;
}

static struct td_error *read_whole(struct td_history *history, enum td_span_kind kind, int64_t from,
				   int64_t to, td_interrupts *whole)
{
	sqlite3_stmt *rows;
	TD_TRY(td_interrupts_select(history, kind, from, to, &rows));
	struct td_error *error = NULL;
	while (rows && td_sql_next(rows, &error)) {
		struct td_interrupt interrupt;
		TD_TRY(td_interrupt_read(history, rows, kind, &interrupt, NULL));
		TD_TRY(td_vec_push(whole, interrupt));
	}
	return error;
}

static int outer_first(const void *left, const void *right)
{
	const struct td_interrupt *a = left, *b = right;
	if (a->cpu != b->cpu)
		return td_compare(a->cpu, b->cpu);
	if (a->ts != b->ts)
		return td_compare(a->ts, b->ts);
	return a->end != b->end ? td_compare(b->end, a->end) : td_compare(b->kind, a->kind);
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
	for (enum td_span_kind kind = TD_SPAN_NMI; kind <= TD_SPAN_SOFTIRQ; kind++)
		TD_TRY(read_whole(history, kind, from, to, &whole));
	td_vec_sort(&whole, outer_first);

	td_scoped(vec) td_interrupts open = { 0 };
	int64_t at = INT64_MIN;
	td_vec_each(next, &whole) {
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
