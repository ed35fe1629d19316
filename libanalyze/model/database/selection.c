#include "model/database/selection.h"

#include "base/times.h"

static struct td_error *resolve_buffer(struct td_db *db, const char *name, int64_t *id)
{
	if (!name)
		return NULL;
	TD_TRY(td_sql_integer(db->sqlite, id,
			      "SELECT buffer_id FROM buffer WHERE name = %Q OR (buffer_id = 0 AND %Q = 'top')"
			      " ORDER BY buffer_id DESC",
			      name, name));
	if (*id != TD_UNKNOWN)
		return NULL;
	td_scoped(buf) struct td_buf names = { 0 };
	TD_TRY(td_sql_text(
		db->sqlite, &names,
		"SELECT group_concat(CASE buffer_id WHEN 0 THEN 'top' ELSE name END, ', ') FROM buffer"));
	return td_error_new(TD_E_INVALID, "%s: there is no buffer '%s'; it has: %s", db->name, name,
			    td_buf_text(&names));
}

bool td_comm_next(const char **list, struct td_comm_term *term)
{
	if (!*list)
		return false;
	term->unwanted = **list == *TD_NOT_COMM;
	term->glob = *list + (term->unwanted || **list == *TD_OR_COMM);
	term->size = strcspn(term->glob, TD_OR_COMM TD_NOT_COMM);
	*list = term->glob[term->size] ? term->glob + term->size : NULL;
	return true;
}

static struct td_error *split_comms(const char *list, struct td_scope *scope)
{
	for (struct td_comm_term term; td_comm_next(&list, &term);) {
		term.glob = td_arena_copy(&scope->globs, term.glob, term.size);
		TD_TRY(term.glob ? td_vec_push(&scope->comms, term) : td_error_nomem());
		scope->picks_comms |= !term.unwanted;
	}
	return NULL;
}

struct td_error *td_scope_resolve(struct td_db *db, const struct td_selection *selection,
				  struct td_scope *scope)
{
	*scope = (struct td_scope){ .from = INT64_MIN, .to = INT64_MAX, .buffer_id = TD_UNKNOWN };
	if (!selection)
		return NULL;
	scope->comm = selection->comm;
	TD_TRY(split_comms(selection->comm, scope));
	struct td_period period;
	bool empty = db->first_ts == TD_UNKNOWN;
	TD_TRY(td_period_parse(selection->from, selection->to, db->ticks, &period));
	TD_TRY(td_period_resolve(&period, empty ? 0 : db->first_ts, empty ? 0 : db->last_ts, &scope->from,
				 &scope->to));
	TD_TRY(td_ranges_parse(selection->pids, "pids", &scope->pids));
	TD_TRY(td_ranges_parse(selection->cpus, "CPUs", &scope->cpus));
	return resolve_buffer(db, selection->buffer, &scope->buffer_id);
}

void td_scope_free(struct td_scope *scope)
{
	td_vec_free(&scope->pids);
	td_vec_free(&scope->cpus);
	td_vec_free(&scope->comms);
	td_arena_free(&scope->globs);
}

/* A name such as "a [120]" is also itself, though as a glob it would not be. */
bool td_scope_has_comm(const struct td_scope *scope, const char *comm)
{
	bool wanted = !scope->picks_comms;
	td_vec_each(term, &scope->comms) {
		if (!comm || (strcmp(term->glob, comm) != 0 && sqlite3_strglob(term->glob, comm) != 0))
			continue;
		if (term->unwanted)
			return false;
		wanted = true;
	}
	return wanted;
}

bool td_scope_overlaps(const struct td_scope *scope, int64_t ts, int64_t dur)
{
	return ts <= scope->to && (dur == TD_UNKNOWN || td_time_add(ts, dur) >= scope->from);
}

static void append_ranges(struct td_buf *sql, const char *column, const td_ranges *ranges)
{
	if (!column || !ranges->count)
		return;
	td_sql_append(sql, " AND (%s IN (", column);
	const char *separator = "";
	td_vec_each(range, ranges) {
		if (range->first != range->last)
			continue;
		td_sql_append(sql, "%s%lld", separator, range->first);
		separator = ", ";
	}
	td_buf_puts(sql, ")");
	td_vec_each(range, ranges)
		if (range->first != range->last)
			td_sql_append(sql, " OR %s BETWEEN %lld AND %lld", column, range->first, range->last);
	td_buf_puts(sql, ")");
}

static void append_comms(struct td_buf *sql, const char *column, const struct td_scope *scope, bool unwanted)
{
	size_t count = 0;
	td_vec_each(term, &scope->comms)
		if (term->unwanted == unwanted)
			td_sql_append(sql, "%s%s = %Q OR %s GLOB %Q", count++ ? " OR " : " AND (", column,
				      term->glob, column, term->glob);
	if (count)
		td_buf_puts(sql, unwanted ? ") IS NOT 1" : ")");
}

void td_scope_where(const struct td_scope *scope, const struct td_scope_columns *columns, struct td_buf *sql)
{
	if (columns->ts && scope->to != INT64_MAX)
		td_sql_append(sql, " AND %s <= %lld", columns->ts, scope->to);
	if (columns->ts && scope->from != INT64_MIN && columns->dur)
		td_sql_append(sql, " AND (%s IS NULL OR %s + %s >= %lld)", columns->dur, columns->ts,
			      columns->dur, scope->from);
	else if (columns->ts && scope->from != INT64_MIN)
		td_sql_append(sql, " AND %s >= %lld", columns->ts, scope->from);
	append_ranges(sql, columns->pid, &scope->pids);
	append_ranges(sql, columns->cpu, &scope->cpus);
	if (columns->comm) {
		append_comms(sql, columns->comm, scope, false);
		append_comms(sql, columns->comm, scope, true);
	}
	if (columns->buffer_id && scope->buffer_id != TD_UNKNOWN)
		td_sql_append(sql, " AND %s = %lld", columns->buffer_id, scope->buffer_id);
}
