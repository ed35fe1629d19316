#include "model/timeline.h"

#include "base/times.h"
#include "model/cpu_series.h"
#include "model/probe.h"

TD_SHAPE(row_shape, struct td_timeline_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(value), TD_MEMBER(name),
	 TD_MEMBER(quality), TD_MEMBER(utid), TD_MEMBER(cpu), TD_MEMBER(depth), TD_MEMBER(buffer_id),
	 TD_MEMBER(eid));
TD_SHAPE(reader_shape, struct td_event_reader, TD_MEMBER(name), TD_MEMBER(count), TD_MEMBER(table));
TD_SHAPE(field_shape, struct td_field_row, TD_MEMBER(event), TD_MEMBER(field));
TD_SHAPE(stacks_shape, struct td_event_stacks, TD_MEMBER(kernel_stack_id), TD_MEMBER(user_stack_id));

#define STRETCHES(table, owner, columns)                                                  \
	{                                                                                 \
		table, "SELECT ts, dur, quality, " columns " FROM " table " WHERE " owner \
		       " = ?1 AND ts < ?2"                                                \
		       " ORDER BY ts DESC, id DESC"                                       \
	}

static const struct {
	const char *name, *sql;
} stretch_tables[] = {
	[TD_STRETCH_SLICE] = STRETCHES("sched_slice", "cpu", "utid AS value"),
	[TD_STRETCH_STATE] = STRETCHES("thread_state", "utid", "state AS name, cpu AS value"),
	[TD_STRETCH_IDLE] = STRETCHES("td_cpu_idle", "cpu", "state AS value"),
	[TD_STRETCH_FREQUENCY] = STRETCHES("td_cpu_frequency", "cpu", "khz AS value"),
	[TD_STRETCH_RUN_QUEUE] = STRETCHES("td_runqueue", "cpu", "depth AS value"),
	[TD_STRETCH_SAMPLE] = STRETCHES("td_dealt_sample", "lane", "name, utid AS value"),
};

struct td_error *td_model_provide_stretches(struct td_model *model, enum td_stretch_table table)
{
	enum td_cpu_series series = td_cpu_series_named(stretch_tables[table].name);
	return series == TD_CPU_SERIES_COUNT ? NULL : td_cpu_series_provide(model, series);
}

struct td_error *td_model_has_stretches(struct td_model *model, enum td_stretch_table table, bool *found)
{
	td_scoped(error) struct td_error *lacking = td_model_provide_stretches(model, table);
	if (lacking && td_error_code(lacking) != TD_E_NOT_FOUND)
		return td_take(lacking);
	TD_TRY(td_model_has_table(model, stretch_tables[table].name, found));
	return *found ? td_sql_holds(model->sqlite, found, "SELECT 1 FROM %s", stretch_tables[table].name)
		      : NULL;
}

struct td_error *td_model_stretches_before(struct td_model *model, enum td_stretch_table table, int64_t owner,
					   int64_t before, struct td_reading *reading)
{
	return td_reading_start(reading, model, &row_shape, stretch_tables[table].sql,
				TD_ROW(td_integer(owner), td_integer(before)));
}

struct td_error *td_model_spans_before(struct td_model *model, enum td_span_kind kind, int64_t before,
				       struct td_reading *reading)
{
	return td_reading_start(reading, model, &row_shape,
				"SELECT ts, dur, name, utid, cpu, depth, quality, buffer_id FROM span"
				" WHERE kind = ?1 AND ts < ?2 ORDER BY ts DESC, id DESC",
				TD_ROW(td_span_kinds[kind].name, td_integer(before)));
}

static void spell_reader(struct td_model *model, struct td_event_reader *reader, const char *columns)
{
	reader->sql = td_model_sql(
		model,
		"SELECT ts, eid, buffer_id, common_cpu AS cpu, common_utid AS utid%s FROM \"%w\" e"
		" WHERE e.ts < ?1 ORDER BY e.ts DESC, e.eid DESC",
		columns, reader->table);
}

#define SELECT_READER "SELECT name, count, table_name AS \"table\" FROM event_type WHERE count > 0"

struct td_error *td_model_event_readers(struct td_model *model, td_event_readers *readers)
{
	TD_TRY(td_model_all(model, &reader_shape, readers, SELECT_READER " ORDER BY count DESC, id",
			    TD_NO_PARAMETERS));
	td_vec_each(reader, readers)
		spell_reader(model, reader, "");
	return NULL;
}

static struct td_error *add_column(struct td_model *model, const char *table, const char *field, bool numeric,
				   struct td_buf *columns)
{
	struct td_field_row found;
	TD_TRY(td_model_first(
		model, &field_shape, &found,
		"SELECT column_name AS field FROM event_field f JOIN event_type t ON type_id = t.id"
		" WHERE table_name = ?1 AND ?2 IN (column_name, f.name) AND"
		" (NOT ?3 OR encoding IN ('int', 'uint')) ORDER BY position",
		TD_ROW(td_text(table), td_text(field), td_integer(numeric))));
	if (found.field)
		td_sql_append(columns, ", e.\"%w\" AS %s", found.field, numeric ? "value" : "name");
	else if (!numeric && (!strcmp(field, "cpu") || !strcmp(field, "pid") || !strcmp(field, "comm")))
		td_sql_append(columns, ", e.common_%s AS name", field);
	else
		return td_error_new(TD_E_NOT_FOUND, "%s has no %sfield %s", table, numeric ? "numeric " : "",
				    field);
	return td_buf_check(columns);
}

