/* What a trace holds, what it lost, and what can be asked of it. */
#include "analysis/latency/latency.h"
#include "analysis/stacks/folded.h"
#include "base/times.h"
#include "model/facts.h"
#include "render/cell.h"
#include "render/printer.h"

#include <td/show.h>

struct info {
	struct td_db *db;
	struct td_model *model;
	struct td_print_options print;
	const char *section;
	struct td_table *table; // for people, of the current section; for programs, of all
};

static struct td_error *add_fact(struct info *info, const char *name, struct td_value value,
				 const char *detail)
{
	if (td_is_for_people(&info->print))
		return td_table_add_row(info->table, TD_ROW(td_text(name), value, td_text(detail)));
	return td_table_add_row(info->table, TD_ROW(td_text(info->section), td_text(name), value,
						    td_text(*detail ? detail : NULL)));
}

static struct td_error *add_listed(struct info *info)
{
	td_scoped(vec) td_fact_list facts = { 0 };
	TD_TRY(td_model_listed_facts(info->model, info->section, &facts));
	td_vec_each(fact, &facts)
		TD_TRY(add_fact(info, fact->name ?: "",
				fact->text ? td_text(fact->text) : td_integer_if_known(fact->number),
				fact->detail ?: ""));
	return NULL;
}

static struct td_error *add_time(struct info *info, const char *name, int64_t time, enum td_column_kind kind,
				 const char *detail)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_cell_for_people(&text, td_integer(time), kind, info->db->ticks);
	TD_TRY(td_buf_check(&text));
	return add_fact(info, name, td_is_for_people(&info->print) ? td_text(text.data) : td_integer(time),
			detail);
}

static struct td_error *add_trace(struct info *info)
{
	const struct td_db *db = info->db;
	TD_TRY(add_listed(info));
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
				     const char *remedy)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_buf_printf(&name, "%s%s%s", command, *kind ? " " : "", kind);
	TD_TRY(td_buf_check(&name));
	return add_fact(info, name.data, td_text(supported ? "yes" : "no"), remedy);
}

static struct td_error *stop_at_sample(void *found, const struct td_sample *sample)
{
	*(bool *)found = td_sample_is_interval(sample);
	return *(bool *)found ? td_error_new(TD_E_CANCELLED, "found") : NULL;
}

/*
 * A kind's events do not settle it: a trace has markers only if some of its print events begin one, and it
 * has sleeps, if rougher ones, without any wakeup.
 */
static struct td_error *add_latency(struct info *info, const struct td_latency_kind *kind, bool *has_waits)
{
	td_scoped(buf) struct td_buf advice = { 0 };
	td_scoped(buf) struct td_buf remedy = { 0 };
	TD_TRY(td_latency_kind_advice(info->db, kind, &advice));
	bool found = false;
	td_scoped(error) struct td_error *error =
		td_samples_visit(info->db, &(struct td_latency_query){ kind }, stop_at_sample, &found);
	if (error && !found && td_error_code(error) != TD_E_NOT_FOUND && td_error_code(error) != TD_E_INVALID)
		return td_take(error);
	*has_waits |= found && kind->traits & TD_KIND_WAIT;
	if (advice.size)
		td_buf_printf(&remedy, "%s%s", found ? "(incomplete without) " : "",
			      strcasestr(advice.data, "import the trace") ? "(a new import)" : kind->record ?: "");
	else if (!found)
		td_buf_puts(&remedy, "(its events are there, but give no sample)");
	return td_buf_check(&remedy) ?: add_analysis(info, "tdlat", kind->name, found, td_buf_text(&remedy));
}

static struct td_error *add_analyses(struct info *info)
{
	bool has_waits = false;
	for (const struct td_latency_kind *kind = td_latency_kinds_of(info->db); kind->name; kind++)
		TD_TRY(add_latency(info, kind, &has_waits));
	TD_TRY(add_analysis(info, "tdwhy", "", has_waits, has_waits ? "" : "-e sched"));
	for (enum td_stack_source source = 0; source < TD_STACK_SOURCE_COUNT; source++) {
		bool has;
		TD_TRY(td_folded_has_stacks(info->db, source, &has));
		TD_TRY(add_analysis(info, "tdexport --stacks", td_stack_source_name(source), has,
				    has ? "" : td_stack_source_recording(source)));
	}
	td_scoped(vec) td_fact_list others = { 0 };
	TD_TRY(td_model_listed_facts(info->model, info->section, &others));
	td_vec_each(other, &others)
		TD_TRY(add_analysis(info, other->name, "", other->number,
				    other->number ? "" : other->detail));
	return NULL;
}

static const struct section {
	const char *key; // and the topic of its facts
	struct td_column headings[3];
	struct td_error *(*add)(struct info *info);
	const char *if_empty; // NULL leaves an empty section out
} sections[] = {
	{ "trace", { { "trace" }, { "" }, { "" } }, add_trace },
	{ "buffer", { { "buffer" }, { "events" }, { "clock" } }, add_listed },
	{ "cpu", { { "cpu" }, { "events" }, { "the kernel's counts" } }, add_listed },
	{ "lost", { { "losses on cpu" }, { "events" }, { "" } }, add_listed, "The trace has no gaps." },
	{ "event", { { "event" }, { "count" }, { "table" } }, add_listed },
	{ "counter", { { "counter" }, { "type" }, { "unit" } }, add_listed },
	{ "anomaly", { { "anomaly" }, { "count" }, { "" } }, add_listed },
	{ "analysis", { { "analysis" }, { "supported" }, { "record with" } }, add_analyses },
};

static struct td_error *fill_section(struct info *info, const struct section *section)
{
	info->section = section->key;
	return td_error_wrap(section->add(info), "%s", info->db->name);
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
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_error_wrap(td_model_open(db->sqlite, &model), "%s", db->name));
	struct info info = { db, model };
	TD_TRY(td_options_copy(&info.print, sizeof(info.print), print));
	info.print.size = sizeof(info.print);
	td_scoped(table) struct td_table *all = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), db->ticks, &all));
	info.table = all;
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(td_is_for_people(&info.print) ? print_section(&info, &sections[i], out)
						     : fill_section(&info, &sections[i]));
	return td_is_for_people(&info.print) ? NULL : td_table_print(all, &info.print, out);
}
