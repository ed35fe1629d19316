#include "model/stacks.h"

#include "model/probe.h"

TD_SHAPE(supply_shape, struct td_stack_supply, TD_MEMBER(has_calls), TD_MEMBER(has_samples),
	 TD_MEMBER(has_event_stacks), TD_MEMBER(has_switch_stacks));
TD_SHAPE(call_shape, struct td_call_row, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(self_dur),
	 TD_MEMBER(depth), TD_MEMBER(cpu), TD_MEMBER(name), TD_MEMBER(is_cut));
TD_SHAPE(stacked_shape, struct td_stacked_row, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(utid), TD_MEMBER(pid),
	 TD_MEMBER(cpu), TD_MEMBER(addr), TD_MEMBER(user_stack_id), TD_MEMBER(kernel_stack_id),
	 TD_MEMBER(comm), TD_MEMBER(state), TD_MEMBER(is_cut));
TD_SHAPE(type_shape, struct td_stacked_type, TD_MEMBER(name), TD_MEMBER(table_name), TD_MEMBER(is_sample),
	 TD_MEMBER(has_ip), TD_MEMBER(is_rare));

#define HAS_FIELD(name) "id IN (SELECT type_id FROM event_field WHERE name = '" name "')"
#define IS_SAMPLE "(system = 'perf' AND " HAS_FIELD("in_guest") ")"

static const struct td_scope_columns event_columns = { .ts = "e.ts",
						       .pid = "common_pid",
						       .comm = "common_comm",
						       .cpu = "common_cpu",
						       .buffer_id = "buffer_id" };

struct td_error *td_model_stack_supply(struct td_model *model, struct td_stack_supply *supply)
{
	TD_TRY(td_model_first(
		model, &supply_shape, supply,
		"SELECT EXISTS (SELECT * FROM td_span_kind WHERE kind = 'function') AS has_calls,"
		" EXISTS (SELECT * FROM event_type WHERE " IS_SAMPLE ") AS has_samples,"
		" EXISTS (SELECT * FROM event_stack) AS has_event_stacks,"
		" EXISTS (SELECT * FROM (SELECT 1 FROM event_stack LIMIT 1) CROSS JOIN thread_state"
		"  WHERE coalesce(kernel_stack_id, user_stack_id) NOTNULL) AS has_switch_stacks",
		TD_NO_PARAMETERS));
	if (!supply->has_samples)
		return NULL;
	return td_sql_holds(
		model->sqlite, &supply->has_event_stacks,
		"SELECT (SELECT count(*) FROM event_stack) > count(coalesce(kernel_stack_id, user_stack_id))"
		" FROM td_sample");
}

struct td_error *td_model_read_calls(struct td_reading *reading, struct td_model *model,
				     const struct td_scope *scope)
{
	static const struct td_scope_columns columns = { .ts = "ts", .dur = "dur", .buffer_id = "buffer_id" };
	const char *sql = td_model_sql(
		model,
		"SELECT utid, ts, dur, self_dur, name, depth, cpu, quality = 'cut' AS is_cut FROM span"
		" WHERE kind = 'function' AND utid NOTNULL%s ORDER BY ts, id",
		td_model_within(model, scope, &columns));
	return td_reading_start(reading, model, &call_shape, sql, TD_NO_PARAMETERS);
}

struct td_error *td_model_read_stacked_states(struct td_reading *reading, struct td_model *model,
					      const struct td_scope *scope)
{
	const char *sql = td_model_sql(
		model,
		"SELECT ts, user_stack_id, kernel_stack_id, utid, dur, state, cpu,"
		" quality = 'cut' AS is_cut FROM thread_state WHERE 1%s ORDER BY utid, ts, id",
		td_model_within(model, scope, &(struct td_scope_columns){ .buffer_id = "buffer_id" }));
	return td_reading_start(reading, model, &stacked_shape, sql, TD_NO_PARAMETERS);
}

struct td_error *td_model_stacked_types(struct td_model *model, td_stacked_types *types)
{
	return td_model_all(
		model, &type_shape, types,
		"SELECT name, table_name, " IS_SAMPLE " AS is_sample, " HAS_FIELD(
			"ip") " AS has_ip,"
			      " count < (SELECT count(*) FROM event_stack) AS is_rare FROM event_type ORDER BY name",
		TD_NO_PARAMETERS);
}

struct td_error *td_model_read_stacked_events(struct td_reading *reading, struct td_model *model,
					      const struct td_stacked_type *type,
					      const struct td_scope *scope)
{
	// CROSS JOIN fixes the order: the smaller table is scanned.
	const char *join = type->is_sample ? "\"%w\" e LEFT JOIN event_stack s"
			   : type->is_rare ? "\"%w\" e CROSS JOIN event_stack s"
					   : "event_stack s CROSS JOIN \"%w\" e";
	const char *sql = td_model_sql(
		model,
		"SELECT e.ts AS ts, s.user_stack_id AS user_stack_id, s.kernel_stack_id AS kernel_stack_id,"
		" common_pid AS pid, common_comm AS comm%s FROM %s ON e.ts = s.ts AND e.eid = s.eid WHERE 1%s",
		type->is_sample && type->has_ip ? ", CASE WHEN NOT in_guest THEN ip END AS addr" : "",
		td_model_sql(model, join, type->table_name), td_model_within(model, scope, &event_columns));
	return td_reading_start(reading, model, &stacked_shape, sql, TD_NO_PARAMETERS);
}

struct td_error *td_model_number_column(struct td_model *model, const char *table, const char *field,
					struct td_buf *column, struct td_buf *others)
{
	static const char numbers[] = "FROM event_field JOIN event_type AS t ON id = type_id"
				      " WHERE encoding IN ('int', 'uint') AND table_name =";
	TD_TRY(td_sql_text(
		model->sqlite, column,
		"SELECT column_name %s %Q AND (column_name = %Q OR event_field.name = %Q AND element IS NULL)",
		numbers, table, field, field));
	return column->size
		       ? NULL
		       : td_sql_text(
				 model->sqlite, others,
				 "SELECT group_concat(column_name, ', ') %s %Q AND column_name NOT GLOB 'common_*'",
				 numbers, table);
}

struct td_error *td_model_read_addresses(struct td_reading *reading, struct td_model *model,
					 const char *table, const char *column, const struct td_scope *scope)
{
	const char *sql = td_model_sql(
		model,
		"SELECT e.\"%w\" AS addr, common_pid AS pid, ts FROM \"%w\" e WHERE e.\"%w\" NOT NULL%s",
		column, table, column, td_model_within(model, scope, &event_columns));
	return td_reading_start(reading, model, &stacked_shape, sql, TD_NO_PARAMETERS);
}

struct td_error *td_model_read_thread_samples(struct td_reading *reading, struct td_model *model,
					      int64_t utid, int64_t from, int64_t to)
{
	bool has_table;
	TD_TRY(td_model_has_table(model, "td_sample", &has_table));
	if (!has_table)
		return NULL;
	return td_reading_start(
		reading, model, &stacked_shape,
		"SELECT ts, pid, ip AS addr, user_stack_id, kernel_stack_id FROM td_sample"
		" WHERE ts >= ?2 AND ts < ?3 AND utid = ?1"
		" AND (event GLOB '*cycles*' AND event NOT GLOB '*stall*' OR event GLOB 'cpu-clock*'"
		"  OR event GLOB 'task-clock*')",
		TD_ROW(td_integer(utid), td_integer(from), td_integer(to)));
}
