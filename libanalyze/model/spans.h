/* The spans that overlap a window, found by seeking however long some of them are. */
#pragma once

#include "model/rows.h"
#include "model/span_kinds.h"

struct td_span_row {
	int64_t ts, dur;
	// Without a dur: ts if the span is cut, since nothing is known of its end; else its thread's or the
	// trace's.
	int64_t end;
	int64_t id, self_dur, utid, cpu, depth, value, buffer_id;
	const char *name;
	enum td_quality quality;
};

typedef TD_VEC(struct td_span_row) td_span_list;

/** Spans that start before @to, and that end after @from or start at or after it, on the main clock. */
struct td_span_search {
	enum td_span_kind kind;
	int64_t from, to;
	int64_t utid, cpu; // TD_UNKNOWN for any
	int64_t at_least; // shorter spans may be left out; from TD_LONG_SPAN on, most are not even read
	struct td_value
		among; // optional: a blob; leave out threads whose byte, at utid modulo its size, is 0
};

/** Append the spans, by start and outer first. */
struct td_error *td_model_spans(struct td_model *model, const struct td_span_search *search,
				td_span_list *spans);
/** The spans that start in the window, on any clock. One that has no dur ends with the trace. */
struct td_error *td_model_read_spans(struct td_model *model, enum td_span_kind kind, int64_t from, int64_t to,
				     struct td_reading *reading);
/**
 * The innermost span that holds @ts, ends included: of the CPU @owner for a kind that is TD_OF_CPU, else of
 * the thread @owner. Its ts is TD_UNKNOWN if there is none.
 */
struct td_error *td_model_span_at(struct td_model *model, enum td_span_kind kind, int64_t owner, int64_t ts,
				  struct td_span_row *span);
/** Likewise, among those that last @at_least, which is quicker. */
struct td_error *td_model_long_span_at(struct td_model *model, enum td_span_kind kind, int64_t owner,
				       int64_t ts, int64_t at_least, struct td_span_row *span);

/** A row of td_span_kind. The count is 0 for a kind that the trace lacks. */
struct td_span_summary {
	int64_t count, max_dur, open;
};

struct td_error *td_model_span_summary(struct td_model *model, enum td_span_kind kind,
				       struct td_span_summary *summary);