struct td_error *td_model_field_reader(struct td_model *model, const char *event, const char *field,
				       const char *key, struct td_event_reader *reader)
{
	TD_TRY(td_model_first(model, &reader_shape, reader,
			      SELECT_READER " AND ?1 IN (table_name, name) ORDER BY table_name != ?1",
			      TD_ROW(td_text(event))));
	if (!reader->table)
		return td_error_new(TD_E_NOT_FOUND, "the trace has no event %s", event);
	td_scoped(buf) struct td_buf columns = { 0 };
	TD_TRY(add_column(model, reader->table, field, true, &columns));
	if (key)
		TD_TRY(add_column(model, reader->table, key, false, &columns));
	spell_reader(model, reader, columns.data);
	return NULL;
}

struct td_error *td_model_events_before(struct td_model *model, const struct td_event_reader *reader,
					int64_t before, struct td_reading *reading)
{
	return td_reading_start(reading, model, &row_shape, reader->sql, TD_ROW(td_integer(before)));
}

struct td_error *td_model_numeric_fields(struct td_model *model, td_field_list *fields)
{
	return td_model_all(
		model, &field_shape, fields,
		"SELECT table_name AS event, column_name AS field FROM event_type JOIN event_field"
		" ON type_id = id WHERE count > 0 AND encoding IN ('int', 'uint') ORDER BY 1, position",
		TD_NO_PARAMETERS);
}

struct td_error *td_model_event_stacks(struct td_model *model, int64_t ts, int64_t eid,
				       struct td_event_stacks *stacks)
{
	return td_model_first(
		model, &stacks_shape, stacks,
		"SELECT kernel_stack_id, user_stack_id FROM event_stack WHERE ts = ?1 AND eid = ?2",
		TD_ROW(td_integer(ts), td_integer(eid)));
}

struct td_error *td_model_start_samples(struct td_model *model)
{
	return td_sql_exec(
		model->sqlite,
		"CREATE TEMP TABLE IF NOT EXISTS td_kept_sample (ts, dur, quality, name, utid);"
		"CREATE TEMP TABLE IF NOT EXISTS td_dealt_sample (lane, ts, id, dur, quality, name, utid,"
		" PRIMARY KEY (lane, ts, id)) WITHOUT ROWID;"
		"DELETE FROM td_kept_sample");
}

struct td_error *td_model_keep_sample(struct td_model *model, const struct td_timeline_row *sample)
{
	struct td_timeline_row none;
	return td_model_first(
		model, &row_shape, &none, "INSERT INTO td_kept_sample VALUES (?1, ?2, ?3, ?4, ?5)",
		TD_ROW(td_integer(sample->ts), td_integer(sample->dur), td_quality_value(sample->quality),
		       td_text(sample->name), td_integer_if_known(sample->utid)));
}

/* The first lane that is free at @ts, or else the one that is free soonest. */
static size_t choose_lane(const int64_t *ends, int64_t ts)
{
	size_t soonest = 0;
	for (size_t lane = 0; lane < TD_SAMPLE_LANES; lane++) {
		if (ends[lane] <= ts)
			return lane;
		if (ends[lane] < ends[soonest])
			soonest = lane;
	}
	return soonest;
}

struct td_error *td_model_deal_samples(struct td_model *model, int64_t set, size_t *lanes)
{
	int64_t ends[TD_SAMPLE_LANES];
	for (size_t lane = 0; lane < TD_SAMPLE_LANES; lane++)
		ends[lane] = INT64_MIN;
	td_scoped(reading) struct td_reading kept = { 0 };
	TD_TRY(td_reading_start(&kept, model, &row_shape,
				"SELECT rowid AS eid, ts, dur FROM td_kept_sample ORDER BY ts, dur DESC",
				TD_NO_PARAMETERS));
	*lanes = 0;
	struct td_error *error = NULL;
	for (struct td_timeline_row sample, none; td_reading_next(&kept, &sample, &error);) {
		size_t lane = choose_lane(ends, sample.ts);
		ends[lane] = td_time_add(sample.ts, sample.dur);
		*lanes = td_max(*lanes, lane + 1);
		TD_TRY(td_model_first(
			model, &row_shape, &none,
			"REPLACE INTO td_dealt_sample SELECT ?1, ts, rowid, dur, quality, name, utid"
			" FROM td_kept_sample WHERE rowid = ?2",
			TD_ROW(td_integer(set * TD_SAMPLE_LANES + (int64_t)lane), td_integer(sample.eid))));
	}
	return error;
}
