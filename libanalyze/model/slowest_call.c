#include "model/slowest_call.h"

#include "model/rows.h"

TD_SHAPE(call_shape, struct td_slowest_call, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(depth), TD_MEMBER(pid),
	 TD_MEMBER(cpu), TD_MEMBER(buffer_id), TD_MEMBER(name));

struct td_error *td_model_slowest_call(struct td_model *model, const char *function,
				       const struct td_scope *scope, struct td_slowest_call *call)
{
	static const struct td_scope_columns columns = {
		.ts = "s.ts",
		.pid = "pid",
		.comm = "ifnull((SELECT comm FROM thread_name n WHERE n.utid = s.utid AND n.ts <= s.ts"
			" ORDER BY n.ts DESC LIMIT 1), comm)",
		.cpu = "cpu",
		.buffer_id = "buffer_id",
	};
	const char *sql = td_model_sql(
		model,
		"SELECT ts, dur, depth, pid, cpu, buffer_id, name FROM span s JOIN thread USING (utid)"
		" WHERE kind = 'function' AND name GLOB ?1 AND dur NOTNULL AND quality != 'cut'%s"
		" ORDER BY dur DESC, ts LIMIT 1",
		td_model_within(model, scope, &columns));
	return td_model_first(model, &call_shape, call, sql, TD_ROW(td_text(function)));
}
