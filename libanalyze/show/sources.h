/* The selected events of one or more traces, merged by time. At equal times, the earlier trace comes first.
 */
#pragma once

#include "model/event_stream.h"
#include "model/gaps.h"
#include "print/printer.h"

#include <td/show.h>

/** One trace of a listing. */
struct td_shown_trace {
	struct td_db *db;
	struct td_scope scope;
	struct td_stored_types types;
	struct td_event_printer *printer;
	size_t first_type; // the number of its first type, among those of all traces

	struct td_event_stream *stream;
	struct td_stored_event next; // its type is NULL after the last
	struct td_arena arena;
	size_t events_in_arena;
};

/** All zeros is empty. */
struct td_shown_traces {
	TD_VEC(struct td_shown_trace) all;
	struct td_db whole; // the first one's, with the first and last time of all; only to resolve times by
	struct td_event_filter *filter; // or NULL
	struct td_shown_trace *given; // whose event was given last; or NULL
	bool backward;
};

/** Resolve the selection of @options in each of @dbs. Free @traces even after an error. */
struct td_error *td_shown_traces_open(struct td_db *const *dbs, size_t count,
				      const struct td_show_options *options, struct td_shown_traces *traces);
/** Start, or start again, with the selected events between @from and @to. */
struct td_error *td_shown_traces_start(struct td_shown_traces *traces, int64_t from, int64_t to,
				       bool backward);
/** *@trace is NULL after the last. Otherwise the event is its member next, and lasts until the next call. */
struct td_error *td_shown_traces_next(struct td_shown_traces *traces, struct td_shown_trace **trace);
void td_shown_traces_free(struct td_shown_traces *traces);
