#include "model/evidence.h"

struct td_error *td_history_has_completion(struct td_history *history, int64_t cpu, int64_t from, int64_t to,
					   bool *found)
{
	*found = false;
	if (!history->tables[TD_EVENT_BLOCK_COMPLETE])
		return NULL;
	const char *sql;
	int64_t any;
	TD_TRY(td_history_sql(
		history, &sql,
		"SELECT 1 FROM \"%w\" WHERE ts BETWEEN %lld AND %lld AND common_cpu = %lld AND @clock",
		history->tables[TD_EVENT_BLOCK_COMPLETE], from, to, cpu));
	TD_TRY(td_sql_integer(history->db->sqlite, &any, "%s", sql));
	*found = any == 1;
	return NULL;
}
