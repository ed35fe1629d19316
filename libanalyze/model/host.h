/* A guest's history, joined to its host's. The guest's times are already on the host's clock. */
#pragma once

#include "model/database/selection.h"
#include "model/history.h"

/**
 * Join the history of a guest to the database of its @host, which must outlive it. A host that was not
 * recorded with this guest, or whose times do not compare with its times, is refused.
 */
struct td_error *td_history_add_host(struct td_history *guest, struct td_db *host);

/** Whether the trace says that it was recorded together with a host, and has not been given that. */
static inline bool td_history_lacks_host(const struct td_history *history)
{
	return history->meta.peer_trace_id && !history->host;
}

/** Append the stretches from @from to @to in which the virtual @cpu was off the host's CPUs, or in a long
 * exit. */
struct td_error *td_history_absences(struct td_history *guest, int64_t cpu, int64_t from, int64_t to,
				     td_chores *absences);

/** The time that one virtual CPU's thread wanted to run on the host, and did not. */
struct td_steal {
	int64_t cpu, host_pid;
	int64_t count, total, max, max_ts; // of its waits; without any, the last two are TD_UNKNOWN
};

typedef TD_VEC(struct td_steal) td_steals;

/** Append a row for each selected virtual CPU, for the selected time. Nothing without a host. */
struct td_error *td_steal_measure(struct td_history *guest, const struct td_scope *scope, td_steals *steals);
