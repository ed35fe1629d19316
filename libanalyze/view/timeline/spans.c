/* The spans in the tracks of CPUs and threads. Those that are long enough to see are never sampled. */
#include "model/spans.h"

#include "base/times.h"
#include "view/timeline/tracks.h"

#include <math.h>

enum {
	ALLOWANCE = 2000,
	SHARE = 3,
};

struct filling {
	struct td_model *model;
	enum td_span_kind kind;
	struct td_map *tracks;
	int64_t long_from; // spans that last as long are found among the long ones
	bool sampled;
};

static struct td_error *add_span(const struct filling *filling, int64_t utid, int64_t cpu, int64_t depth,
				 struct td_view_item item)
{
	struct td_view_track *track =
		td_map_get(filling->tracks, td_span_kinds[filling->kind].owner == TD_OF_CPU ? cpu : utid);
	item.lane = td_view_span_lane(filling->kind, depth);
	item.value = NAN;
	return track ? td_view_strip_add(&track->strip, &item) : NULL;
}

static struct td_error *seek(void *context, int64_t before, struct td_reading *reading)
{
	const struct filling *filling = context;
	return td_model_spans_before(filling->model, filling->kind, before, reading);
}

/* A span that never ended is among the long ones, unless it is cut: then only its start is known. */
static struct td_error *visit(void *context, const struct td_timeline_row *row)
{
	const struct filling *filling = context;
	if (row->dur >= filling->long_from || (row->dur == TD_UNKNOWN && row->quality != TD_CUT) ||
	    !td_model_on_main_clock(filling->model, row->buffer_id))
		return NULL;
	return add_span(filling, row->utid, row->cpu, row->depth,
			(struct td_view_item){ row->ts, td_time_add(row->ts, td_max(row->dur, 0)),
					       .label = row->name, .quality = row->quality,
					       .open = row->dur == TD_UNKNOWN });
}

static void skip(void *context, int64_t ts)
{
	(void)ts;
	((struct filling *)context)->sampled = true;
}

static struct td_error *add_long_spans(const struct td_view_window *window, const struct filling *filling)
{
	uint8_t among[1024] = { 0 };
	td_map_each(slot, filling->tracks)
		among[slot->key % sizeof(among)] = 1;
	struct td_span_search search = { filling->kind, window->from, window->to,
					 TD_UNKNOWN,	TD_UNKNOWN,   filling->long_from };
	if (td_span_kinds[filling->kind].owner == TD_OF_THREAD)
		search.among = td_blob(among, sizeof(among));
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_model_spans(filling->model, &search, &spans));
	td_vec_each(span, &spans)
		TD_TRY(add_span(filling, span->utid, span->cpu, span->depth,
				(struct td_view_item){ span->ts, span->end, .label = span->name,
						       .quality = span->quality,
						       .open = span->dur == TD_UNKNOWN }));
	return NULL;
}

struct td_error *td_view_add_spans(struct td_view_sheet *sheet)
{
	const struct td_view_window *window = &sheet->window;
	for (enum td_span_kind kind = 0; kind < TD_SPAN_KIND_COUNT; kind++) {
		enum td_span_owner owner = td_span_kinds[kind].owner;
		struct filling filling = { sheet->call->model, kind,
					   owner == TD_OF_CPU ? &sheet->of_cpu : &sheet->of_thread,
					   td_max(window->step, TD_LONG_SPAN) };
		if (owner == TD_OF_DEVICE || !filling.tracks->count)
			continue;
		TD_TRY(td_view_walk(&(struct td_view_walk){ window, TD_LONG_SPAN, ALLOWANCE, SHARE, seek,
							    visit, skip, &filling }));
		TD_TRY(add_long_spans(window, &filling));
		td_map_each(slot, filling.tracks)
			((struct td_view_track *)slot->value)->strip.sampled |= filling.sampled;
	}
	return NULL;
}
