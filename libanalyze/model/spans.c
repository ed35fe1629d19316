#include "model/spans.h"

#include "base/times.h"

/* What is known of each kind's rows in td_long_span. */
struct td_long_spans {
	struct kind {
		bool known;
		struct td_span_summary summary;
		const char *sql; // the search in the table that has them
		uint32_t scales; // a bit for each that occurs
	} kinds[TD_SPAN_KIND_COUNT];
};

TD_SHAPE(span_shape, struct td_span_row, TD_MEMBER(ts), TD_MEMBER(id), TD_MEMBER(dur), TD_MEMBER(self_dur),
	 TD_MEMBER(utid), TD_MEMBER(cpu), TD_MEMBER(depth), TD_MEMBER(value), TD_MEMBER(buffer_id),
	 TD_MEMBER(end), TD_MEMBER(name), TD_MEMBER(quality));
TD_SHAPE(summary_shape, struct td_span_summary, TD_MEMBER(count), TD_MEMBER(max_dur), TD_MEMBER(open));

enum {
	GREATEST_SCALE = 15, // of the longest time that 63 bits hold
};

/* The parameters: kind, earliest start, from, to, utid, cpu, least length, the scale, and among. */
#define COLUMNS "SELECT s.ts, s.id, dur, self_dur, s.utid, s.cpu, depth, value, buffer_id, name, quality, "
// clang-format off
#define MATCHES(t) \
	t ".kind = ?1 AND " t ".ts >= ?2 AND " t ".ts < ?4 AND (\"end\" > ?3 OR " t ".ts >= ?3)" \
	" AND (?5 IS NULL OR " t ".utid = ?5) AND (?6 IS NULL OR " t ".cpu = ?6)" \
	" AND (?9 IS NULL OR substr(?9, " t ".utid % length(?9) + 1, 1) != x'00')"
#define LONG_SPANS(table) \
	COLUMNS "l.end_ts AS \"end\" FROM " table " l CROSS JOIN span s USING (kind, ts, id) WHERE scale = ?8 AND " \
	MATCHES("l") " AND \"end\" - l.ts NOT BETWEEN 1 << 20 AND ?7 - 1"

static const char short_spans[] =
	COLUMNS "ts + ifnull(dur, 0) AS \"end\" FROM span s WHERE " MATCHES("s")
	" AND ifnull(dur < ?8, quality = 'cut') AND \"end\" - ts >= ?7 ORDER BY ts, id";
// clang-format on
_Static_assert(TD_LONG_SPAN == 1 << 20, "a shorter one in td_long_span has no dur, and at_least spares it");

/* A database of release 1.0.0 lacks td_long_span, so one scan of the kind fills a temporary table like it. */
static struct td_error *list_long_spans(struct td_model *model, enum td_span_kind kind)
{
	td_scoped(buf) struct td_buf scale = { 0 };
	td_buf_puts(&scale, "1");
	for (int above = 1; above < GREATEST_SCALE; above++)
		td_sql_append(&scale, " + (end_ts - ts >= %lld)", TD_LONG_SPAN << 3 * above);
	TD_TRY(td_buf_check(&scale));
	return td_sql_exec(
		model->sqlite,
		"CREATE TEMP TABLE IF NOT EXISTS td_found_long_span (kind, scale, ts, id, end_ts, utid, cpu,"
		" PRIMARY KEY (kind, scale, ts, id)) WITHOUT ROWID;"
		"INSERT INTO td_found_long_span SELECT kind, %s, ts, id, end_ts, utid, cpu FROM"
		" (SELECT kind, ts, id, utid, cpu, coalesce(ts + dur, max(ts, coalesce((SELECT end_ts FROM thread t"
		" WHERE t.utid = span.utid AND %d), %lld))) AS end_ts FROM span WHERE kind = %Q AND"
		" ifnull(dur >= %lld, quality != 'cut') AND NOT EXISTS"
		" (SELECT 1 FROM td_found_long_span WHERE kind = %Q) LIMIT -1)",
		scale.data, td_span_kinds[kind].owner == TD_OF_THREAD, model->main->last_ts,
		td_span_kind_name(kind), TD_LONG_SPAN, td_span_kind_name(kind));
}

static struct td_error *find_scales(struct td_model *model, enum td_span_kind kind, struct kind *found)
{
	bool stored;
	TD_TRY(td_model_has_table(model, "td_long_span", &stored));
	if (!stored)
		TD_TRY(list_long_spans(model, kind));
	found->sql = stored ? LONG_SPANS("td_long_span") : LONG_SPANS("td_found_long_span");
	for (int64_t scale = 0;;) {
		TD_TRY(td_sql_integer(
			model->sqlite, &scale, "SELECT min(scale) FROM %s WHERE kind = %Q AND scale > %lld",
			stored ? "td_long_span" : "td_found_long_span", td_span_kind_name(kind), scale));
		if (scale < 1 || scale > GREATEST_SCALE)
			return NULL;
		found->scales |= 1U << scale;
	}
}

