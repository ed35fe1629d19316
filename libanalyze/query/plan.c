/* What SQLite's plan for a statement tells. If the plan cannot be had, there is no warning. */
#include "model/probe.h"
#include "query/steps.h"
#include "query/tokens.h"

enum {
	LARGE_TABLE = 1000,
	MUCH_WORK = 1000000, // rows read in all
	MOST_ROWS_COUNTED = 100000,
	ROWS_IF_UNKNOWN = 10,
};

/* One line of EXPLAIN QUERY PLAN, such as "SCAN s" or "CORRELATED SCALAR SUBQUERY 1". */
struct step {
	int64_t id, parent;
	const char *text;
};

struct plan {
	sqlite3 *sqlite;
	const char *sql;
	TD_VEC(struct step) steps;
	struct td_arena arena;
};

static void td_drop_plan(struct plan *plan)
{
	td_vec_free(&plan->steps);
	td_arena_free(&plan->arena);
}

static void read_plan(sqlite3_stmt *stmt, struct plan *plan)
{
	*plan = (struct plan){ sqlite3_db_handle(stmt), sqlite3_sql(stmt) };
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(error) struct td_error *error =
		td_sql_prepare(plan->sqlite, &rows, "EXPLAIN QUERY PLAN %s", plan->sql);
	while (!error && td_sql_next(rows, &error)) {
		const char *text = td_arena_printf(&plan->arena, "%s", td_sql_column_text(rows, 3));
		error = td_vec_push(&plan->steps, (struct step){ sqlite3_column_int64(rows, 0),
								 sqlite3_column_int64(rows, 1), text ?: "" });
	}
}

bool td_plan_has_union(sqlite3_stmt *stmt)
{
	td_scoped(plan) struct plan plan;
	read_plan(stmt, &plan);
	td_vec_each(step, &plan.steps)
		if (strstr(step->text, "UNION") || strstr(step->text, "RECURSIVE"))
			return true;
	return false;
}

static bool is_loop(const struct step *step)
{
	return td_starts_with(step->text, "SCAN ") || td_starts_with(step->text, "SEARCH ");
}

static const char *keep_name(struct plan *plan, struct td_token token)
{
	token = td_token_name(token);
	return td_arena_copy(&plan->arena, token.text, token.size) ?: "";
}

/* Since SQLite 3.36, a step has the table's alias in place of "TABLE name AS alias". */
static const char *table_of(struct plan *plan, const struct step *loop, const char **alias)
{
	const char *rest = strchr(loop->text, ' ');
	struct td_token name, token, previous = { "" };
	td_token_next(&rest, &name);
	if (td_token_is(name, "TABLE"))
		td_token_next(&rest, &name);
	*alias = keep_name(plan, name);
	for (rest = plan->sql; td_token_next(&rest, &token);
	     previous = td_token_is(token, "AS") ? previous : token)
		if (td_token_is(token, *alias) && td_has_table(plan->sqlite, NULL, keep_name(plan, previous)))
			return keep_name(plan, previous);
	return td_has_table(plan->sqlite, NULL, *alias) ? *alias : NULL;
}

static int64_t rows_of(struct plan *plan, const struct step *loop)
{
	const char *alias, *table = strstr(loop->text, "VIRTUAL TABLE") ? NULL : table_of(plan, loop, &alias);
	int64_t rows = ROWS_IF_UNKNOWN;
	if (table)
		td_error_free(td_sql_integer(plan->sqlite, &rows,
					     "SELECT count(*) FROM (SELECT 1 FROM \"%w\" LIMIT %d)", table,
					     MOST_ROWS_COUNTED));
	return td_max(rows, 0);
}

/* How often @inner may start: the rows of the largest loop around it. */
static int64_t repeats_of(struct plan *plan, const struct step *inner)
{
	int64_t repeats = 0, parent = inner->parent;
	for (const struct step *step = inner; step-- > plan->steps.at;) {
		if (step->id == parent && !td_starts_with(step->text, "CORRELATED"))
			break;
		if (step->id == parent) {
			parent = step->parent;
		} else if (step->parent == parent && is_loop(step)) {
			int64_t rows = rows_of(plan, step);
			repeats = td_max(repeats, rows);
		}
	}
	return repeats;
}

/* The first column of @table that stands beside an equals sign. */
static const char *compared_column(struct plan *plan, const char *table, const char *alias)
{
	struct td_token recent[4] = { { "" }, { "" }, { "" }, { "" } }, next; // the latest first
	for (const char *rest = plan->sql;;
	     memmove(recent + 1, recent, 3 * sizeof(*recent)), *recent = next) {
		bool more = td_token_next(&rest, &next), is_qualified = td_token_is(recent[1], ".");
		const char *column = keep_name(plan, *recent);
		if ((td_token_is(next, "=") || td_token_is(recent[is_qualified ? 3 : 1], "=")) &&
		    !td_token_is(next, ".") && (!is_qualified || td_token_is(recent[2], alias)) &&
		    td_has_column(plan->sqlite, NULL, table, column))
			return column;
		if (!more)
			return "COLUMN";
	}
}

void td_hint_at_index(struct td_db *db, sqlite3_stmt *stmt)
{
	td_scoped(plan) struct plan plan;
	read_plan(stmt, &plan);
	td_vec_each(step, &plan.steps) {
		// All of one kind of span is as good as a whole table.
		bool reads_all = td_starts_with(step->text, "SCAN ") ||
				 (is_loop(step) && strstr(step->text, "(kind=?)"));
		int64_t repeats = reads_all ? repeats_of(&plan, step) : 0,
			rows = repeats ? rows_of(&plan, step) : 0;
		if (rows < LARGE_TABLE || rows * repeats < MUCH_WORK)
			continue;
		const char *alias, *table = table_of(&plan, step, &alias);
		td_warn(&db->observer,
			"this query reads all of %s again for each row of another table, which can take very long\n"
			"Hint: limit its ts to a window, or add an index with tdsql --write: "
			"CREATE INDEX %s_index ON %s (%s)",
			table, table, table, compared_column(&plan, table, alias));
		return;
	}
}
