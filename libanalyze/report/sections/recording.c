/* What was recorded, and what was lost. */
#include "report/report.h"

enum {
	MOST_EVENT_TYPES = 300,
	MOST_GAPS = 100,
};

/** The columns of facts_sql; those that are not plain come first. */
enum fact {
	DURATION,
	FIRST_TS,
	EVENTS,
	LOST,
	GAPS,
	CPUS,
	KERNEL
};

static const char facts_sql[] =
	"SELECT last_ts - first_ts AS duration, first_ts, (SELECT coalesce(sum(count), 0) FROM event_type) AS events,"
	" (SELECT iif(count(*), sum(count), 0) FROM lost) AS lost, (SELECT count(*) FROM lost) AS gaps, cpus, kernel,"
	" architecture, host, (SELECT group_concat(DISTINCT clock) FROM buffer) AS clock, format FROM (SELECT"
	" max(iif(key = 'first_ts', value, NULL)) AS first_ts, max(iif(key = 'last_ts', value, NULL)) AS last_ts,"
	" max(iif(key = 'cpus', value, NULL)) AS cpus, max(iif(key = 'kernel', value, NULL)) AS kernel,"
	" max(iif(key = 'architecture', value, NULL)) AS architecture, max(iif(key = 'host', value, NULL)) AS host,"
	" max(iif(key = 'source_format', value, NULL)) AS format FROM meta)";

static struct td_error *put_losses(struct td_reporter *reporter, const struct td_value *facts,
				   struct td_buf *text)
{
	int64_t uncounted, dropped;
	TD_TRY(td_sql_integer(reporter->db->sqlite, &uncounted,
			      "SELECT count(*) FROM lost WHERE count IS NULL"));
	TD_TRY(td_db_unmarked_losses(reporter->db->sqlite, "", &dropped));
	const char *gaps = td_report_count(reporter->document, facts[GAPS].integer, "gap");
	if (facts[LOST].type == TD_NULL)
		td_buf_printf(text, "; an unknown number lost in %s", gaps);
	else if (facts[GAPS].integer)
		td_buf_printf(text, "; %s%s lost in %s", uncounted ? "more than " : "",
			      td_count_text(facts[LOST].integer).text, gaps);
	else if (dropped <= 0 && !reporter->db->partial)
		td_buf_puts(text, "; none lost");
	if (dropped > 0)
		td_buf_printf(text, "; %s dropped by a full buffer", td_count_text(dropped).text);
	td_buf_puts(text, reporter->db->partial ? "; the file is damaged." : ".");
	return NULL;
}

static struct td_error *set_subtitle(struct td_reporter *reporter, const struct td_value *facts)
{
	struct td_document *document = reporter->document;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, td_report_count(document, facts[EVENTS].integer, "event"));
	if (facts[DURATION].type == TD_INTEGER)
		td_buf_printf(&text, " over %s",
			      td_duration_text(facts[DURATION].integer, reporter->db->ticks).text);
	if (facts[CPUS].type == TD_INTEGER)
		td_buf_printf(&text, " on %s", td_report_count(document, facts[CPUS].integer, "CPU"));
	if (facts[KERNEL].type == TD_TEXT)
		td_buf_printf(&text, ", Linux %s", facts[KERNEL].text);
	TD_TRY(put_losses(reporter, facts, &text));
	const char *selected = td_report_selection(document, &reporter->options.selection);
	if (*selected)
		td_buf_printf(&text, " This report is on the part that%s selects.", selected);
	document->subtitle = td_document_string(document, "%s", td_buf_text(&text));
	return td_buf_check(&text);
}

static struct td_error *add_facts(struct td_reporter *reporter)
{
	static const enum td_column_kind kinds[] = {
		[DURATION] = TD_COLUMN_DURATION, [FIRST_TS] = TD_COLUMN_TIME
	};
	td_scoped(table) struct td_table *facts = NULL;
	TD_TRY(td_report_query(reporter, facts_sql, kinds, td_countof(kinds), &facts));
	TD_TRY(set_subtitle(reporter, td_table_row(facts, 0)));
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_FACTS, .table = td_take(facts),
							       .command = td_report_sql_command(
								       reporter, "SELECT * FROM meta") });
	return NULL;
}

static void add_caveat(struct td_reporter *reporter, const char *title, const char *text)
{
	td_document_add(reporter->document, (struct td_block){ TD_BLOCK_CALLOUT, .title = title, .text = text,
							       .tone = TD_TONE_WARNING, .summary = 1 });
}

/** Add a caveat if @sql gives any text. */
static struct td_error *add_caveat_from(struct td_reporter *reporter, const char *title, const char *sql)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_sql_text(reporter->db->sqlite, &text, "%s", sql));
	if (text.size)
		add_caveat(reporter, title, text.data);
	return td_buf_check(&text);
}

static struct td_error *add_caveats(struct td_reporter *reporter)
{
	struct td_db *db = reporter->db;
	if (db->ticks)
		add_caveat(reporter, "Ticks",
			   "The clock does not count nanoseconds. tdimport --clock-hz converts it.");
	if (db->complete_from_ts > db->first_ts)
		add_caveat(reporter, "Wrapped buffer",
			   td_document_string(reporter->document, "Every CPU has data only from %s.",
					      td_time_text(db->complete_from_ts, db->ticks).text));
	TD_TRY(add_caveat_from(reporter, "Damaged file", "SELECT value FROM meta WHERE key = 'damage'"));
	TD_TRY(add_caveat_from(reporter, "Imported in part",
			       "SELECT value FROM meta WHERE key = 'selection'"));
	TD_TRY(add_caveat_from(reporter, "Filtered",
			       "SELECT 'Only some threads were traced, so the others are seen in part.'"
			       " FROM meta WHERE key = 'sched_filtered' AND value"));
	return add_caveat_from(reporter, "Several clocks",
			       "SELECT 'Times compare only between buffers that share a clock.'"
			       " FROM buffer WHERE clock_id <> (SELECT min(clock_id) FROM buffer)");
}

static struct td_error *add_tables(struct td_reporter *reporter)
{
	static const enum td_column_kind times[] = { [2] = TD_COLUMN_TIME, TD_COLUMN_TIME };
	struct td_document *document = reporter->document;
	const struct {
		const char *key, *title, *sql;
		bool has_times;
	} tables[] = {
		{ "losses", "Gaps",
		  td_document_string(document,
				     "SELECT buffer_id, cpu, start_ts, end_ts, kind, count FROM lost"
				     " ORDER BY start_ts, cpu LIMIT %d",
				     MOST_GAPS),
		  true },
		{ "event_types", "Events by kind",
		  td_document_string(
			  document,
			  "SELECT system, name, count FROM event_type ORDER BY count DESC, name LIMIT %d",
			  MOST_EVENT_TYPES) },
		{ "streams", "Events by CPU",
		  "SELECT buffer_id, cpu, first_ts, last_ts, events, overrun, dropped FROM cpu_stat", true },
		{ "anomalies", "Anomalies that the import went past",
		  "SELECT name, value, description FROM stats WHERE value" },
	};
	for (size_t i = 0; i < td_countof(tables); i++) {
		struct td_block block = { TD_BLOCK_TABLE, tables[i].key, tables[i].title, .collapsed = true };
		TD_TRY(td_report_add_query(reporter, block, tables[i].sql, times,
					   tables[i].has_times ? td_countof(times) : 0));
	}
	return NULL;
}

struct td_error *td_report_recording(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "recording", "Recording");
	TD_TRY(add_facts(reporter));
	TD_TRY(add_caveats(reporter));
	return add_tables(reporter);
}
