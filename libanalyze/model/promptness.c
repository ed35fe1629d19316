#include "model/promptness.h"

#include "model/rows.h"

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
