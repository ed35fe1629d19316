#include "analysis/interrupts.h"

#include "base/times.h"

/* Where a trace has no spans of a kind, the osnoise tracer's events stand in. */
static const struct source {
	enum td_history_event noise;
	const char *noise_name; // SQL
} sources[] = {
	[TD_SPAN_NMI] = { TD_EVENT_NMI_NOISE, "'nmi'" },
	[TD_SPAN_IRQ] = { TD_EVENT_IRQ_NOISE, "\"desc\"" },
	[TD_SPAN_SOFTIRQ] = { TD_EVENT_SOFTIRQ_NOISE, "'vector ' || vector" },
};

/* Such an event is recorded when its interrupt ends, which may be this long after a window. */
static const int64_t LONGEST_NOISE = TD_NS_PER_SECOND / 10;

bool td_history_has_interrupts(const struct td_history *history)
{
	return history->longest_span[TD_SPAN_IRQ] != TD_UNKNOWN || history->tables[TD_EVENT_IRQ_NOISE];
}

static struct td_error *prepare(struct td_history *history, enum td_span_kind kind, sqlite3_stmt **rows)
{
	if (history->longest_span[kind] != TD_UNKNOWN)
		return td_sql_prepare(
			history->db->sqlite, rows,
			"SELECT cpu, ts, ts + dur, utid, name, coalesce(self_dur, dur) FROM span WHERE "
			"kind = %Q AND ts BETWEEN ?1 - %lld AND ?2 AND ts + dur > ?1 AND "
			"quality != 'cut' AND buffer_id IN %s ORDER BY ts",
			td_span_kind_names[kind], history->longest_span[kind], history->same_clock);
	const struct source *source = &sources[kind];
	if (!history->tables[source->noise] || history->ticks)
		return NULL;
	td_scoped(buf) struct td_buf start = { 0 };
	td_append_noise_start(&start);
	TD_TRY(td_buf_check(&start));
	return td_sql_prepare(history->db->sqlite, rows,
			      "SELECT common_cpu, %s, ts, common_utid, %s, duration FROM \"%w\" WHERE "
			      "ts BETWEEN ?1 AND ?2 + %lld AND buffer_id IN %s ORDER BY ts",
			      start.data, source->noise_name, history->tables[source->noise], LONGEST_NOISE,
			      history->same_clock);
}

struct td_error *td_interrupts_select(struct td_history *history, enum td_span_kind kind, int64_t from,
				      int64_t to, sqlite3_stmt **rows)
{
	enum td_history_query query = TD_QUERY_INTERRUPTS + kind;
	if (!history->queries[query])
		TD_TRY(prepare(history, kind, &history->queries[query]));
	*rows = history->queries[query];
	return *rows ? td_history_run(history, query, TD_ROW(td_integer(from), td_integer(to))) : NULL;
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

size_t td_interrupts_find(const td_interrupts *pieces, int64_t cpu, int64_t ts)
{
	size_t low = 0, high = pieces->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct td_interrupt *piece = &pieces->at[middle];
		if (piece->cpu < cpu || (piece->cpu == cpu && piece->end <= ts))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