struct td_error *td_model_span_summary(struct td_model *model, enum td_span_kind kind,
				       struct td_span_summary *summary)
{
	TD_TRY(td_model_first(model, &summary_shape, summary,
			      "SELECT count, max_dur, open FROM td_span_kind WHERE kind = ?1",
			      TD_ROW(td_span_kinds[kind].name)));
	summary->count = td_max(summary->count, 0);
	summary->open = td_max(summary->open, 0);
	return NULL;
}

static struct td_error *learn_kind(struct td_model *model, enum td_span_kind kind, struct kind *known)
{
	if (known->known)
		return NULL;
	TD_TRY(td_model_span_summary(model, kind, &known->summary));
	if (known->summary.open || known->summary.max_dur >= TD_LONG_SPAN)
		TD_TRY(find_scales(model, kind, known));
	known->known = true;
	return NULL;
}

static struct td_error *add_spans(struct td_model *model, const struct td_span_search *search,
				  const char *sql, int64_t reach, int64_t bound, td_span_list *spans)
{
	return td_model_all(model, &span_shape, spans, sql,
			    TD_ROW(td_span_kinds[search->kind].name,
				   td_integer(td_time_sub(search->from, reach)), td_integer(search->from),
				   td_integer(search->to), td_integer_if_known(search->utid),
				   td_integer_if_known(search->cpu), td_integer(search->at_least),
				   td_integer(bound), search->among));
}

TD_DEFINE_ORDER(compare_starts, struct td_span_row, td_compare(a->ts, b->ts) ?: td_compare(a->id, b->id));

struct td_error *td_model_spans(struct td_model *model, const struct td_span_search *search,
				td_span_list *spans)
{
	if (!model->long_spans && !(model->long_spans = calloc(1, sizeof(*model->long_spans))))
		return td_error_nomem();
	struct kind *kind = &model->long_spans->kinds[search->kind];
	TD_TRY(learn_kind(model, search->kind, kind));
	size_t first = spans->count;
	if (kind->summary.count && search->at_least < TD_LONG_SPAN)
		TD_TRY(add_spans(model, search, short_spans,
				 td_min(td_max(kind->summary.max_dur, 0), TD_LONG_SPAN), TD_LONG_SPAN,
				 spans));
	size_t in_order = spans->count;
	for (int scale = td_long_span_scale(search->at_least); scale <= GREATEST_SCALE; scale++)
		if (kind->scales >> scale & 1)
			TD_TRY(add_spans(model, search, kind->sql,
					 scale < GREATEST_SCALE ? TD_LONG_SPAN << 3 * scale : INT64_MAX,
					 scale, spans));
	if (spans->count > in_order)
		qsort(spans->at + first, spans->count - first, sizeof(*spans->at), compare_starts);
	size_t kept = first;
	for (size_t i = first; i < spans->count; i++)
		if (td_model_on_main_clock(model, spans->at[i].buffer_id))
			spans->at[kept++] = spans->at[i];
	spans->count = kept;
	return NULL;
}

struct td_error *td_model_read_spans(struct td_model *model, enum td_span_kind kind, int64_t from, int64_t to,
				     struct td_reading *reading)
{
	static const struct td_intervals spans = { "span", "kind", &span_shape };
	return td_reading_seek(reading, model, &spans,
			       (struct td_scan_range){ td_span_kinds[kind].name, from, to });
}

struct td_error *td_model_span_at(struct td_model *model, enum td_span_kind kind, int64_t owner, int64_t ts,
				  struct td_span_row *span)
{
	return td_model_long_span_at(model, kind, owner, ts, 0, span);
}

struct td_error *td_model_long_span_at(struct td_model *model, enum td_span_kind kind, int64_t owner,
				       int64_t ts, int64_t at_least, struct td_span_row *span)
{
	*span = (struct td_span_row){ .ts = TD_UNKNOWN, .end = TD_UNKNOWN, .dur = TD_UNKNOWN };
	if (owner == TD_UNKNOWN)
		return NULL;
	bool of_cpu = td_span_kinds[kind].owner == TD_OF_CPU;
	struct td_span_search search = {
		.kind = kind,
		.from = td_time_sub(ts, 1),
		.to = td_time_add(ts, 1),
		.utid = of_cpu ? TD_UNKNOWN : owner,
		.cpu = of_cpu ? owner : TD_UNKNOWN,
		.at_least = at_least,
	};
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_model_spans(model, &search, &spans));
	td_vec_each(found, &spans)
		if (found->end >= ts)
			*span = *found;
	return NULL;
}
