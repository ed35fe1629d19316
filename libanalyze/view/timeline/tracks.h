/* The tracks of one request, which are all filled before any is written. */
#pragma once

#include "view/timeline/strip.h"

struct td_view_track {
	const struct td_view_track_kind *kind;
	const char *argument; // what follows the colon in "cpu:3"
	int64_t owner; // that as a number, for a track of a CPU or a thread
	struct td_view_strip strip;
	struct td_error *error; // a mistake in this track's name, which the others do not suffer from
};

struct td_view_sheet {
	const struct td_view_call *call;
	struct td_view_window window;
	TD_VEC(struct td_view_track) tracks;
	struct td_map of_cpu, of_thread; // the tracks that take spans and events, by owner
};

typedef struct td_error *td_view_filler(struct td_view_sheet *sheet, struct td_view_track *track);

struct td_view_track_kind {
	const char *name;
	td_view_filler *fill;
	bool numbered; // its argument is a CPU or a utid
	enum td_stretch_table table; // for td_view_fill_stretches()
};

td_view_filler td_view_fill_stretches, td_view_fill_load, td_view_fill_samples, td_view_fill_density,
	td_view_fill_field;

/** Spans and events are stored by time alone, so one pass serves the tracks of all CPUs and threads. */
struct td_error *td_view_add_spans(struct td_view_sheet *sheet);
/** Only if the window has few enough to tell apart. */
struct td_error *td_view_add_events(struct td_view_sheet *sheet);
