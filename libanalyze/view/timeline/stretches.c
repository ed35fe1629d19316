/* Tracks whose rows never overlap, such as slices, states and frequencies; and the track of the CPUs' load.
 */
#include "analysis/latency/latency.h"
#include "base/times.h"
#include "view/timeline/tracks.h"

#include <math.h>

enum {
	ALLOWANCE = 300,
	SHARE = 2,
	MOST_CPUS_IN_LOAD = 16, // times the effort
};

struct filling {
	struct td_view_session *session;
	enum td_stretch_table table;
	int64_t owner, lane;
	struct td_view_strip *strip;
};

static struct td_error *seek(void *context, int64_t before, struct td_reading *reading)
{
	const struct filling *filling = context;
	return td_model_stretches_before(filling->session->model, filling->table, filling->owner, before,
					 reading);
}

static enum td_view_tone tone_of(const char *state)
{
	if (state[0] == 'R')
		return strcmp(state, "Running") == 0 ? TD_VIEW_BUSY : TD_VIEW_WAITING;
	return state[0] == 'D' ? TD_VIEW_BLOCKED : TD_VIEW_QUIET;
}

static struct td_error *visit(void *context, const struct td_timeline_row *row)
{
	const struct filling *filling = context;
	struct td_view_item item = {
		.ts = row->ts,
		.end = row->dur == TD_UNKNOWN ? td_max(filling->session->model->main->last_ts, row->ts)
					      : td_time_add(row->ts, row->dur),
		.lane = filling->lane,
		.label = row->name,
		.value = row->value,
		.quality = row->quality,
		.open = row->dur == TD_UNKNOWN,
	};
	if (filling->table == TD_STRETCH_STATE)
		item.tone = tone_of(row->name ?: "");
	if (filling->table == TD_STRETCH_SLICE && !isnan(row->value)) {
		const struct td_view_thread *thread;
		TD_TRY(td_view_thread(filling->session, (int64_t)row->value, item.end, &thread));
		item.label = thread->label;
		item.tone = thread->row.is_idle ? TD_VIEW_QUIET : TD_VIEW_BUSY;
	}
	return td_view_strip_add(filling->strip, &item);
}

static void skip(void *context, int64_t ts)
{
	const struct filling *filling = context;
	td_view_strip_skip(filling->strip, filling->lane, ts);
}

static struct td_error *fill(struct filling *filling)
{
	return td_view_walk(&(struct td_view_walk){ filling->strip->window, TD_UNKNOWN, ALLOWANCE, SHARE,
						    seek, visit, skip, filling });
}

struct td_error *td_view_fill_stretches(struct td_view_sheet *sheet, struct td_view_track *track)
{
	TD_TRY(td_model_provide_stretches(sheet->call->model, track->kind->table));
	return fill(&(struct filling){ sheet->call->session, track->kind->table, track->owner, TD_LANE_MAIN,
				       &track->strip });
}

struct load {
	double busy, seen;
};

static void add_load(const struct td_view_window *window, const struct td_view_item *item, struct load *steps)
{
	int64_t end = td_min(item->end, window->to);
	for (int64_t at = td_max(item->ts, window->from), next; at < end && item->seen; at = next) {
		int64_t step = (at - window->from) / window->step;
		next = td_min(window->from + (step + 1) * window->step, end);
		steps[step].seen += (double)(next - at);
		steps[step].busy +=
			(double)(next - at) * (double)item->times[TD_VIEW_BUSY] / (double)item->seen;
	}
}

/* The percentage of the CPUs' known time that was not idle, in each step. */
struct td_error *td_view_fill_load(struct td_view_sheet *sheet, struct td_view_track *track)
{
	const struct td_view_window *window = &sheet->window;
	const struct td_model *model = sheet->call->model;
	td_scoped(vec) TD_VEC(struct load) steps = { 0 };
	TD_TRY(td_vec_extend(&steps, (window->to - window->from) / window->step));
	size_t stride = 1 + (model->cpus.count - 1) / (MOST_CPUS_IN_LOAD * window->effort);
	track->strip.sampled = stride > 1;
	td_vec_each(cpu, &model->cpus) {
		if (cpu->buffer_id != model->main->buffer_id || (cpu - model->cpus.at) % stride)
			continue;
		td_scoped(strip) struct td_view_strip slices = { window };
		TD_TRY(fill(&(struct filling){ sheet->call->session, TD_STRETCH_SLICE, cpu->cpu, TD_LANE_MAIN,
					       &slices }));
		track->strip.sampled |= slices.sampled;
		td_vec_each(item, &slices.items)
			if (item->quality != TD_CUT)
				add_load(window, item, steps.at);
	}
	td_vec_each(load, &steps) {
		int64_t ts = window->from + (load - steps.at) * window->step;
		if (load->seen > 0)
			TD_TRY(td_view_strip_add(
				&track->strip,
				&(struct td_view_item){ ts, ts + window->step,
							.value = round(100 * load->busy / load->seen) }));
	}
	return NULL;
}

static struct td_error *keep_sample(void *context, const struct td_sample *sample)
{
	struct td_model *model = context;
	if (!td_sample_is_interval(sample) ||
	    (sample->buffer_id != TD_UNKNOWN && !td_model_on_main_clock(model, sample->buffer_id)))
		return NULL;
	return td_model_keep_sample(model, &(struct td_timeline_row){ .ts = sample->ts,
								      .dur = sample->dur,
								      .name = sample->name ?: sample->comm,
								      .quality = sample->quality,
								      .utid = sample->utid });
}

/* The samples of a kind of tdlat. They are collected once, since most kinds cannot be searched by time. */
struct td_error *td_view_fill_samples(struct td_view_sheet *sheet, struct td_view_track *track)
{
	struct td_view_session *session = sheet->call->session;
	const struct td_latency_kind *kinds = td_latency_kinds_of(session->db), *kind = kinds;
	while (kind->name && strcmp(kind->name, track->argument) != 0)
		kind++;
	if (!kind->name)
		return td_error_new(TD_E_NOT_FOUND, "no kind of interval is called %s", track->argument);
	int64_t set = kind - kinds;
	TD_TRY(td_vec_extend(&session->sample_lanes, set + 1));
	if (!session->sample_lanes.at[set]) {
		size_t lanes;
		TD_TRY(td_model_start_samples(session->model));
		TD_TRY(td_samples_visit(session->db, &(struct td_latency_query){ .kind = kind }, keep_sample,
					session->model));
		TD_TRY(td_model_deal_samples(session->model, set, &lanes));
		session->sample_lanes.at[set] = lanes + 1;
	}
	for (int64_t lane = 0; lane < (int64_t)session->sample_lanes.at[set] - 1; lane++)
		TD_TRY(fill(&(struct filling){ session, TD_STRETCH_SAMPLE, set * TD_SAMPLE_LANES + lane, lane,
					       &track->strip }));
	return NULL;
}
