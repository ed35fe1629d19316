/* The shared selection options, resolved against one database. */
#pragma once

#include "base/ranges.h"
#include "model/database/db.h"

/** One --comm or --not-comm. */
struct td_comm_term {
	const char *glob; // ends in NUL only in a scope
	size_t size;
	bool unwanted;
};

/** Take the next term off *@list, which starts as a selection's comm and may be NULL. */
bool td_comm_next(const char **list, struct td_comm_term *term);

struct td_scope {
	int64_t from, to; // both included; INT64_MIN and INT64_MAX where open
	td_ranges pids, cpus;
	const char *comm; // the selection's, borrowed; NULL if names do not matter
	int64_t buffer_id; // or TD_UNKNOWN
	TD_VEC(struct td_comm_term) comms;
	bool picks_comms; // some names are asked for, and not merely left out
	struct td_arena globs;
};

/** @selection may be NULL. Free @scope even after an error. */
struct td_error *td_scope_resolve(struct td_db *db, const struct td_selection *selection,
				  struct td_scope *scope);
void td_scope_free(struct td_scope *scope);
#define td_drop_scope td_scope_free

bool td_scope_has_comm(const struct td_scope *scope, const char *comm);
/** Whether an interval touches the window. A @dur of TD_UNKNOWN lasts to the end. */
bool td_scope_overlaps(const struct td_scope *scope, int64_t ts, int64_t dur);

/** The SQL expressions that a selection applies to; NULL leaves that part out. */
struct td_scope_columns {
	const char *ts, *dur; // without dur, rows are instants
	const char *pid, *comm, *cpu, *buffer_id;
};

/** Append " AND condition" for each part of @scope that selects something. */
void td_scope_where(const struct td_scope *scope, const struct td_scope_columns *columns, struct td_buf *sql);
