/*
 * The kinds of delay, their samples, and exact statistics of them.
 *
 *	struct td_latency_query query = { .scope = &scope };
 *	TD_TRY(td_latency_kind_named(td_latency_kinds_of(db), "wakeup", &query.kind));
 *	td_scoped(groups) struct td_groups groups = { 0 };
 *	TD_TRY(td_groups_collect(db, &query, TD_BY_COMM, &groups));
 *	td_vec_each(group, &groups.all)
 *		... group->comm, group->figures.p99 ...
 */
#pragma once

#include "analysis/latency/groups.h"
#include "analysis/latency/kinds.h"
