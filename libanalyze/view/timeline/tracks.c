/* The data of one view: a window of time, and the tracks that are on the screen. */
#include "view/timeline/tracks.h"

#include "base/times.h"

enum {
	MOST_STEPS = 16384,
	MOST_TRACKS = 512,
	MOST_EFFORT = 1000,
};

static const struct td_view_track_kind kinds[] = {
	{ "cpu", td_view_fill_stretches, true, TD_STRETCH_SLICE },
	{ "thread", td_view_fill_stretches, true, TD_STRETCH_STATE },
	{ "idle", td_view_fill_stretches, true, TD_STRETCH_IDLE },
	{ "frequency", td_view_fill_stretches, true, TD_STRETCH_FREQUENCY },
	{ "runqueue", td_view_fill_stretches, true, TD_STRETCH_RUN_QUEUE },
	{ "load", td_view_fill_load },
	{ "events", td_view_fill_density },
	{ "kind", td_view_fill_samples },
	{ "plot", td_view_fill_field },
};

static void td_drop_sheet(struct td_view_sheet *sheet)
{
	td_vec_each(track, &sheet->tracks) {
		td_view_strip_free(&track->strip);
		td_error_free(track->error);
	}
	td_vec_free(&sheet->tracks);
	td_map_free(&sheet->of_cpu);
	td_map_free(&sheet->of_thread);
}

static struct td_error *read_window(const struct td_view_call *call, struct td_view_window *window)
{
	int64_t steps, length;
	TD_TRY(td_view_integer(call, "from", &window->from));
	TD_TRY(td_view_integer(call, "step", &window->step));
	TD_TRY(td_view_integer(call, "steps", &steps));
	TD_TRY(td_view_integer(call, "effort", &window->effort));
	if (window->step < 1 || steps < 1 || steps > MOST_STEPS || window->effort < 1 ||
	    window->effort > MOST_EFFORT || __builtin_mul_overflow(window->step, steps, &length) ||
	    __builtin_add_overflow(window->from, length, &window->to))
		return td_error_new(TD_E_INVALID, "that window cannot be drawn");
	return NULL;
}

static struct td_error *add_track(struct td_view_sheet *sheet, char *name)
{
	char *colon = strchrnul(name, ':');
	struct td_view_track track = { .argument = *colon ? colon + 1 : "", .strip.window = &sheet->window };
	*colon = '\0';
	for (size_t i = 0; i < td_countof(kinds); i++)
		if (strcmp(kinds[i].name, name) == 0)
			track.kind = &kinds[i];
	if (!track.kind)
		return td_error_new(TD_E_INVALID, "no kind of track is called %s", name);
	if (sheet->tracks.count == MOST_TRACKS)
		return td_error_new(TD_E_LIMIT, "a view has at most %d tracks", MOST_TRACKS);
	if (track.kind->numbered)
		TD_TRY(td_view_parse_integer(track.argument, &track.owner));
	return td_vec_push(&sheet->tracks, track);
}

static struct td_error *fill(struct td_view_sheet *sheet, struct td_view_track *track)
{
	if (track->kind->numbered && track->kind->table == TD_STRETCH_SLICE)
		TD_TRY(td_map_put(&sheet->of_cpu, track->owner, track));
	if (track->kind->numbered && track->kind->table == TD_STRETCH_STATE)
		TD_TRY(td_map_put(&sheet->of_thread, track->owner, track));
	struct td_error *error = track->kind->fill(sheet, track);
	if (!error || td_error_code(error) != TD_E_NOT_FOUND)
		return error;
	track->error = error;
	return NULL;
}

static struct td_error *put_sheet(const struct td_view_sheet *sheet, struct td_buf *out)
{
	td_scoped(labels) struct td_view_labels labels = { 0 };
	td_view_json(out, "{'tracks':[");
	td_vec_each(track, &sheet->tracks) {
		td_view_json(out, "{'sampled':%d,'error':%s,'items':", track->strip.sampled,
			     track->error ? td_error_message(track->error) : NULL);
		TD_TRY(td_view_strip_put(&track->strip, &labels, out));
		td_buf_putc(out, '}');
	}
	td_view_json(out, "],'labels':[''");
	td_vec_each(label, &labels.all)
		td_view_json(out, "%s", *label);
	td_buf_puts(out, "]}");
	return NULL;
}

struct td_error *td_view_tracks(const struct td_view_call *call)
{
	td_scoped(sheet) struct td_view_sheet sheet = { call };
	TD_TRY(read_window(call, &sheet.window));
	td_scoped(free) char *names = TD_NEED(strdup(td_view_text(call, "tracks") ?: ""));
	for (char *rest, *name = strtok_r(names, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
		TD_TRY(add_track(&sheet, name));
	td_scoped(reading) struct td_reading lock = { 0 };
	TD_TRY(td_model_hold(call->model, &lock));
	td_vec_each(track, &sheet.tracks)
		TD_TRY(fill(&sheet, track));
	TD_TRY(td_view_add_spans(&sheet));
	TD_TRY(td_view_add_events(&sheet));
	return put_sheet(&sheet, call->out);
}
