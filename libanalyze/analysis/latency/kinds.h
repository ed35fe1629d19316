/* The kinds of delay, and what to tell a user whose trace cannot show one. */
#pragma once

#include "model/samples/samples.h"

/** The built-in kinds, then those that were defined for @db, which may be NULL. The last one's name is NULL.
 */
const struct td_latency_kind *td_latency_kinds_of(const struct td_db *db);

/** The error lists the @kinds. */
struct td_error *td_latency_kind_named(const struct td_latency_kind *kinds, const char *name,
				       const struct td_latency_kind **kind);

/** Append why the trace cannot show @kind and what to do about it; nothing if it can. */
struct td_error *td_latency_kind_advice(struct td_db *db, const struct td_latency_kind *kind,
					struct td_buf *advice);
/** For a kind that it can show: append which samples may be missing all the same, and what to do. */
struct td_error *td_latency_kind_blind_spot(struct td_db *db, const struct td_latency_kind *kind,
					    struct td_buf *text);

/** Whether a VM exit of this @reason, which may be NULL, means that the guest had nothing to do. */
bool td_vmexit_is_halt(const char *reason);

/** The keys that every kind can be grouped by. */
#define TD_PLAIN_KEYS (TD_BY_PID | TD_BY_COMM | TD_BY_TGID | TD_BY_CPU | TD_BY_NAME | TD_BY_PLACE)
/** An entry of a kind's needs. */
#define TD_ANY_WAKEUP "sched_waking sched_wakeup"

/** The kind that runs from the side @start to the side @end, which must outlast it. It checks their syntax.
 */
struct td_error *td_pair_kind(const char *name, const char *start, const char *end,
			      struct td_latency_kind *kind);

/** Whether @text begins as a query does. */
bool td_is_query(const char *text);
/** The kind whose samples @sql gives. Both texts must outlast it. */
struct td_latency_kind td_queried_kind(const char *name, const char *sql);
