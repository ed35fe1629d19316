/* Which events to show, and the gaps among them. */
#include "base/times.h"
#include "model/slowest_call.h"
#include "show/calls.h"
#include "show/listing.h"

enum {
	DEFAULT_CONTEXT = 20,
};

/* An event's place in the merged order. */
struct position {
	int64_t ts;
	const struct td_shown_trace *trace;
	int64_t eid;
};

struct shown_gap {
	struct td_stored_gap gap;
	const struct td_shown_trace *trace;
};

struct show {
	struct td_show_options options;
	struct td_shown_traces traces;
	struct td_show_writer writer;
	struct td_event_listing listing;
	struct td_calls *calls; // if not NULL, it takes the events in place of the listing
	TD_VEC(struct shown_gap) gaps;
	size_t next_gap;
	struct position first;
	uint64_t room; // for further events
	int64_t focus; // the time of --around until an event has reached it; otherwise TD_UNKNOWN
	int64_t reached; // the time of the last event shown; TD_UNKNOWN before the first
	struct td_slowest_call slowest; // it has no name unless it was asked for
};

static void td_drop_show(struct show *show)
{
	td_vec_free(&show->gaps);
	td_show_writer_free(&show->writer);
	td_buf_free(&show->listing.text.text);
	td_calls_free(show->calls);
	td_shown_traces_free(&show->traces);
}

/** Start @wanted events back from @until, which is included, and give them room. */
static struct td_error *step_back(struct show *show, int64_t until, unsigned wanted)
{
	TD_TRY(td_shown_traces_start(&show->traces, INT64_MIN, until, true));
	struct td_shown_trace *trace = NULL;
	for (show->room = 0; show->room < wanted; show->room++) {
		TD_TRY(td_shown_traces_next(&show->traces, &trace));
		if (!trace)
			return NULL;
		if (show->room + 1 == wanted)
			show->first = (struct position){ trace->next.ts, trace, trace->next.eid };
	}
	return NULL;
}

static struct td_error *find_focus(struct show *show)
{
	struct td_db *db = &show->traces.whole;
	td_scoped(scope) struct td_scope moment = { 0 };
	TD_TRY(td_scope_resolve(db, &(struct td_selection){ .from = show->options.around }, &moment));
	show->focus = moment.from;
	if (db->first_ts != TD_UNKNOWN && (show->focus < db->first_ts || show->focus > db->last_ts))
		td_warn(&db->observer, "%s lies outside the trace, which runs from %s to %s",
			td_time_text(show->focus, db->ticks).text, td_time_text(db->first_ts, db->ticks).text,
			td_time_text(db->last_ts, db->ticks).text);
	return NULL;
}

/* The selection picks the call, and then becomes that call's thread from its start on. */
static struct td_error *find_slowest(struct show *show)
{
	struct td_shown_trace *trace = show->traces.all.at;
	struct td_slowest_call *call = &show->slowest;
	TD_TRY(td_model_slowest_call(trace->types.model, show->options.slowest, &trace->scope, call));
	if (call->ts == TD_UNKNOWN)
		return td_error_new(
			TD_E_NOT_FOUND,
			"%s: no call of %s is selected that has ended; tdlat function lists the functions",
			trace->db->name, show->options.slowest);
	td_scope_free(&trace->scope);
	trace->scope = (struct td_scope){ call->ts, INT64_MAX, .buffer_id = call->buffer_id };
	TD_TRY(call->pid ? NULL : td_vec_push(&trace->scope.cpus, (struct td_range){ call->cpu, call->cpu }));
	return td_vec_push(&trace->scope.pids, (struct td_range){ call->pid, call->pid });
}

static struct td_error *choose_range(struct show *show)
{
	const struct td_show_options *options = &show->options;
	if (!!options->around + !!options->tail + (options->limit || options->slowest) > 1)
		return td_error_new(TD_E_INVALID, "give only one of --around, --tail and %s",
				    options->slowest ? "--slowest" : "--limit");
	if (options->context && !options->around)
		return td_error_new(TD_E_INVALID, "--context needs --around");
	show->room = options->limit ?: UINT64_MAX;
	if (options->tail) {
		TD_TRY(step_back(show, INT64_MAX, options->tail));
		show->room = UINT64_MAX;
	} else if (options->around) {
		unsigned context = options->context ?: DEFAULT_CONTEXT;
		TD_TRY(find_focus(show));
		TD_TRY(step_back(show, td_time_sub(show->focus, 1), context));
		show->room += context;
	}
	return options->slowest ? find_slowest(show) : NULL;
}

static struct td_error *select_calls(struct show *show)
{
	struct td_shown_trace *trace = show->traces.all.at;
	if (show->traces.all.count > 1)
		return td_error_new(TD_E_INVALID, "--calls takes one trace");
	bool found = false;
	td_vec_each(type, &trace->types.all)
		if (td_is_call_entry(type) || td_is_call_return(type))
			found = type->selected = true;
	if (found)
		return NULL;
	return td_error_new(
		TD_E_NOT_FOUND,
		"%s has no function_graph events; record with: trace-cmd record -p function_graph",
		trace->db->name);
}

TD_DEFINE_ORDER(compare_gaps, struct shown_gap, td_compare(a->gap.ts, b->gap.ts) ?: td_compare(a->trace, b->trace) ?: td_compare(a->gap.buffer_id, b->gap.buffer_id) ?: td_compare(a->gap.cpu, b->gap.cpu));

