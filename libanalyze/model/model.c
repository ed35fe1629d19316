/* Opening a model: the buffers and their clocks, the CPUs, and what was lost. */
#include "model/model.h"
#include "base/times.h"
#include "model/database/db.h"
#include "model/database/derived.h"
#include "model/probe.h"
#include "model/rows.h"

enum {
	MOST_KEPT_TEXTS = 4096, // in a model that its database keeps
};

TD_SHAPE(buffer_shape, struct td_buffer_row, TD_MEMBER(buffer_id), TD_MEMBER(clock_id), TD_MEMBER(name),
	 TD_MEMBER(clock), TD_MEMBER(ticks), TD_MEMBER(first_ts), TD_MEMBER(last_ts));
TD_SHAPE(cpu_shape, struct td_cpu_row, TD_MEMBER(buffer_id), TD_MEMBER(cpu), TD_MEMBER(first_ts),
	 TD_MEMBER(last_ts), TD_MEMBER(events), TD_MEMBER(overrun), TD_MEMBER(dropped));
TD_SHAPE(gap_shape, struct td_gap_row, TD_MEMBER(buffer_id), TD_MEMBER(cpu), TD_MEMBER(ts), TD_MEMBER(end),
	 TD_MEMBER(count), TD_MEMBER(kind));

/* cpu_stat tells of the whole file, and meta of what a selection kept. */
#define BUFFER_EDGES                                                                                          \
	"(SELECT buffer_id, max(min(first_ts), (SELECT value FROM meta WHERE key = 'first_ts')) AS first_ts," \
	" min(max(last_ts), (SELECT value FROM meta WHERE key = 'last_ts')) AS last_ts"                       \
	" FROM cpu_stat GROUP BY buffer_id)"

static struct td_error *read_recording(struct td_model *model)
{
	TD_TRY(td_model_all(model, &buffer_shape, &model->buffers,
			    "SELECT buffer_id, clock_id, name, clock, ts_unit = 'ticks' AS ticks,"
			    " first_ts, last_ts FROM buffer LEFT JOIN " BUFFER_EDGES
			    " USING (buffer_id) ORDER BY buffer_id",
			    TD_NO_PARAMETERS));
	TD_TRY(td_model_all(model, &cpu_shape, &model->cpus,
			    "SELECT buffer_id, cpu, first_ts, last_ts, events, overrun, dropped FROM cpu_stat"
			    " ORDER BY buffer_id, cpu",
			    TD_NO_PARAMETERS));
	return td_model_all(model, &gap_shape, &model->gaps,
			    "SELECT buffer_id, cpu, coalesce(start_ts, first_ts, 0) AS ts,"
			    " coalesce(end_ts, last_ts, 0) AS \"end\", count, kind"
			    " FROM lost LEFT JOIN " BUFFER_EDGES " USING (buffer_id) ORDER BY ts, cpu",
			    TD_NO_PARAMETERS);
}

static struct td_error *choose_main_buffer(struct td_model *model)
{
	static const struct td_buffer_row none = {
		.name = "", .clock = "", .first_ts = TD_UNKNOWN, .last_ts = TD_UNKNOWN
	};
	int64_t buffer_id;
	TD_TRY(td_sql_integer(model->sqlite, &buffer_id,
			      "SELECT coalesce((SELECT buffer_id FROM sched_slice),"
			      " (SELECT buffer_id FROM span WHERE kind IN ('irq', 'softirq')),"
			      " (SELECT buffer_id FROM cpu_stat WHERE events > 0), 0)"));
	model->main = td_model_buffer(model, buffer_id) ?: &none;
	return NULL;
}

struct td_error *td_model_open(sqlite3 *sqlite, struct td_model **model)
{
	td_scoped(model) struct td_model *made = TD_NEED(calloc(1, sizeof(*made)));
	made->sqlite = sqlite;
	TD_TRY(read_recording(made));
	TD_TRY(choose_main_buffer(made));
	*model = td_take(made);
	return NULL;
}

struct td_error *td_model_borrow(struct td_db *db, struct td_model **model)
{
	*model = NULL;
	for (size_t i = 0; !*model && i < td_countof(db->spare_models); i++)
		*model = td_take(db->spare_models[i]);
	struct td_error *error = *model ? NULL : td_model_open(db->sqlite, model);
	if (!*model)
		return error;
	(*model)->observer = &db->observer;
	(*model)->lender = db;
	return NULL;
}

/* A model is not kept if it has grown large, or if the caller may change the rows that it has read. */
static bool give_back(struct td_model *model)
{
	struct td_db *db = td_take(model->lender);
	if (!db || model->texts.by_hash.count > MOST_KEPT_TEXTS ||
	    sqlite3_db_readonly(db->sqlite, "main") != 1)
		return false;
	for (size_t i = 0; i < td_countof(db->spare_models); i++) {
		if (!db->spare_models[i]) {
			db->spare_models[i] = model;
			db->close_model = td_model_close;
			return true;
		}
	}
	return false;
}

void td_model_close(struct td_model *model)
{
	if (!model || give_back(model))
		return;
	td_model_forget_statements(model);
	td_vec_free(&model->buffers);
	td_vec_free(&model->cpus);
	td_vec_free(&model->gaps);
	td_strings_free(&model->texts);
	free(model->long_spans);
	free(model);
}

const struct td_buffer_row *td_model_buffer(const struct td_model *model, int64_t buffer_id)
{
	size_t at = td_vec_bisect(buffer, &model->buffers, buffer->buffer_id < buffer_id);
	return at < model->buffers.count && model->buffers.at[at].buffer_id == buffer_id
		       ? &model->buffers.at[at]
		       : NULL;
}

bool td_model_on_main_clock(const struct td_model *model, int64_t buffer_id)
{
	const struct td_buffer_row *buffer = td_model_buffer(model, buffer_id);
	return buffer && buffer->clock_id == model->main->clock_id;
}

int64_t td_model_events_read(const struct td_model *model)
{
	int64_t events = 0;
	td_vec_each(cpu, &model->cpus)
		events = td_time_add(events, td_max(cpu->events, 0));
	return events;
}

struct td_error *td_model_has_table(struct td_model *model, const char *name, bool *found)
{
	TD_TRY(td_is_derived(model->sqlite, name, found));
	return *found ? td_sql_holds(model->sqlite, found,
				     "SELECT 1 FROM sqlite_master WHERE name = %Q"
				     " UNION ALL SELECT 1 FROM sqlite_temp_master WHERE name = %Q",
				     name, name)
		      : NULL;
}
