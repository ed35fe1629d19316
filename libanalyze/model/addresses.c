#include "model/addresses.h"

#include "model/rows.h"

enum {
	STACKS_FOR_RETURNS = 1000,
};

TD_SHAPE(machine_shape, struct td_machine_row, TD_MEMBER(long_size), TD_MEMBER(architecture), TD_MEMBER(host),
	 TD_MEMBER(is_perf), TD_MEMBER(has_stored), TD_MEMBER(kallsyms_hidden), TD_MEMBER(recorded_at),
	 TD_MEMBER(lowest_function), TD_MEMBER(highest_function), TD_MEMBER(kernel_build_id),
	 TD_MEMBER(kernel_anchor), TD_MEMBER(kernel_anchor_addr));
TD_SHAPE(function_shape, struct td_kernel_function_row, TD_MEMBER(addr), TD_MEMBER(end_addr), TD_MEMBER(name),
	 TD_MEMBER(module));
TD_SHAPE(address_shape, struct td_address_row, TD_MEMBER(addr), TD_MEMBER(text));
TD_SHAPE(mapping_shape, struct td_mapping_row, TD_MEMBER(tgid), TD_MEMBER(start_addr), TD_MEMBER(end_addr),
	 TD_MEMBER(file_offset), TD_MEMBER(start_ts), TD_MEMBER(end_ts), TD_MEMBER(path),
	 TD_MEMBER(build_id));
TD_SHAPE(image_shape, struct td_image_row, TD_MEMBER(ts), TD_MEMBER(name), TD_MEMBER(new_process));
TD_SHAPE(lifetime_shape, struct td_lifetime_row, TD_MEMBER(utid), TD_MEMBER(parent_utid), TD_MEMBER(pid),
	 TD_MEMBER(tgid), TD_MEMBER(start_ts), TD_MEMBER(exec_ts));

#define FACT(key) "(SELECT value FROM meta WHERE key = '" key "')"

struct td_error *td_model_machine(struct td_model *model, struct td_machine_row *machine)
{
	// trace-cmd record --date counts from 1970. The minute is for a clock that was set meanwhile.
	// clang-format off
	return td_model_first(model, &machine_shape, machine,
		"SELECT " FACT("long_size") " AS long_size, " FACT("architecture") " AS architecture, "
		FACT("host") " AS host, " FACT("source_format") " = 'perf.data' AS is_perf, "
		FACT("kernel_build_id") " AS kernel_build_id, " FACT("kernel_anchor") " AS kernel_anchor, "
		FACT("kernel_anchor_addr") " AS kernel_anchor_addr,"
		" (SELECT min(time) FROM (SELECT " FACT("source_mtime") " AS time UNION ALL"
		"  SELECT max(last_ts) + 60000000000 FROM cpu_stat WHERE " FACT("ts_offset") " > 1e18)) AS recorded_at,"
		" EXISTS (SELECT * FROM td_symbol) AS has_stored,"
		" (SELECT value FROM stats WHERE name = 'kallsyms_hidden') AS kallsyms_hidden,"
		" (SELECT addr FROM kernel_symbol WHERE end_addr NOT NULL ORDER BY addr) AS lowest_function,"
		" (SELECT end_addr FROM kernel_symbol WHERE end_addr NOT NULL ORDER BY addr DESC) AS highest_function",
		TD_NO_PARAMETERS);
	// clang-format on
}

struct td_error *td_model_kernel_functions(struct td_model *model, int64_t first, int64_t last,
					   td_kernel_function_list *functions)
{
	return td_model_all(
		model, &function_shape, functions,
		"SELECT addr, end_addr, name, module FROM kernel_symbol"
		" WHERE addr BETWEEN coalesce((SELECT max(addr) FROM kernel_symbol WHERE addr <= ?1), ?1)"
		" AND ?2 AND end_addr > ?1 AND end_addr > addr AND name NOT NULL ORDER BY addr",
		TD_ROW(td_integer(first), td_integer(last)));
}

struct td_error *td_model_kernel_address(struct td_model *model, const char *name, int64_t index,
					 int64_t *addr)
{
	return td_sql_integer(
		model->sqlite, addr,
		"SELECT addr FROM kernel_symbol WHERE name = %Q ORDER BY addr LIMIT 1 OFFSET %lld", name,
		index);
}

struct td_error *td_model_kernel_strings(struct td_model *model, td_address_list *strings)
{
	return td_model_all(model, &address_shape, strings,
			    "SELECT addr, coalesce(text, '') AS text FROM td_printk", TD_NO_PARAMETERS);
}

struct td_error *td_model_frames(struct td_model *model, int64_t stack_id, td_address_list *frames)
{
	return td_model_all(model, &address_shape, frames,
			    "SELECT addr FROM stack_frame WHERE stack_id = ?1 ORDER BY depth",
			    TD_ROW(td_integer(stack_id)));
}