static struct td_error *read_gaps(struct show *show)
{
	td_vec_each(trace, &show->traces.all) {
		td_scoped(vec) td_stored_gaps gaps = { 0 };
		struct td_scope shown = trace->scope;
		shown.from = td_max(shown.from, show->first.ts);
		TD_TRY(td_gaps_read(trace->db, &shown, &gaps));
		td_vec_each(gap, &gaps)
			TD_TRY(td_vec_push(&show->gaps, (struct shown_gap){ *gap, trace }));
	}
	td_vec_sort(&show->gaps, compare_gaps);
	return NULL;
}

static struct td_error *show_gap(struct show *show, const struct shown_gap *shown)
{
	return show->calls ? td_calls_gap(show->calls, &shown->gap)
			   : td_listing_gap(&show->listing, shown->trace, &shown->gap);
}

/* A gap that began among the events shown matters to them, however late it ends. */
static struct td_error *show_last_gaps(struct show *show)
{
	for (size_t i = show->next_gap; i < show->gaps.count; i++)
		if (show->room || show->gaps.at[i].gap.start_ts < show->reached)
			TD_TRY(show_gap(show, &show->gaps.at[i]));
	return NULL;
}

static struct td_error *show_event(struct show *show, const struct td_shown_trace *trace)
{
	const struct td_stored_event *event = &trace->next;
	bool marked = show->focus != TD_UNKNOWN && event->ts >= show->focus;
	if (marked)
		show->focus = TD_UNKNOWN;
	show->reached = event->ts;
	for (; show->next_gap < show->gaps.count && show->gaps.at[show->next_gap].gap.ts <= event->ts;
	     show->next_gap++)
		TD_TRY(show_gap(show, &show->gaps.at[show->next_gap]));
	return show->calls ? td_calls_event(show->calls, event)
			   : td_listing_event(&show->listing, trace, event, marked);
}

/* Whether @event returns from the slowest call or from one around it, at its time or later. */
static bool ends_slowest(const struct show *show, const struct td_stored_event *event)
{
	const struct td_slowest_call *call = &show->slowest;
	if (!call->name || !td_is_call_return(event->type))
		return false;
	struct td_value depth = td_stored_event_field(event, "depth");
	return (depth.type != TD_INTEGER || depth.integer <= call->depth) &&
	       td_time_add(event->ts, TD_NS_PER_US) >= td_time_add(call->ts, call->dur);
}

static struct td_error *show_all(struct show *show)
{
	const struct position *first = &show->first;
	TD_TRY(td_shown_traces_start(&show->traces, first->ts, INT64_MAX, false));
	while (show->room) {
		struct td_shown_trace *trace;
		TD_TRY(td_shown_traces_next(&show->traces, &trace));
		if (!trace)
			break;
		if (first->trace && trace->next.ts == first->ts &&
		    (td_compare(trace, first->trace) ?: td_compare(trace->next.eid, first->eid)) < 0)
			continue;
		TD_TRY(show_event(show, trace));
		show->room = ends_slowest(show, &trace->next) ? 0 : show->room - 1;
	}
	return show_last_gaps(show);
}

/* A printer has one unit for all rows, so if any selected buffer counts ticks, times stay plain numbers. */
static bool has_ticks(const struct td_shown_traces *traces)
{
	td_vec_each(trace, &traces->all)
		td_vec_each(buffer, &trace->types.model->buffers)
			if (buffer->ticks && buffer->first_ts != TD_UNKNOWN &&
			    (trace->scope.buffer_id == TD_UNKNOWN ||
			     trace->scope.buffer_id == buffer->buffer_id))
				return true;
	return false;
}

struct td_error *td_show_merged(struct td_db *const *dbs, size_t count, const struct td_show_options *options,
				const struct td_print_options *given, FILE *out)
{
	td_scoped(show) struct show show = { .writer.out = out,
					     .listing.writer = &show.writer,
					     .first.ts = INT64_MIN,
					     .focus = TD_UNKNOWN,
					     .reached = TD_UNKNOWN };
	struct td_print_options *print = &show.writer.print;
	TD_TRY(td_options_copy(print, sizeof(*print), given));
	print->size = sizeof(*print);
	TD_TRY(td_options_copy(&show.options, sizeof(show.options), options));
	if (!count)
		return td_error_new(TD_E_INVALID, "there is no trace to show");
	bool as_calls = show.options.calls || show.options.slowest;
	TD_TRY(td_shown_traces_open(dbs, count, &show.options, &show.traces));
	TD_TRY(as_calls ? select_calls(&show) : NULL);
	TD_TRY(choose_range(&show));
	TD_TRY(read_gaps(&show));
	print->ticks = has_ticks(&show.traces);
	TD_TRY(as_calls ? td_calls_new(show.traces.all.at, &show.writer, &show.calls)
			: td_listing_start(&show.listing, &show.traces));
	TD_TRY(show_all(&show));
	if (show.reached == TD_UNKNOWN)
		td_warn(&dbs[0]->observer, "%s: no events to show; tdshow --info tells what it holds",
			dbs[0]->name);
	TD_TRY(as_calls ? td_calls_finish(show.calls) : NULL);
	return show.writer.printer ? td_printer_finish(show.writer.printer) : NULL;
}

struct td_error *td_show_events(struct td_db *db, const struct td_show_options *options,
				const struct td_print_options *print, FILE *out)
{
	return td_show_merged(&db, 1, options, print, out);
}
