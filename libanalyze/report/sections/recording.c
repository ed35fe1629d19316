/* What was recorded, and what was lost. */
#include "base/embedded.h"
#include "model/database/derived.h"
#include "model/facts.h"
#include "model/named_sql.h"
#include "report/report.h"

static struct td_error *put_losses(struct td_reporter *reporter, const struct td_facts *facts,
				   struct td_buf *text)
{
	int64_t dropped;
	TD_TRY(td_db_unmarked_losses(reporter->db->sqlite, "", &dropped));
	const char *gaps = td_report_count(reporter->document, facts->gaps, "gap");
	if (facts->lost == TD_UNKNOWN)
		td_buf_printf(text, "; an unknown number lost in %s", gaps);
	else if (facts->gaps)
		td_buf_printf(text, "; %s%s lost in %s", facts->uncounted_gaps ? "more than " : "",
			      td_count_text(facts->lost).text, gaps);
	else if (dropped <= 0 && !facts->damage)
		td_buf_puts(text, "; none lost");
	if (dropped > 0)
		td_buf_printf(text, "; %s dropped by a full buffer", td_count_text(dropped).text);
	td_buf_puts(text, facts->damage ? "; the file is damaged." : ".");
	return NULL;
}

static int64_t duration_of(const struct td_facts *facts)
{
	return facts->first_ts == TD_UNKNOWN ? TD_UNKNOWN : td_time_sub(facts->last_ts, facts->first_ts);
}

static struct td_error *set_subtitle(struct td_reporter *reporter, const struct td_facts *facts)
{
	struct td_document *document = reporter->document;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, td_report_count(document, facts->events, "event"));
	if (duration_of(facts) != TD_UNKNOWN)
		td_buf_printf(&text, " over %s",
			      td_duration_text(duration_of(facts), reporter->db->ticks).text);
	if (facts->cpus != TD_UNKNOWN)
		td_buf_printf(&text, " on %s", td_report_count(document, facts->cpus, "CPU"));
	if (facts->kernel)
		td_buf_printf(&text, ", Linux %s", facts->kernel);
	TD_TRY(put_losses(reporter, facts, &text));
	const char *selected = td_report_selection(document, &reporter->options.selection);
	if (*selected)
		td_buf_printf(&text, " This report is on the part that%s selects.", selected);
	document->subtitle = td_document_string(document, "%s", td_buf_text(&text));
	return td_buf_check(&text);
}

static struct td_error *add_facts(struct td_reporter *reporter, const struct td_facts *facts)
{
	static const struct td_column columns[] = {
		{ "duration", TD_COLUMN_DURATION },
		{ "first_ts", TD_COLUMN_TIME },
		{ "events" },
		{ "lost" },
		{ "gaps" },
		{ "cpus" },
		{ "kernel" },
		{ "architecture" },
		{ "host" },
		{ "clock" },
		{ "format" },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->db->ticks, &table));
	TD_TRY(td_table_add_row(table, TD_ROW(td_integer_if_known(duration_of(facts)),
					      td_integer_if_known(facts->first_ts), td_integer(facts->events),
					      td_integer_if_known(facts->lost), td_integer(facts->gaps),
					      td_integer_if_known(facts->cpus), td_text(facts->kernel),
					      td_text(facts->architecture), td_text(facts->host),
					      td_text(facts->clock), td_text(facts->format))));
	td_scoped(buf) struct td_buf sql = { 0 };
	td_named_sql(&sql, TD_REPORT_SQL, "facts");
	const char *command = td_report_sql_command(reporter, td_buf_text(&sql));
	td_document_add(reporter->document,
			(struct td_block){ TD_BLOCK_FACTS, .table = td_take(table), .command = command });
	return td_buf_check(&sql);
}

static void add_caveats(struct td_reporter *reporter, const struct td_facts *facts)
{
	const struct td_db *db = reporter->db;
	const char *wrapped = td_document_string(reporter->document, "Every CPU has data only from %s.",
						 td_time_text(db->complete_from_ts, db->ticks).text);
	const struct {
		bool holds;
		const char *title, *text;
	} caveats[] = {
		{ db->ticks, "Ticks",
		  "The clock does not count nanoseconds. tdimport --clock-hz converts it." },
		{ db->complete_from_ts > db->first_ts, "Wrapped buffer", wrapped },
		{ facts->damage, "Damaged file", facts->damage },
		{ db->selection, "Imported in part", db->selection },
		{ db->derivation < TD_DERIVATION && db->has_events, "Earlier release",
		  "An earlier release derived this database. Import the trace again for this one's corrections." },
		{ facts->filtered, "Filtered",
		  "Only some threads were traced, so the others are seen in part." },
		{ facts->several_clocks, "Several clocks",
		  "Times compare only between buffers that share a clock." },
	};
	for (size_t i = 0; i < td_countof(caveats); i++)
		if (caveats[i].holds)
			td_document_add(reporter->document,
					(struct td_block){ TD_BLOCK_CALLOUT, .title = caveats[i].title,
							   .text = caveats[i].text, .tone = TD_TONE_WARNING,
							   .summary = 1 });
}

static struct td_error *add_tables(struct td_reporter *reporter)
{
	static const enum td_column_kind times[] = { [2] = TD_COLUMN_TIME, TD_COLUMN_TIME };
	static const struct {
		const char *key, *title;
		bool has_times;
	} tables[] = {
		{ "losses", "Gaps", true },
		{ "event_types", "Events by kind" },
		{ "streams", "Events by CPU", true },
		{ "anomalies", "Anomalies that the import went past" },
	};
	for (size_t i = 0; i < td_countof(tables); i++) {
		struct td_block block = { TD_BLOCK_TABLE, tables[i].key, tables[i].title, .collapsed = true };
		const char *path =
			td_document_string(reporter->document, "schemas/report/%s.sql", tables[i].key);
		TD_TRY(td_report_add_query(reporter, block, td_embedded_text(path) ?: "", times,
					   tables[i].has_times ? td_countof(times) : 0));
	}
	return NULL;
}

struct td_error *td_report_recording(struct td_reporter *reporter)
{
	td_document_section(reporter->document, "recording", "Recording");
	struct td_facts facts;
	TD_TRY(td_model_facts(reporter->history->model, &facts));
	TD_TRY(set_subtitle(reporter, &facts));
	TD_TRY(add_facts(reporter, &facts));
	add_caveats(reporter, &facts);
	return add_tables(reporter);
}
