#include "model/facts.h"

#include "base/embedded.h"
#include "model/probe.h"
#include "model/rows.h"

TD_SHAPE(shape, struct td_facts, TD_MEMBER(first_ts), TD_MEMBER(last_ts), TD_MEMBER(events), TD_MEMBER(cpus),
	 TD_MEMBER(lost), TD_MEMBER(gaps), TD_MEMBER(uncounted_gaps), TD_MEMBER(kernel),
	 TD_MEMBER(architecture), TD_MEMBER(host), TD_MEMBER(clock), TD_MEMBER(format), TD_MEMBER(damage),
	 TD_MEMBER(filtered), TD_MEMBER(only_tasks), TD_MEMBER(several_clocks));
TD_SHAPE(meta_shape, struct td_meta, TD_MEMBER(compression), TD_MEMBER(host), TD_MEMBER(kernel),
	 TD_MEMBER(architecture), TD_MEMBER(byte_order), TD_MEMBER(damage), TD_MEMBER(selection),
	 TD_MEMBER(clock_hz), TD_MEMBER(trace_id), TD_MEMBER(peer_trace_id), TD_MEMBER(cpus),
	 TD_MEMBER(long_size), TD_MEMBER(events));
TD_SHAPE(fact_shape, struct td_fact_row, TD_MEMBER(name), TD_MEMBER(text), TD_MEMBER(detail),
	 TD_MEMBER(number));

struct td_error *td_model_meta(struct td_model *model, struct td_meta *meta)
{
	td_scoped(buf) struct td_buf sql = { 0 };
	for (const struct td_member *key = meta_shape.members(); key->name; key++)
		td_sql_append(&sql, "%s (SELECT value FROM main.meta WHERE key = %Q) AS %s",
			      sql.size ? "," : "SELECT", key->name, key->name);
	return td_buf_check(&sql) ?: td_model_first(model, &meta_shape, meta, sql.data, TD_NO_PARAMETERS);
}

struct td_error *td_meta_text(sqlite3 *sqlite, const char *key, struct td_buf *text)
{
	return td_sql_text(sqlite, text, "SELECT value FROM main.meta WHERE key = %Q", key);
}

struct td_error *td_meta_differs(sqlite3 *sqlite, const char *key, const char *text, bool *differs)
{
	return td_sql_holds(sqlite, differs, "SELECT 1 FROM main.meta WHERE key = %Q AND value != %Q", key,
			    text);
}

struct td_error *td_model_has_option(struct td_model *model, int64_t id, bool *has)
{
	return td_sql_holds(model->sqlite, has, "SELECT 1 FROM td_option WHERE id = %lld", id);
}

struct td_error *td_model_facts(struct td_model *model, struct td_facts *facts)
{
	return td_model_first(model, &shape, facts, td_embedded_text("schemas/report/facts.sql"),
			      TD_NO_PARAMETERS);
}

struct td_error *td_model_listed_facts(struct td_model *model, const char *topic, td_fact_list *facts)
{
	char path[64];
	snprintf(path, sizeof(path), "schemas/info/%s.sql", topic);
	return td_model_all(model, &fact_shape, facts, td_embedded_text(path), TD_NO_PARAMETERS);
}

struct td_error *td_was_derived_without_symbols(sqlite3 *sqlite, bool *was)
{
	return td_sql_holds(sqlite, was,
			    "SELECT NOT EXISTS (SELECT 1 FROM kernel_symbol)"
			    " AND (EXISTS (SELECT 1 FROM span) OR EXISTS (SELECT 1 FROM thread_state))");
}
