#include "model/fleet.h"

#include "base/embedded.h"
#include "model/database/schema.h"
#include "model/rows.h"

static const char *const insertions[TD_FLEET_TABLE_COUNT] = {
	[TD_FLEET_TRACE] =
		("trace (trace_id, path, status, error, outcome, host, kernel, architecture, cpus, ts_unit,"
		 " duration, events, lost, gaps, report, database)"
		 " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
	[TD_FLEET_LATENCY] = "latency VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_FLEET_TRACE_LATENCY] = "td_trace_latency VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_FLEET_FINDING] = "finding VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[TD_FLEET_VERDICT] = "td_verdict VALUES (?, ?, ?, ?, ?, ?)",
	[TD_FLEET_WARNING] = "td_warning VALUES (?, ?)",
};

const char *td_fleet_schema(void)
{
	return td_embedded_text("schemas/fleet/fleet.sql");
}

/* As strverscmp(), but 6.2.0-rc1 comes before 6.2.0 and 6.2.0-1-amd64. */
static int compare_kernels(void *context, int a_size, const void *a_bytes, int b_size, const void *b_bytes)
{
	(void)context;
	char a[256], b[256];
	snprintf(a, sizeof(a), "%.*s", a_size, (const char *)a_bytes);
	snprintf(b, sizeof(b), "%.*s", b_size, (const char *)b_bytes);
	size_t number = strspn(a, "0123456789.");
	if (number == strspn(b, "0123456789.") && memcmp(a, b, number) == 0) {
		int order = (strncmp(b + number, "-rc", 3) == 0) - (strncmp(a + number, "-rc", 3) == 0);
		if (order)
			return order;
	}
	return strverscmp(a, b);
}

struct td_error *td_fleet_create(struct td_fleet *fleet, const char *path)
{
	TD_TRY(td_sql_open(path, SQLITE_OPEN_READWRITE, NULL, &fleet->sqlite));
	sqlite3 *sqlite = fleet->sqlite;
	if (sqlite3_create_collation(sqlite, "kernel_version", SQLITE_UTF8, NULL, compare_kernels))
		return td_error_sqlite(sqlite);
	TD_TRY(td_sql_exec(sqlite,
			   "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; %s"
			   "CREATE TEMP TABLE ignored_kind (kind)",
			   td_fleet_schema()));
	for (size_t i = 0; i < td_countof(insertions); i++)
		TD_TRY(td_sql_prepare(sqlite, &fleet->inserts[i], "INSERT INTO %s", insertions[i]));
	TD_TRY(td_sql_prepare(sqlite, &fleet->insert_skipped, "INSERT INTO td_skipped VALUES (?)"));
	return td_schema_mark(sqlite);
}

struct td_error *td_fleet_add(struct td_fleet *fleet, enum td_fleet_table table, const struct td_value *cells,
			      size_t count)
{
	sqlite3_stmt *insert = fleet->inserts[table];
	sqlite3_clear_bindings(insert);
	size_t columns = sqlite3_bind_parameter_count(insert);
	return td_sql_run(insert, cells, td_min(count, columns));
}

struct td_error *td_fleet_add_skipped(struct td_fleet *fleet, struct td_value path)
{
	return td_sql_run(fleet->insert_skipped, &path, 1);
}

struct td_error *td_fleet_ignore_outliers(struct td_fleet *fleet, const char *kind)
{
	return td_sql_exec(fleet->sqlite, "INSERT INTO ignored_kind VALUES (%Q)", kind);
}

struct td_error *td_fleet_finish(struct td_fleet *fleet)
{
	return td_sql_exec(fleet->sqlite, "%s COMMIT", td_embedded_text("schemas/fleet/summaries.sql"));
}

void td_fleet_close(struct td_fleet *fleet)
{
	for (size_t i = 0; i < td_countof(fleet->inserts); i++)
		sqlite3_finalize(fleet->inserts[i]);
	sqlite3_finalize(fleet->insert_skipped);
	sqlite3_close(fleet->sqlite);
}
