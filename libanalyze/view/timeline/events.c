/* Single events: as marks on CPUs and threads, as a rate, and one of their fields as a plot. */
#include "view/timeline/tracks.h"

#include <assert.h>
#include <math.h>

enum {
	MOST_MARKS = 4000,
	ALLOWANCE = 2000,
	SHARE = 4,
	MOST_KEYS = 16, // the points of further keys of a plot share a lane
};

/* The last event of a reader before some time. */
struct place {
	int64_t ts, eid;
};

typedef TD_VEC(struct place) place_list;

/*
 * Events are numbered from 1 in time order, so the last number before a time counts them. The @places are
 * those of a later time, or unknown. The search stops at an event that is within @slack of @before.
 */
static struct td_error *count_before(struct td_model *model, const td_event_readers *readers,
				     place_list *places, int64_t before, int64_t slack, int64_t *count)
{
	*count = 0;
	for (size_t i = 0; i < readers->count; i++) {
		struct place *place = &places->at[i];
		if (place->ts >= before) {
			td_scoped(reading) struct td_reading events = { 0 };
			TD_TRY(td_model_events_before(model, &readers->at[i], before, &events));
			struct td_timeline_row last = { .ts = INT64_MIN, .eid = -1 };
			struct td_error *error = NULL;
			td_reading_next(&events, &last, &error);
			TD_TRY(error);
			*place = (struct place){ last.ts, last.eid };
		}
		*count = td_max(*count, place->eid);
		if (place->eid >= 0 && (uint64_t)before - (uint64_t)place->ts <= (uint64_t)slack)
			break;
	}
	return NULL;
}

static struct td_error *start_counting(struct td_view_session *session, const td_event_readers **readers,
				       place_list *places)
{
	TD_TRY(td_view_event_readers(session, readers));
	for (size_t i = 0; i < (*readers)->count; i++)
		TD_TRY(td_vec_push(places, (struct place){ INT64_MAX }));
	return NULL;
}

/* The @places are unknown again afterwards. */
static struct td_error *count_at_edges(struct td_view_sheet *sheet, const td_event_readers *readers,
				       place_list *places, int64_t *earlier, int64_t *later)
{
	TD_TRY(count_before(sheet->call->model, readers, places, sheet->window.to, 0, later));
	TD_TRY(count_before(sheet->call->model, readers, places, sheet->window.from, 0, earlier));
	td_vec_each(place, places)
		place->ts = INT64_MAX;
	return NULL;
}

static struct td_error *add_count(struct td_view_track *track, int64_t ts, int64_t count)
{
	struct td_view_item item = { ts, ts + track->strip.window->step, .value = (double)count };
	return count > 0 ? td_view_strip_add(&track->strip, &item) : NULL;
}

/* Where the import left events out, their numbers count those too. So each is read, once the view rests. */
static struct td_error *count_each(struct td_view_sheet *sheet, const td_event_readers *readers,
				   struct td_view_track *track)
{
	const struct td_view_window *window = &sheet->window;
	td_scoped(vec) TD_VEC(int64_t) counts = { 0 };
	TD_TRY(td_vec_extend(&counts, (window->to - window->from) / window->step));
	assert(counts.at); // a window has a step at least
	td_scoped(reading) struct td_reading events = { 0 };
	td_vec_each(reader, readers) {
		TD_TRY(td_model_events_before(sheet->call->model, reader, window->to, &events));
		struct td_error *error = NULL;
		for (struct td_timeline_row event;
		     td_reading_next(&events, &event, &error) && event.ts >= window->from;)
			counts.at[(event.ts - window->from) / window->step]++;
		TD_TRY(error);
	}
	td_vec_each(count, &counts)
		TD_TRY(add_count(track, window->from + (count - counts.at) * window->step, *count));
	return NULL;
}

/* How many events each step has. */
struct td_error *td_view_fill_density(struct td_view_sheet *sheet, struct td_view_track *track)
{
	const struct td_view_window *window = &sheet->window;
	const td_event_readers *readers;
	td_scoped(vec) place_list places = { 0 };
	TD_TRY(start_counting(sheet->call->session, &readers, &places));
	if (sheet->call->db->selection)
		return window->effort > 1 ? count_each(sheet, readers, track) : NULL;
	int64_t later, earlier;
	TD_TRY(count_at_edges(sheet, readers, &places, &earlier, &later));
	track->strip.sampled = later - earlier > MOST_MARKS * window->effort;
	int64_t slack = track->strip.sampled ? window->step / 8 : 0;
	for (int64_t end = window->to; end > window->from; end -= window->step, later = earlier) {
		TD_TRY(count_before(sheet->call->model, readers, &places, end - window->step, slack,
				    &earlier));
		TD_TRY(add_count(track, end - window->step, later - earlier));
	}
	return NULL;
}

