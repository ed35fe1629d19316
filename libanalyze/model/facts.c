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

TD_SHAPE(promptness_shape, struct td_promptness, TD_MEMBER(count), TD_MEMBER(longest), TD_MEMBER(mean));

#define SUMMARY(time, table, condition)                                                                                \
	{                                                                                                              \
		table, "SELECT count(t) AS count, coalesce(max(t), 0) AS longest, coalesce(avg(t), 0.0) AS mean FROM " \
		       "(SELECT max(" time ", 0) AS t FROM " table                                                     \
		       " WHERE ts BETWEEN ?1 AND ?2 AND quality != 'cut' AND " condition " LIMIT 100000)"              \
	}

struct td_error *td_model_promptness(struct td_model *model, int64_t from, int64_t to,
				     struct td_promptness promptness[TD_REACTIONS])
{
	static const struct {
		const char *table, *sql;
	} sources[TD_REACTIONS] = {
		[TD_REACTION_TIMER] =
			SUMMARY("fired_ts - due_ts - coalesce(slack, 0)", "td_timer_sleep", "due_ts > ts"),
		[TD_REACTION_WAKEUP] = SUMMARY("wakeup_ts - waking_ts", "sched_wait", "waker_cpu != cpu"),
	};
	for (enum td_reaction reaction = 0; reaction < TD_REACTIONS; reaction++) {
		bool found;
		promptness[reaction] = (struct td_promptness){ 0 };
		TD_TRY(td_model_has_table(model, sources[reaction].table, &found));
		if (found)
			TD_TRY(td_model_first(model, &promptness_shape, &promptness[reaction],
					      sources[reaction].sql,
					      TD_ROW(td_integer(from), td_integer(to))));
	}
	return NULL;
}
