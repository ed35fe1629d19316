#include "model/samples/recorded.h"

#include "model/model.h"
#include "model/probe.h"
#include "model/rows.h"

struct match {
	bool found;
};

TD_SHAPE(match_shape, struct match, TD_MEMBER(found));

/* SQLite prepares a statement again for each value of a pattern that is a bare parameter. */
struct td_error *td_recorded_any(struct td_db *db, const char *globs, bool derived, bool *found)
{
	struct match match = { false };
	td_scoped(model) struct td_model *model = NULL;
	*found = false;
	TD_TRY(td_model_borrow(db, &model));
	for (const char *at = globs; *at && !match.found; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");
		TD_TRY(td_model_first(
			model, &match_shape, &match,
			"SELECT 1 AS found FROM (SELECT system, name FROM event_type WHERE count UNION ALL "
			"SELECT system, name FROM td_unused_type WHERE skipped AND ?2) "
			"WHERE name GLOB ?1 || '' OR system || ':' || name GLOB ?1 || ''",
			TD_ROW(td_sized_text(at, length), td_integer(derived))));
		at += length;
	}
	*found = match.found;
	return NULL;
}

struct td_error *td_recorded_scheduling(struct td_db *db, bool *found)
{
	return td_sql_holds(db->sqlite, found,
			    "SELECT EXISTS (SELECT 1 FROM sched_slice) OR EXISTS (SELECT 1 FROM sched_wait)");
}

struct td_error *td_recorded_spans(struct td_db *db, const char *kind, bool *found)
{
	return td_sql_holds(db->sqlite, found, "SELECT count - open FROM td_span_kind WHERE kind = %Q", kind);
}

struct td_error *td_recorded_some_switches(struct td_db *db, bool *only_some)
{
	return td_sql_holds(db->sqlite, only_some,
			    "SELECT 1 FROM meta WHERE key = 'sched_filtered' AND value = 1"
			    " AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'scope' AND value = 'tasks')");
}

struct td_error *td_recorded_buffer(struct td_db *db, const char *kind, int64_t except, struct td_buf *name)
{
	return td_sql_text(
		db->sqlite, name,
		"SELECT iif(name = '', 'top', name) FROM buffer WHERE buffer_id != %lld AND buffer_id = iif(%d,"
		" (SELECT buffer_id FROM span WHERE kind = %Q),"
		" (SELECT value FROM meta WHERE key = 'sched_buffer_id'))",
		except, kind != NULL, kind);
}

struct td_error *td_recorded_losses(struct td_db *db, const struct td_scope *scope, bool any_cpu,
				    struct td_loss_count *losses)
{
	td_scoped(buf) struct td_buf cpus = { 0 };
	if (!any_cpu)
		td_scope_where(scope, &(struct td_scope_columns){ .cpu = "cpu" }, &cpus);
	TD_TRY(td_buf_check(&cpus));
	TD_TRY(td_sql_integer(db->sqlite, &losses->gaps,
			      "SELECT count(*) FROM lost WHERE coalesce(end_ts > %lld, 1)"
			      " AND coalesce(start_ts < %lld, 1)%s",
			      scope->from, scope->to, td_buf_text(&cpus)));
	TD_TRY(td_sql_holds(db->sqlite, &losses->wrapped, "SELECT 1 FROM lost WHERE kind = 'overwritten'"));
	return td_db_unmarked_losses(db->sqlite, td_buf_text(&cpus), &losses->unplaced);
}