static struct td_error *add_marks(struct td_view_sheet *sheet, const struct td_event_reader *reader,
				  int64_t *room)
{
	struct td_model *model = sheet->call->model;
	td_scoped(reading) struct td_reading events = { 0 };
	TD_TRY(td_model_events_before(model, reader, sheet->window.to, &events));
	struct td_error *error = NULL;
	for (struct td_timeline_row event;
	     td_reading_next(&events, &event, &error) && event.ts >= sheet->window.from && --*room >= 0;) {
		struct td_view_item mark = { event.ts, event.ts, TD_LANE_EVENTS, reader->name,
					     (double)event.eid };
		struct td_view_track *tracks[] = { td_map_get(&sheet->of_cpu, event.cpu),
						   td_map_get(&sheet->of_thread, event.utid) };
		for (size_t i = 0; i < td_countof(tracks); i++)
			if (tracks[i] && td_model_on_main_clock(model, event.buffer_id))
				TD_TRY(td_view_strip_add(&tracks[i]->strip, &mark));
	}
	return error;
}

struct td_error *td_view_add_events(struct td_view_sheet *sheet)
{
	if (!sheet->of_cpu.count && !sheet->of_thread.count)
		return NULL;
	const td_event_readers *readers;
	td_scoped(vec) place_list places = { 0 };
	TD_TRY(start_counting(sheet->call->session, &readers, &places));
	int64_t later, earlier;
	TD_TRY(count_at_edges(sheet, readers, &places, &earlier, &later));
	bool has_slices; // without them, the marks are all that these tracks show
	TD_TRY(td_model_has_stretches(sheet->call->model, TD_STRETCH_SLICE, &has_slices));
	int64_t most = MOST_MARKS * (has_slices ? 1 : sheet->window.effort);
	if (later - earlier > most)
		return NULL;
	int64_t room = 2 * most; // events of other clocks are numbered out of order
	td_vec_each(reader, readers)
		TD_TRY(add_marks(sheet, reader, &room));
	return NULL;
}

struct plot {
	struct td_model *model;
	struct td_event_reader reader;
	struct td_view_strip *strip;
	const char *keys[MOST_KEYS];
	int64_t key_count;
};

static struct td_error *seek(void *context, int64_t before, struct td_reading *reading)
{
	const struct plot *plot = context;
	return td_model_events_before(plot->model, &plot->reader, before, reading);
}

static struct td_error *visit(void *context, const struct td_timeline_row *row)
{
	struct plot *plot = context;
	if (isnan(row->value) || !td_model_on_main_clock(plot->model, row->buffer_id))
		return NULL;
	int64_t lane = 0;
	while (lane < plot->key_count && plot->keys[lane] != row->name)
		lane++;
	if (lane == plot->key_count && lane < MOST_KEYS)
		plot->keys[plot->key_count++] = row->name;
	return td_view_strip_add(plot->strip,
				 &(struct td_view_item){ row->ts, row->ts, lane, row->name, row->value });
}

static void skip(void *context, int64_t ts)
{
	const struct plot *plot = context;
	for (int64_t lane = 0; lane <= plot->key_count; lane++)
		td_view_strip_skip(plot->strip, lane, ts);
}

/* EVENT.FIELD, or EVENT.FIELD:KEY to tell the points apart by another field. */
struct td_error *td_view_fill_field(struct td_view_sheet *sheet, struct td_view_track *track)
{
	td_scoped(free) char *event = TD_NEED(strdup(track->argument));
	char *field = strchr(event, '.'), *key = field ? strchr(field, ':') : NULL;
	if (!field)
		return td_error_new(TD_E_NOT_FOUND, "name a field as EVENT.FIELD or EVENT.FIELD:KEY");
	*field++ = '\0';
	if (key)
		*key++ = '\0';
	struct plot plot = { sheet->call->model, .strip = &track->strip };
	TD_TRY(td_model_field_reader(plot.model, event, field, key, &plot.reader));
	return td_view_walk(
		&(struct td_view_walk){ &sheet->window, 0, ALLOWANCE, SHARE, seek, visit, skip, &plot });
}
