#include "model/gaps.h"

#include <inttypes.h>

struct td_error *td_gaps_read(struct td_db *db, const struct td_scope *scope, td_stored_gaps *gaps)
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(scope, &(struct td_scope_columns){ .cpu = "cpu", .buffer_id = "buffer_id" }, &where);
	TD_TRY(td_buf_check(&where));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &rows,
			      "SELECT buffer_id, cpu, start_ts, end_ts, count,"
			      " coalesce(end_ts, start_ts + 1, %lld) AS ts, kind = 'damaged' FROM lost"
			      " WHERE coalesce(start_ts <= %lld, 1) AND coalesce(end_ts >= %lld, 1)%s"
			      " ORDER BY ts, buffer_id, cpu",
			      db->first_ts == TD_UNKNOWN ? 0 : db->first_ts, scope->to, scope->from,
			      td_buf_text(&where)));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(td_vec_push(gaps, (struct td_stored_gap){
						 .buffer_id = sqlite3_column_int64(rows, 0),
						 .cpu = sqlite3_column_int64(rows, 1),
						 .start_ts = td_sql_column_integer(rows, 2),
						 .end_ts = td_sql_column_integer(rows, 3),
						 .count = td_sql_column_integer(rows, 4),
						 .ts = sqlite3_column_int64(rows, 5),
						 .damaged = sqlite3_column_int(rows, 6),
					 }));
	return error;
}

void td_put_gap(struct td_buf *out, const struct td_stored_gap *gap)
{
	if (gap->count != TD_UNKNOWN)
		td_buf_printf(out, "%" PRId64 " ", gap->count);
	td_buf_puts(out, gap->damaged ? "EVENTS LOST TO DAMAGE" : "EVENTS DROPPED");
}
