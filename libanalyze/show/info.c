/* What a trace holds, what it lost, and what can be asked of it. Nothing here scans the events. */
#include "analysis/latency/latency.h"
#include "analysis/stacks/folded.h"
#include "base/times.h"
#include "render/cell.h"

#include <td/show.h>

struct info {
	struct td_db *db;
	struct td_print_options print;
	const char *section;
	struct td_table *table; // for people, of the current section; for programs, of all
};

static bool is_for_people(const struct info *info)
{
	return info->print.format == TD_FORMAT_TABLE || info->print.format == TD_FORMAT_MARKDOWN;
}

static struct td_error *add_fact(struct info *info, const char *name, struct td_value value,
				 const char *detail)
{
	if (is_for_people(info))
		return td_table_add_row(info->table, TD_ROW(td_text(name), value, td_text(detail)));
	return td_table_add_row(info->table, TD_ROW(td_text(info->section), td_text(name), value,
						    td_text(*detail ? detail : NULL)));
}

/** @sql gives a name, a value and a detail. */
static struct td_error *add_rows(struct info *info, const char *sql)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(info->db->sqlite, &rows, "%s", sql));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(add_fact(info, td_sql_column_text(rows, 0), td_sql_value(rows, 1),
				td_sql_column_text(rows, 2)));
	return error;
}

static struct td_error *add_time(struct info *info, const char *name, int64_t time, enum td_column_kind kind,
				 const char *detail)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_cell_for_people(&text, td_integer(time), kind, info->db->ticks);
	TD_TRY(td_buf_check(&text));
	return add_fact(info, name, is_for_people(info) ? td_text(text.data) : td_integer(time), detail);
}

static struct td_error *add_trace(struct info *info)
{
	const struct td_db *db = info->db;
	TD_TRY(add_rows(
		info,
		"SELECT key, value, NULL FROM (SELECT key, value, instr(' source_format host kernel architecture'"
		" || ' byte_order long_size cpus selection damage events ', ' ' || key || ' ') AS place FROM meta)"
		" WHERE place AND value NOTNULL ORDER BY place"));
	if (db->first_ts == TD_UNKNOWN || db->last_ts == TD_UNKNOWN)
		return NULL;
	TD_TRY(add_time(info, "first_ts", db->first_ts, TD_COLUMN_TIME, ""));
	TD_TRY(add_time(info, "last_ts", db->last_ts, TD_COLUMN_TIME, ""));
	if (db->complete_from_ts > db->first_ts)
		TD_TRY(add_time(info, "complete_from_ts", db->complete_from_ts, TD_COLUMN_TIME,
				"the buffer wrapped; every CPU has data only from here"));
	return add_time(info, "duration", td_time_sub(db->last_ts, db->first_ts), TD_COLUMN_DURATION, "");
}

static struct td_error *add_analysis(struct info *info, const char *command, const char *kind, bool supported,
				     const char *record)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_buf_printf(&name, "%s%s%s", command, *kind ? " " : "", kind);
	TD_TRY(td_buf_check(&name));
	return add_fact(info, name.data, td_text(supported ? "yes" : "no"), supported ? "" : record);
}

static struct td_error *add_latency(struct info *info, const struct td_latency_kind *kind)
{
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(info->db, kind, &advice));
	if (strcmp(kind->name, "wakeup") == 0)
		TD_TRY(add_analysis(info, "tdwhy", "", !advice.size, kind->record));
	return add_analysis(info, "tdlat", kind->name, !advice.size, kind->record);
}

static struct td_error *add_analyses(struct info *info)
{
	static const struct {
		const char *command, *evidence, *record;
	} others[] = {
		{ "tdsym (kernel)", "SELECT 1 FROM kernel_symbol", "as root, or give --kallsyms" },
		{ "tdsym --pid", "SELECT 1 FROM mapping", "--proc-map, or give --maps" },
	};
	for (const struct td_latency_kind *kind = td_latency_kinds_of(info->db); kind->name; kind++)
		TD_TRY(add_latency(info, kind));
	for (enum td_stack_source source = 0; source < TD_STACK_SOURCE_COUNT; source++) {
		bool has;
		TD_TRY(td_folded_has_stacks(info->db, source, &has));
		TD_TRY(add_analysis(info, "tdexport --stacks", td_stack_source_name(source), has,
				    td_stack_source_recording(source)));
	}
	for (size_t i = 0; i < td_countof(others); i++) {
		int64_t found;
		TD_TRY(td_sql_integer(info->db->sqlite, &found, "%s", others[i].evidence));
		TD_TRY(add_analysis(info, others[i].command, "", found != TD_UNKNOWN, others[i].record));
	}
	return NULL;
}

