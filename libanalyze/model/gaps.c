#include "model/gaps.h"
#include "model/rows.h"

#include <inttypes.h>

TD_SHAPE(shape, struct td_stored_gap, TD_MEMBER(buffer_id), TD_MEMBER(cpu), TD_MEMBER(start_ts),
	 TD_MEMBER(end_ts), TD_MEMBER(count), TD_MEMBER(ts), TD_MEMBER(damaged));

struct td_error *td_gaps_read(struct td_db *db, const struct td_scope *scope, td_stored_gaps *gaps)
{
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_borrow(db, &model));
	const char *sql = td_model_sql(
		model,
		"SELECT buffer_id, ifnull(cpu, 0) AS cpu, start_ts, end_ts, count,"
		" coalesce(end_ts, start_ts + 1, ?1, 0) AS ts, kind = 'damaged' AS damaged FROM lost"
		" WHERE coalesce(start_ts <= ?3, 1) AND coalesce(end_ts >= ?2, 1)%s"
		" ORDER BY ts, buffer_id, lost.cpu",
		td_model_within(model, scope,
				&(struct td_scope_columns){ .cpu = "cpu", .buffer_id = "buffer_id" }));
	return td_model_all(
		model, &shape, gaps, sql,
		TD_ROW(td_integer_if_known(db->first_ts), td_integer(scope->from), td_integer(scope->to)));
}

void td_put_gap(struct td_buf *out, const struct td_stored_gap *gap)
{
	if (gap->count != TD_UNKNOWN)
		td_buf_printf(out, "%" PRId64 " ", gap->count);
	td_buf_puts(out, gap->damaged ? "EVENTS LOST TO DAMAGE" : "EVENTS DROPPED");
}