/** Put a table called "recorded" before *@sql, which has this @column of an event, and may be empty. */
static struct td_error *with_event(struct td_model *model, const char *event, const char *column,
				   const char **sql)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_sql_text(model->sqlite, &table,
			   "SELECT table_name FROM event_type WHERE system || ':' || name = %Q", event));
	const char *rows = !table.size ? "0, 0, 0, 0 WHERE 0"
				       : td_model_sql(model, "ts, common_pid, common_utid, %s FROM \"%w\"",
						      column, table.data);
	*sql = td_model_sql(model, "WITH recorded(ts, common_pid, common_utid, %s) AS (SELECT %s) %s", column,
			    rows, *sql);
	return NULL;
}

struct td_error *td_model_returns(struct td_model *model, int64_t tgid, int64_t from, int64_t to,
				  td_address_list *returns)
{
	const char *sql =
		"SELECT DISTINCT addr FROM stack_frame WHERE depth > 0 AND stack_id IN"
		" (SELECT stack_id FROM recorded WHERE ts BETWEEN ?2 AND ?3"
		" AND (common_pid = ?1 OR common_utid IN (SELECT utid FROM thread WHERE tgid = ?1)) LIMIT ?4)";
	TD_TRY(with_event(model, "ftrace:user_stack", "stack_id", &sql));
	return td_model_all(
		model, &address_shape, returns, sql,
		TD_ROW(td_integer(tgid), td_integer(from), td_integer(to), td_integer(STACKS_FOR_RETURNS)));
}

struct td_error *td_model_user_stack_ids(struct td_model *model, td_address_list *ids)
{
	const char *sql =
		"SELECT user_stack_id AS addr FROM event_stack UNION SELECT user_stack_id FROM thread_state"
		" UNION SELECT stack_id FROM recorded";
	TD_TRY(with_event(model, "ftrace:user_stack", "stack_id", &sql));
	return td_model_all(model, &address_shape, ids, sql, TD_NO_PARAMETERS);
}

struct td_error *td_model_mappings(struct td_model *model, td_mapping_list *mappings)
{
#define MAPPINGS "SELECT m.tgid, m.start_addr, end_addr, file_offset, m.start_ts, end_ts, path"
	bool has_ids;
	TD_TRY(td_model_has_table(model, "td_build_id", &has_ids));
	return td_model_all(
		model, &mapping_shape, mappings,
		has_ids ? MAPPINGS
			", build_id FROM mapping AS m LEFT JOIN td_build_id AS b ON b.tgid = m.tgid"
			" AND b.start_addr = m.start_addr AND b.start_ts IS m.start_ts"
			" WHERE path NOT NULL"
			: MAPPINGS " FROM mapping AS m WHERE path NOT NULL",
		TD_NO_PARAMETERS);
}

struct td_error *td_model_images(struct td_model *model, int64_t pid, td_image_list *images)
{
	const char *sql =
		"SELECT ts, filename AS name, 0 AS new_process FROM recorded WHERE common_pid = ?1 UNION ALL"
		" SELECT coalesce(start_ts, lag(end_ts) OVER (ORDER BY utid)),"
		" CASE WHEN utid NOT IN (SELECT common_utid FROM recorded WHERE common_pid = ?1) THEN comm END,"
		" 1 FROM thread WHERE pid = ?1";
	TD_TRY(with_event(model, "sched:sched_process_exec", "filename", &sql));
	return td_model_all(model, &image_shape, images, sql, TD_ROW(td_integer(pid)));
}

struct td_error *td_model_lifetimes(struct td_model *model, td_lifetime_list *lifetimes)
{
	const char *sql =
		"SELECT utid, parent_utid, pid, coalesce(tgid, pid) AS tgid, exec_ts,"
		" coalesce(start_ts, lag(end_ts) OVER (PARTITION BY pid ORDER BY utid)) AS start_ts FROM thread"
		" LEFT JOIN (SELECT utid, min(ts) AS exec_ts FROM (SELECT common_utid AS utid, ts FROM recorded"
		"  UNION ALL SELECT utid, ts FROM thread_name JOIN thread USING (utid) WHERE ts > start_ts"
		"  AND (NOT EXISTS (SELECT * FROM recorded) OR EXISTS (SELECT * FROM lost) OR"
		" EXISTS (SELECT * FROM meta WHERE key = 'selection' AND value != '')))"
		" GROUP BY utid) USING (utid) ORDER BY utid";
	TD_TRY(with_event(model, "sched:sched_process_exec", "filename", &sql));
	return td_model_all(model, &lifetime_shape, lifetimes, sql, TD_NO_PARAMETERS);
}
