#include "model/threads.h"

#include "model/rows.h"

TD_SHAPE(thread_shape, struct td_thread_row, TD_MEMBER(utid), TD_MEMBER(pid), TD_MEMBER(tgid),
	 TD_MEMBER(start_ts), TD_MEMBER(end_ts), TD_MEMBER(parent_utid), TD_MEMBER(comm), TD_MEMBER(is_idle),
	 TD_MEMBER(named_from), TD_MEMBER(named_until));
TD_SHAPE(name_shape, struct td_name_row, TD_MEMBER(utid), TD_MEMBER(ts), TD_MEMBER(comm));

#define SELECT_THREAD "SELECT utid, pid, tgid, start_ts, end_ts, parent_utid, is_idle, "

struct td_error *td_model_thread(struct td_model *model, int64_t utid, struct td_thread_row *thread)
{
	return td_model_first(model, &thread_shape, thread, SELECT_THREAD "comm FROM thread WHERE utid = ?1",
			      TD_ROW(td_integer(utid)));
}

struct td_error *td_model_thread_at(struct td_model *model, int64_t utid, int64_t ts,
				    struct td_thread_row *thread)
{
	return td_model_first(
		model, &thread_shape, thread,
		SELECT_THREAD
		"coalesce((SELECT comm FROM thread_name WHERE utid = ?1 AND ts <= ?2 ORDER BY ts DESC),"
		" (SELECT comm FROM thread_name WHERE utid = ?1 ORDER BY ts), comm) AS comm,"
		" (SELECT max(ts) FROM thread_name WHERE utid = ?1 AND ts <= ?2) AS named_from,"
		" (SELECT min(ts) FROM thread_name WHERE utid = ?1 AND ts > ?2) AS named_until"
		" FROM thread WHERE utid = ?1",
		TD_ROW(td_integer(utid), td_integer(ts)));
}

struct td_error *td_model_thread_with_pid(struct td_model *model, int64_t pid, int64_t ts,
					  struct td_thread_row *thread)
{
	return td_model_first(model, &thread_shape, thread,
			      SELECT_THREAD "comm FROM thread WHERE pid = ?1"
					    " ORDER BY CASE WHEN start_ts <= ?2 THEN start_ts END DESC, utid",
			      TD_ROW(td_integer(pid), td_integer(ts)));
}

struct td_error *td_model_threads(struct td_model *model, td_thread_list *threads)
{
	return td_model_all(model, &thread_shape, threads, SELECT_THREAD "comm FROM thread ORDER BY utid",
			    TD_NO_PARAMETERS);
}

struct td_error *td_model_names(struct td_model *model, td_name_list *names)
{
	return td_model_all(model, &name_shape, names,
			    "SELECT utid, ts, comm FROM thread_name ORDER BY utid, ts", TD_NO_PARAMETERS);
}

const char *td_name_at(const td_name_list *names, int64_t utid, int64_t ts)
{
	size_t after =
		td_vec_bisect(name, names, name->utid < utid || (name->utid == utid && name->ts <= ts));
	if (after && names->at[after - 1].utid == utid)
		return names->at[after - 1].comm;
	return after < names->count && names->at[after].utid == utid ? names->at[after].comm : NULL;
}
