/* What lost events hide: each gap, and each state of a thread that a gap puts in doubt. */
#include "base/times.h"
#include "export/perfetto_slices.h"
#include "model/gaps.h"
#include "model/whole_window.h"

TD_DEFINE_ORDER(compare_starts, struct td_stored_gap, td_compare(a->start_ts, b->start_ts));

static struct td_error *write_gaps(struct td_perfetto *perfetto)
{
	const struct td_db *db = perfetto->db;
	td_scoped(vec) td_stored_gaps gaps = { 0 };
	TD_TRY(td_gaps_read(perfetto->db, &perfetto->job->scope, &gaps));
	td_vec_sort(&gaps, compare_starts);
	td_scoped(slice_writer) struct td_slice_writer writer = { perfetto, "lost", "Lost events", "Lost",
								  .flat = true };
	td_vec_each(gap, &gaps) {
		int64_t start = gap->start_ts == TD_UNKNOWN ? td_min(db->first_ts, gap->ts) : gap->start_ts;
		int64_t end = gap->end_ts == TD_UNKNOWN ? db->last_ts : gap->end_ts;
		td_scoped(buf) struct td_buf words = { 0 };
		td_put_gap(&words, gap);
		TD_TRY(td_buf_check(&words));
		TD_TRY(td_slice_write(&writer, &(struct td_perfetto_slice){ start, td_max(start, end),
									    TD_UNKNOWN, gap->cpu, words.data,
									    NULL, TD_UNKNOWN, TD_UNKNOWN }));
		TD_TRY(td_perfetto_flag_loss(perfetto, gap->cpu));
	}
	return NULL;
}

/* Perfetto's thread states have no mark for doubt, so a track beside them has it. */
static struct td_error *write_cut_states(struct td_perfetto *perfetto)
{
	const struct td_scope *scope = &perfetto->job->scope;
	td_scoped(slice_writer) struct td_slice_writer writer = { perfetto, "state" };
	td_scoped(reading) struct td_reading states = { 0 };
	TD_TRY(td_model_read_cut_states(perfetto->model, scope->from, scope->to, &states));
	struct td_error *error = NULL;
	for (struct td_state_row state; td_reading_next(&states, &state, &error);) {
		int64_t end =
			state.dur == TD_UNKNOWN ? perfetto->db->last_ts : td_time_add(state.ts, state.dur);
		const char *name = td_starts_with(state.state, "R") ? "Waiting for a CPU" : "Asleep";
		const struct td_perfetto_slice slice = { state.ts,   td_max(state.ts, end),
							 state.utid, TD_UNKNOWN,
							 name,	     "cut",
							 TD_UNKNOWN, TD_UNKNOWN };
		if (td_perfetto_thread(perfetto, state.utid)->pid > 0 &&
		    td_ranges_hold(&scope->cpus, state.cpu) &&
		    td_perfetto_has_thread(perfetto, state.utid, end))
			TD_TRY(td_slice_write(&writer, &slice));
	}
	return error;
}

struct td_error *td_perfetto_losses(struct td_perfetto *perfetto)
{
	TD_TRY(write_gaps(perfetto));
	return td_perfetto_has_buffer(perfetto, perfetto->model->main->buffer_id) ? write_cut_states(perfetto)
										  : NULL;
}