#define CPU_NAME "iif(b.name = '', '', b.name || ':') || cpu"

static const struct section {
	const char *key;
	struct td_column headings[3];
	const char *sql;
	struct td_error *(*add)(struct info *info);
	const char *if_empty; // NULL leaves an empty section out
} sections[] = {
	{ "trace", { { "trace" }, { "" }, { "" } }, .add = add_trace },
	{ "buffer",
	  { { "buffer" }, { "events" }, { "clock" } },
	  "SELECT iif(name = '', 'top', name), (SELECT sum(events) FROM cpu_stat c WHERE c.buffer_id = b.buffer_id),"
	  " coalesce(clock, 'unknown') || ' (' || ts_unit || ')' FROM buffer b" },
	{ "cpu",
	  { { "cpu" }, { "events" }, { "the kernel's counts" } },
	  "SELECT " CPU_NAME ", events, rtrim(iif(overrun > 0, overrun || ' overwritten, ', '') ||"
	  " iif(dropped > 0, dropped || ' dropped by a full buffer', ''), ', ')"
	  " FROM cpu_stat JOIN buffer b USING (buffer_id) WHERE events OR overrun OR dropped" },
	{ "lost",
	  { { "losses on cpu" }, { "events" }, { "" } },
	  "SELECT " CPU_NAME
	  ", sum(count), kind || ', in ' || count(*) || iif(count(*) = 1, ' gap', ' gaps') ||"
	  " iif(count(count) < count(*), ', ' || (count(*) - count(count)) || ' of unknown size', '')"
	  " FROM lost JOIN buffer b USING (buffer_id) GROUP BY buffer_id, cpu, kind",
	  .if_empty = "The trace has no gaps." },
	{ "event",
	  { { "event" }, { "count" }, { "table" } },
	  "SELECT coalesce(system || ':', '') || name, count, table_name FROM event_type ORDER BY count DESC, 1" },
	{ "counter",
	  { { "counter" }, { "type" }, { "unit" } },
	  "SELECT DISTINCT name, type, unit FROM metric" },
	{ "anomaly",
	  { { "anomaly" }, { "count" }, { "" } },
	  "SELECT name, value, description FROM stats WHERE value" },
	{ "analysis", { { "analysis" }, { "supported" }, { "record with" } }, .add = add_analyses },
};

static struct td_error *fill_section(struct info *info, const struct section *section)
{
	info->section = section->key;
	return td_error_wrap(section->sql ? add_rows(info, section->sql) : section->add(info), "%s",
			     info->db->name);
}

static struct td_error *print_section(struct info *info, const struct section *section, FILE *out)
{
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(section->headings, td_countof(section->headings), info->db->ticks, &table));
	info->table = table;
	TD_TRY(fill_section(info, section));
	if (td_table_row_count(table)) {
		fputs(section == sections ? "" : "\n", out);
		return td_table_print(table, &info->print, out);
	}
	if (section->if_empty)
		fprintf(out, "\n%s\n", section->if_empty);
	return NULL;
}

struct td_error *td_show_info(struct td_db *db, const struct td_print_options *print, FILE *out)
{
	static const struct td_column columns[] = { { "section" }, { "name" }, { "value" }, { "detail" } };
	struct info info = { db };
	TD_TRY(td_options_copy(&info.print, sizeof(info.print), print));
	info.print.size = sizeof(info.print);
	td_scoped(table) struct td_table *all = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), db->ticks, &all));
	info.table = all;
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(is_for_people(&info) ? print_section(&info, &sections[i], out)
					    : fill_section(&info, &sections[i]));
	return is_for_people(&info) ? NULL : td_table_print(all, &info.print, out);
}
