#include "model/samples/event_counts.h"

#include "model/rows.h"
#include "model/samples/samples.h"

TD_SHAPE(count_shape, struct td_event_count, TD_MEMBER(name), TD_MEMBER(table), TD_MEMBER(count));

static const struct td_scope_columns columns = {
	.pid = "common_pid", .comm = "common_comm", .cpu = "common_cpu", .buffer_id = "buffer_id"
};

struct td_error *td_count_events(struct td_db *db, const struct td_scope *scope, struct td_strings *texts,
				 td_event_counts *counts)
{
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_open(db->sqlite, &model));
	TD_TRY(td_model_all(
		model, &count_shape, counts,
		"SELECT coalesce(system, '') || ':' || coalesce(name, '') AS name,"
		" table_name AS \"table\", count FROM event_type WHERE table_name NOT NULL ORDER BY 1, id",
		TD_NO_PARAMETERS));
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(scope, &(struct td_scope_columns){ .ts = "ts" }, &where);
	td_scope_where(scope, &columns, &where);
	TD_TRY(td_buf_check(&where));
	td_vec_each(event, counts) {
		TD_TRY(td_keep_text(texts, &event->name));
		TD_TRY(td_keep_text(texts, &event->table));
		if (where.size)
			TD_TRY(td_sql_integer(db->sqlite, &event->count,
					      "SELECT count(*) FROM \"%w\" WHERE 1%s", event->table,
					      where.data));
	}
	return NULL;
}

struct td_error *td_count_in_bins(struct td_db *db, const struct td_scope *scope, const char *table,
				  const int64_t *edges, size_t count, double *bins)
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(scope, &columns, &where);
	TD_TRY(td_buf_check(&where));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &rows,
			      "SELECT ts FROM \"%w\" WHERE ts >= %lld AND ts < %lld%s ORDER BY ts", table,
			      edges[0], edges[count], td_buf_text(&where)));
	struct td_error *error = NULL;
	for (size_t bin = 0; td_sql_next(rows, &error); bins[bin]++)
		while (bin + 1 < count && sqlite3_column_int64(rows, 0) >= edges[bin + 1])
			bin++;
	return error;
}
