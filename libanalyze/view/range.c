/* Who ran in a range of time. */
#include "base/times.h"
#include "model/scheduling.h"
#include "view/call.h"

enum {
	MOST_RUNNERS = 200,
};

struct runner {
	int64_t utid, time, slices, last_end;
};

struct runners {
	TD_VEC(struct runner) by_utid;
	int64_t unknown; // time of the CPUs that no slice, or only a cut one, covers
};

static struct td_error *add_runners(struct td_model *model, int64_t cpu, int64_t from, int64_t to,
				    struct runners *runners)
{
	td_scoped(reading) struct td_reading slices = { 0 };
	TD_TRY(td_model_read_slices(model, cpu, from, to, &slices));
	int64_t unknown = td_time_sub(to, from);
	struct td_error *error = NULL;
	for (struct td_slice_row slice; td_reading_next(&slices, &slice, &error);) {
		if (slice.quality == TD_CUT || (uint64_t)slice.utid > INT32_MAX)
			continue;
		TD_TRY(td_vec_extend(&runners->by_utid, slice.utid + 1));
		struct runner *runner = &runners->by_utid.at[slice.utid];
		int64_t end = td_min(slice.end, to), time = td_time_sub(end, td_max(slice.ts, from));
		*runner = (struct runner){ slice.utid, td_time_add(runner->time, time), runner->slices + 1,
					   runner->slices ? td_max(runner->last_end, end) : end };
		unknown = td_time_sub(unknown, time);
	}
	runners->unknown = td_time_add(runners->unknown, unknown);
	return error;
}

TD_DEFINE_ORDER(longest_first, struct runner, td_compare(b->time, a->time) ?: td_compare(b->slices, a->slices) ?: td_compare(a->utid, b->utid));

static struct td_error *list_runners(const struct td_view_call *call, int64_t length, struct runners *runners,
				     struct td_table *table)
{
	td_vec_sort(&runners->by_utid, longest_first);
	td_vec_each(runner, &runners->by_utid) {
		if (!runner->slices)
			break;
		if (td_table_row_count(table) == MOST_RUNNERS)
			return td_table_add_note(table, "Only the %d threads that ran longest are listed.",
						 MOST_RUNNERS);
		const struct td_view_thread *thread;
		TD_TRY(td_view_thread(call->session, runner->utid, runner->last_end, &thread));
		TD_TRY(td_table_add_row(table,
					TD_ROW(td_text(thread->row.comm),
					       td_integer_if_known(thread->row.pid), td_integer(runner->time),
					       td_real(100 * (double)runner->time / (double)length),
					       td_integer(runner->slices), td_integer(runner->utid))));
	}
	return NULL;
}

/* On one CPU, or on all. */
struct td_error *td_view_range(const struct td_view_call *call)
{
	static const struct td_column columns[] = {
		{ "comm" },   { "pid" },  { "ran", TD_COLUMN_DURATION }, { "of one CPU", TD_COLUMN_PERCENT },
		{ "slices" }, { "utid" },
	};
	struct td_model *model = call->model;
	int64_t from, to, only = TD_UNKNOWN;
	TD_TRY(td_view_integer(call, "from", &from));
	TD_TRY(td_view_integer(call, "to", &to));
	if (td_view_text(call, "cpu"))
		TD_TRY(td_view_integer(call, "cpu", &only));
	if (to <= from)
		return td_error_new(TD_E_INVALID, "the range is empty");
	td_scoped(vec) struct runners runners = { 0 };
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id == model->main->buffer_id && (only == TD_UNKNOWN || cpu->cpu == only))
			TD_TRY(add_runners(model, cpu->cpu, from, to, &runners));
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), model->main->ticks, &table));
	TD_TRY(list_runners(call, td_time_sub(to, from), &runners, table));
	if (runners.unknown > 0)
		TD_TRY(td_table_add_note(table, "For %s of CPU time, the trace does not tell who ran.",
					 td_duration_text(runners.unknown, model->main->ticks).text));
	td_view_put_table(call->out, table);
	return NULL;
}
