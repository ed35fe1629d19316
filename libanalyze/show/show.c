/* Which events to show, and the gaps among them. */
#include "base/times.h"
#include "model/event_stream.h"
#include "show/listing.h"

#include <td/show.h>
#include <td/units.h>

enum {
	DEFAULT_CONTEXT = 20,
	EVENTS_PER_ARENA = 512,
};

struct show {
	struct td_db *db;
	struct td_show_options options;
	struct td_scope scope;
	struct td_stored_types types;
	struct td_event_stream *stream;
	struct td_event_printer *printer;
	struct td_listing *listing;
	struct td_event_text text;
	td_stored_gaps gaps;
	size_t next_gap;
	int64_t first_eid; // among the events at scope.from
	uint64_t room; // for further events
	int64_t focus; // the time of --around until an event has reached it; otherwise TD_UNKNOWN
	int64_t reached; // the time of the last event shown; TD_UNKNOWN before the first
};

static void td_drop_show(struct show *show)
{
	td_vec_free(&show->gaps);
	td_buf_free(&show->text.text);
	td_listing_free(show->listing);
	td_event_printer_free(show->printer);
	td_event_stream_free(show->stream);
	td_stored_types_free(&show->types);
	td_scope_free(&show->scope);
}

/** Start @wanted events back from @until, which is included, and give them room. */
static struct td_error *step_back(struct show *show, int64_t until, unsigned wanted)
{
	struct td_scope before = show->scope;
	before.to = td_min(before.to, until);
	td_scoped(event_stream) struct td_event_stream *stream = NULL;
	TD_TRY(td_event_stream_open(show->db, &show->types, &before, true, &stream));
	struct td_stored_event event = { 0 };
	for (show->room = 0; show->room < wanted; show->room++) {
		td_scoped(arena) struct td_arena arena = { 0 };
		TD_TRY(td_event_stream_next(stream, &arena, &event));
		if (!event.type)
			return NULL;
	}
	show->scope.from = event.ts;
	show->first_eid = event.eid;
	return NULL;
}

static struct td_error *find_focus(struct show *show)
{
	const struct td_db *db = show->db;
	td_scoped(scope) struct td_scope moment = { 0 };
	TD_TRY(td_scope_resolve(show->db, &(struct td_selection){ .from = show->options.around }, &moment));
	show->focus = moment.from;
	if (db->first_ts != TD_UNKNOWN && (show->focus < db->first_ts || show->focus > db->last_ts))
		td_warn(&db->observer, "%s lies outside the trace, which runs from %s to %s",
			td_time_text(show->focus, db->ticks).text, td_time_text(db->first_ts, db->ticks).text,
			td_time_text(db->last_ts, db->ticks).text);
	return NULL;
}

static struct td_error *choose_range(struct show *show)
{
	const struct td_show_options *options = &show->options;
	if (!!options->around + !!options->tail + !!options->limit > 1)
		return td_error_new(TD_E_INVALID, "give only one of --around, --limit and --tail");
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
	return NULL;
}

static struct td_error *show_gaps_until(struct show *show, int64_t ts)
{
	for (; show->next_gap < show->gaps.count && show->gaps.at[show->next_gap].ts <= ts; show->next_gap++)
		TD_TRY(td_listing_gap(show->listing, &show->gaps.at[show->next_gap]));
	return NULL;
}

/* A gap that began among the events shown matters to them, however late it ends. */
static struct td_error *show_last_gaps(struct show *show)
{
	for (size_t i = show->next_gap; i < show->gaps.count; i++)
		if (show->room || show->gaps.at[i].start_ts < show->reached)
			TD_TRY(td_listing_gap(show->listing, &show->gaps.at[i]));
	return NULL;
}

static struct td_error *show_event(struct show *show, const struct td_stored_event *event)
{
	bool marked = show->focus != TD_UNKNOWN && event->ts >= show->focus;
	if (marked)
		show->focus = TD_UNKNOWN;
	show->reached = event->ts;
	TD_TRY(show_gaps_until(show, event->ts));
	TD_TRY(td_event_print(show->printer, event, &show->text));
	return td_listing_event(show->listing, event, &show->text, marked);
}

static struct td_error *show_all(struct show *show)
{
	td_scoped(arena) struct td_arena arena = { 0 };
	for (size_t count = 1; show->room; count++) {
		struct td_stored_event event;
		TD_TRY(td_event_stream_next(show->stream, &arena, &event));
		if (!event.type)
			break;
		if (event.ts != show->scope.from || event.eid >= show->first_eid) {
			TD_TRY(show_event(show, &event));
			show->room--;
		}
		if (count % EVENTS_PER_ARENA == 0)
			td_arena_free(&arena);
	}
	return NULL;
}

struct td_error *td_show_events(struct td_db *db, const struct td_show_options *options,
				const struct td_print_options *print, FILE *out)
{
	td_scoped(show) struct show show = { db, .first_eid = INT64_MIN, .focus = TD_UNKNOWN,
					     .reached = TD_UNKNOWN };
	TD_TRY(td_options_copy(&show.options, sizeof(show.options), options));
	TD_TRY(td_scope_resolve(db, &show.options.selection, &show.scope));
	TD_TRY(td_stored_types_read(db, &show.types));
	TD_TRY(td_stored_types_select(db, &show.types, show.options.events));
	TD_TRY(choose_range(&show));
	TD_TRY(td_gaps_read(db, &show.scope, &show.gaps));
	TD_TRY(td_event_stream_open(db, &show.types, &show.scope, false, &show.stream));
	const struct td_event_style style = { show.options.raw, show.options.user_symbols };
	TD_TRY(td_event_printer_new(db->resolver, &show.types, style, &show.printer));
	TD_TRY(td_listing_new(db, print, out, &show.listing));
	TD_TRY(show_all(&show));
	TD_TRY(show_last_gaps(&show));
	if (show.reached == TD_UNKNOWN)
		td_warn(&db->observer, "%s: no events to show; tdshow --info tells what it holds", db->name);
	return td_listing_finish(show.listing);
}
