#include "show/sources.h"

#include "model/facts.h"
#include "show/event_filter.h"

enum {
	EVENTS_PER_ARENA = 512,
};

static bool is_same(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/* trace-cmd puts a guest's times on its host's clock. Any other two traces must have had one clock. */
static struct td_error *check_clocks(const struct td_shown_trace *first, const struct td_shown_trace *other)
{
	if (first->db->ticks != other->db->ticks)
		return td_error_new(TD_E_INVALID,
				    "%s and %s cannot be merged: the clock of only one counts nanoseconds",
				    first->db->name, other->db->name);
	struct td_meta a, b;
	TD_TRY(td_model_meta(first->types.model, &a) ?: td_model_meta(other->types.model, &b));
	if (is_same(a.trace_id, b.peer_trace_id) || is_same(a.peer_trace_id, b.trace_id) ||
	    is_same(a.peer_trace_id, b.peer_trace_id))
		return NULL;
	const char *clock = first->types.model->main->clock, *other_clock = other->types.model->main->clock;
	if (a.peer_trace_id || b.peer_trace_id || (a.host && b.host && !is_same(a.host, b.host)) ||
	    (clock && other_clock && !is_same(clock, other_clock)))
		td_warn(&other->db->observer,
			"nothing shows that %s and %s share a clock, so their order by time may mean nothing",
			first->db->name, other->db->name);
	return NULL;
}

static void widen(struct td_db *whole, const struct td_db *db)
{
	if (db->first_ts == TD_UNKNOWN)
		return;
	whole->first_ts =
		whole->first_ts == TD_UNKNOWN ? db->first_ts : td_min(whole->first_ts, db->first_ts);
	whole->last_ts = td_max(whole->last_ts, db->last_ts);
}

/* "+1s" is one moment for all traces. */
static struct td_error *open_trace(struct td_shown_trace *trace, const struct td_db *whole,
				   const struct td_show_options *options)
{
	struct td_db widened = *trace->db;
	widen(&widened, whole);
	TD_TRY(td_scope_resolve(&widened, &options->selection, &trace->scope));
	TD_TRY(td_stored_types_read(trace->db, &trace->types));
	const struct td_event_style style = { options->raw, options->user_symbols };
	return td_event_printer_new(trace->db->resolver, &trace->types, style, &trace->printer);
}

struct td_error *td_shown_traces_open(struct td_db *const *dbs, size_t count,
				      const struct td_show_options *options, struct td_shown_traces *traces)
{
	traces->whole = **dbs;
	for (size_t i = 1; i < count; i++)
		widen(&traces->whole, dbs[i]);
	TD_TRY(td_vec_extend(&traces->all, count));
	td_scoped(vec) TD_VEC(struct td_stored_types *) types = { 0 };
	size_t type_count = 0;
	td_vec_each(trace, &traces->all) {
		*trace = (struct td_shown_trace){ dbs[trace - traces->all.at], .first_type = type_count };
		TD_TRY(open_trace(trace, &traces->whole, options));
		TD_TRY(trace == traces->all.at ? NULL : check_clocks(traces->all.at, trace));
		TD_TRY(td_vec_push(&types, &trace->types));
		type_count += trace->types.all.count;
	}
	TD_TRY(td_stored_types_select_among(*dbs, types.at, count, options->events));
	if (options->involving)
		td_vec_each(trace, &traces->all)
			TD_TRY(td_select_involving(&trace->types, options->involving));
	return options->filters ? td_event_filter_new(types.at, count, options->filters, &traces->filter)
				: NULL;
}

static struct td_error *advance(const struct td_shown_traces *traces, struct td_shown_trace *trace)
{
	do {
		if (++trace->events_in_arena % EVENTS_PER_ARENA == 0) {
			td_arena_free(&trace->arena);
			TD_TRY(td_progress(&trace->db->observer, 1, 1)); // which tells of an interrupt
		}
		TD_TRY(td_event_stream_next(trace->stream, &trace->arena, &trace->next));
	} while (trace->next.type && traces->filter &&
		 !td_event_filter_keeps(traces->filter,
					trace->first_type + (trace->next.type - trace->types.all.at),
					&trace->next, trace->db->resolver));
	return NULL;
}

struct td_error *td_shown_traces_start(struct td_shown_traces *traces, int64_t from, int64_t to,
				       bool backward)
{
	traces->backward = backward;
	traces->given = NULL;
	td_vec_each(trace, &traces->all) {
		struct td_scope part = trace->scope;
		part.from = td_max(part.from, from);
		part.to = td_min(part.to, to);
		td_event_stream_free(td_take(trace->stream));
		TD_TRY(td_event_stream_open(trace->db, &trace->types, &part, backward, &trace->stream));
		TD_TRY(advance(traces, trace));
	}
	return NULL;
}

struct td_error *td_shown_traces_next(struct td_shown_traces *traces, struct td_shown_trace **trace)
{
	if (traces->given)
		TD_TRY(advance(traces, traces->given));
	struct td_shown_trace *best = NULL;
	td_vec_each(other, &traces->all)
		if (other->next.type && (!best || (other->next.ts < best->next.ts) != traces->backward))
			best = other;
	*trace = traces->given = best;
	return NULL;
}

void td_shown_traces_free(struct td_shown_traces *traces)
{
	td_event_filter_free(traces->filter);
	td_vec_each(trace, &traces->all) {
		td_event_stream_free(trace->stream);
		td_event_printer_free(trace->printer);
		td_stored_types_free(&trace->types);
		td_scope_free(&trace->scope);
		td_arena_free(&trace->arena);
	}
	td_vec_free(&traces->all);
}
