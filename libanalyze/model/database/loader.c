#include "model/database/loader.h"

#include "base/file.h"
#include "base/workers.h"
#include "model/database/schema.h"
#include "store/bulk/table.h"

#include <assert.h>
#include <fcntl.h>
#include <libgen.h>

struct td_sink {
	struct td_loader *loader;
	char *table;
	struct td_buf definition; // of an added table that the catalog no longer has
	size_t column_count;
	unsigned key_count;
	int64_t row_count;
	struct td_bulk_table *bulk; // NULL for plain SQL
	uint32_t root;
	sqlite3_stmt *insert;
};

struct td_loader {
	struct td_loader_options options;
	pthread_mutex_t lock; // over the connections, the list of sinks and the failure
	struct td_error *failure; // the first; after it SQLite only says that the file is no database
	sqlite3 *catalog; // knows the tables: the file for plain SQL, else a database in memory
	sqlite3 *file;
	TD_VEC(struct td_sink *) sinks, fixed_sinks; // all, and those that can be found by name
	_Atomic size_t next_to_finish;
	char *path_copy; // the scratch folder points into it
	struct td_pager pager;
	struct td_scratch scratch;
};

/* How the fixed tables' rows arrive, where that beats sorting them, and what the query planner should know.
 */
static const struct habit {
	const char *table;
	enum td_arrival arrival;
	const char *groups; // SQL for how many values the first key column has; NULL if it is nearly unique
} habits[] = {
	{ "span", TD_ARRIVE_NEARLY, "SELECT count(*) FROM td_span_kind" },
	{ "kernel_symbol", TD_ARRIVE_IN_ORDER, NULL },
	{ "sched_wait", TD_ARRIVE_NEARLY, NULL },
	{ "sched_slice", TD_ARRIVE_ANYHOW, "SELECT count(DISTINCT cpu) FROM cpu_stat" },
	{ "thread_state", TD_ARRIVE_ANYHOW, "SELECT count(*) FROM thread" },
	{ "thread_name", TD_ARRIVE_ANYHOW, "SELECT count(*) FROM thread" },
	{ "td_long_span", TD_ARRIVE_IN_ORDER, "SELECT count(*) FROM td_span_kind" },
	{ "td_timer_sleep", TD_ARRIVE_ANYHOW, "SELECT count(*) FROM thread" },
	{ "td_runqueue", TD_ARRIVE_ANYHOW, "SELECT count(DISTINCT cpu) FROM cpu_stat" },
	{ "td_cpu_idle", TD_ARRIVE_ANYHOW, "SELECT count(DISTINCT cpu) FROM cpu_stat" },
	{ "td_cpu_frequency", TD_ARRIVE_ANYHOW, "SELECT count(DISTINCT cpu) FROM cpu_stat" },
	{ "stack_frame", TD_ARRIVE_ANYHOW, "SELECT max(stack_id) FROM stack_frame" },
};

static const struct habit *habit_of(const char *table)
{
	static const struct habit unknown = { NULL, TD_ARRIVE_ANYHOW, NULL };
	for (size_t i = 0; i < td_countof(habits); i++)
		if (strcmp(habits[i].table, table) == 0)
			return &habits[i];
	return &unknown;
}

static struct td_error *open_file(struct td_loader *loader)
{
	TD_TRY(td_sql_open(loader->options.path, SQLITE_OPEN_READWRITE, "unix-none", &loader->file));
	return td_sql_exec(loader->file,
			   "PRAGMA page_size = %u; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
			   "PRAGMA cache_size = -4000; PRAGMA secure_delete = OFF; BEGIN",
			   loader->options.page_size);
}

struct td_error *td_loader_new(const struct td_loader_options *options, struct td_loader **loader)
{
	td_scoped(loader) struct td_loader *made = TD_NEED(calloc(1, sizeof(*made)));
	*made = (struct td_loader){
		.options = *options,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.path_copy =
			strdup(td_is_descriptor_path(options->path) ? td_temporary_folder() : options->path),
		.pager = { .fd = -1, .page_size = options->page_size, .last_page = 1 },
	};
	td_scratch_init(&made->scratch,
			td_is_descriptor_path(options->path) ? made->path_copy : dirname(made->path_copy));
	if (!made->path_copy)
		return td_error_nomem();
	if (options->plain_sql) {
		TD_TRY(open_file(made));
		made->catalog = made->file;
	} else {
		made->pager.fd = open(options->path, O_WRONLY | O_CLOEXEC);
		if (made->pager.fd < 0)
			return td_error_errno("cannot write");
		TD_TRY(td_sql_open(NULL, SQLITE_OPEN_READWRITE, NULL, &made->catalog));
	}
	TD_TRY(td_schema_create_tables(made->catalog));
	*loader = td_take(made);
	return NULL;
}

static void free_sinks(struct td_loader *loader)
{
	td_vec_each(sink, &loader->sinks) {
		td_bulk_table_free((*sink)->bulk);
		sqlite3_finalize((*sink)->insert);
		free((*sink)->table);
		td_buf_free(&(*sink)->definition);
		free(*sink);
	}
	td_vec_free(&loader->sinks);
	td_vec_free(&loader->fixed_sinks);
	td_scratch_free(&loader->scratch);
}

void td_loader_free(struct td_loader *loader)
{
	if (!loader)
		return;
	free_sinks(loader);
	if (loader->catalog != loader->file)
		sqlite3_close(loader->catalog);
	sqlite3_close(loader->file);
	td_drop_fd(&loader->pager.fd);
	td_error_free(loader->failure);
	free(loader->path_copy);
	free(loader);
}

/* Count the sink's columns, and find whether the bulk writer can order its table's key. */
static struct td_error *inspect(struct td_sink *sink, struct td_bulk_shape *shape)
{
	sqlite3 *catalog = sink->loader->catalog;
	td_scoped(stmt) sqlite3_stmt *columns = NULL;
	TD_TRY(td_sql_prepare(catalog, &columns, "PRAGMA table_info(%Q)", sink->table));
	bool orderable = true;
	struct td_error *error = NULL;
	while (td_sql_next(columns, &error)) {
		const char *type = td_sql_column_text(columns, 2);
		size_t key_position = sqlite3_column_int(columns, 5);
		sink->column_count++;
		if (!key_position)
			continue;
		sink->key_count++;
		bool lanes =
			key_position == 1 && shape->arrival != TD_ARRIVE_ANYHOW && strcmp(type, "TEXT") == 0;
		shape->text_first |= lanes;
		orderable &= key_position == sink->column_count && (lanes || strcmp(type, "INTEGER") == 0);
	}
	TD_TRY(error);
	if (!sink->column_count)
		return td_error_new(TD_E_NOT_FOUND, "there is no table %s", sink->table);
	// Only a WITHOUT ROWID table answers to its name as an index.
	td_scoped(stmt) sqlite3_stmt *key = NULL;
	TD_TRY(td_sql_prepare(catalog, &key, "PRAGMA index_info(%Q)", sink->table));
	orderable &=
		td_sql_next(key, &error) && sink->key_count <= TD_KEY_PARTS + (unsigned)shape->text_first;
	shape->key_count = orderable ? sink->key_count : 0;
	return error;
}

static struct td_error *add_sink(struct td_loader *loader, const char *table, enum td_arrival arrival,
				 struct td_sink **sink)
{
	TD_TRY(td_vec_reserve(&loader->sinks, loader->sinks.count + 1));
	td_scoped(free) char *name = strdup(table);
	*sink = TD_NEED(name ? calloc(1, sizeof(**sink)) : NULL);
	**sink = (struct td_sink){ .loader = loader, .table = td_take(name) };
	loader->sinks.at[loader->sinks.count++] = *sink;
	struct td_bulk_shape shape = { .arrival = arrival };
	TD_TRY(inspect(*sink, &shape));
	if (loader->options.plain_sql)
		return NULL;
	return td_bulk_table_new(&loader->pager, &loader->scratch, shape, &(*sink)->bulk);
}

static struct td_sink *find_sink(const struct td_loader *loader, const char *table)
{
	td_vec_each(sink, &loader->fixed_sinks)
		if (strcmp((*sink)->table, table) == 0)
			return *sink;
	return NULL;
}

static struct td_error *unlock_with_failure(struct td_loader *loader)
{
	const struct td_error *failure = loader->failure;
	pthread_mutex_unlock(&loader->lock);
	return failure ? td_error_new(td_error_code(failure), "%s", td_error_message(failure)) : NULL;
}

struct td_error *td_loader_sink(struct td_loader *loader, const char *table, struct td_sink **sink)
{
	pthread_mutex_lock(&loader->lock);
	*sink = find_sink(loader, table);
	if (!*sink && !loader->failure)
		loader->failure = add_sink(loader, table, habit_of(table)->arrival, sink)
					  ?: td_vec_push(&loader->fixed_sinks, *sink);
	return unlock_with_failure(loader);
}

static struct td_error *add_table(struct td_loader *loader, const char *table, const char *create_sql,
				  struct td_sink **sink)
{
	TD_TRY(td_sql_exec(loader->catalog, "%s", create_sql));
	TD_TRY(add_sink(loader, table, TD_ARRIVE_IN_ORDER, sink));
	if (loader->options.plain_sql)
		return NULL;
	// SQLite creates a table in time that grows with the number of others, so the catalog does not keep
	// it.
	struct td_buf *definition = &loader->sinks.at[loader->sinks.count - 1]->definition;
	TD_TRY(td_sql_text(loader->catalog, definition, "SELECT sql FROM sqlite_master WHERE name = %Q",
			   table));
	return td_sql_exec(loader->catalog, "DROP TABLE \"%w\"", table);
}

struct td_error *td_loader_add_table(struct td_loader *loader, const char *table, const char *create_sql,
				     struct td_sink **sink)
{
	pthread_mutex_lock(&loader->lock);
	if (!loader->failure)
		loader->failure = add_table(loader, table, create_sql, sink);
	return unlock_with_failure(loader);
}

static struct td_error *insert(struct td_sink *sink, const struct td_value *values)
{
	if (!sink->insert) {
		td_scoped(buf) struct td_buf others = { 0 };
		for (size_t i = 1; i < sink->column_count; i++)
			td_buf_puts(&others, ", ?");
		TD_TRY(td_buf_check(&others));
		TD_TRY(td_sql_prepare(sink->loader->file, &sink->insert, "INSERT INTO \"%w\" VALUES (?%s)",
				      sink->table, td_buf_text(&others)));
	}
	return td_sql_run(sink->insert, values, sink->column_count);
}

struct td_error *td_sink_append(struct td_sink *sink, const struct td_value *values, size_t count)
{
	assert(count == sink->column_count);
	if (td_likely(sink->bulk))
		return td_bulk_table_append(sink->bulk, values, count);
	struct td_loader *loader = sink->loader;
	pthread_mutex_lock(&loader->lock);
	sink->row_count++;
	if (!loader->failure)
		loader->failure = insert(sink, values);
	return unlock_with_failure(loader);
}

struct td_bulk_table *td_sink_bulk_table(struct td_sink *sink)
{
	return sink->bulk;
}

size_t td_sink_column_count(const struct td_sink *sink)
{
	return sink->column_count;
}

static struct td_error *finish_trees(void *context)
{
	struct td_loader *loader = context;
	for (size_t i; (i = loader->next_to_finish++) < loader->sinks.count;) {
		struct td_sink *sink = loader->sinks.at[i];
		TD_TRY(td_bulk_table_finish(sink->bulk, &sink->root));
		sink->row_count = td_bulk_table_row_count(sink->bulk);
	}
	return NULL;
}

/* Copy the catalog into the file: a table with a tree is pointed at it, and SQLite makes the rest. */
static struct td_error *install_schema(struct td_loader *loader)
{
	td_scoped(stmt) sqlite3_stmt *objects = NULL;
	td_scoped(stmt) sqlite3_stmt *declare = NULL;
	td_scoped(buf) struct td_buf others = { 0 };
	TD_TRY(td_sql_exec(loader->file, "PRAGMA writable_schema = ON"));
	TD_TRY(td_sql_prepare(loader->file, &declare,
			      "INSERT INTO sqlite_master VALUES ('table', ?1, ?1, ?2, ?3)"));
	TD_TRY(td_sql_prepare(loader->catalog, &objects,
			      "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL"));
	struct td_error *error = NULL;
	while (td_sql_next(objects, &error)) {
		const struct td_sink *sink = find_sink(loader, td_sql_column_text(objects, 0));
		if (sink && sink->root)
			TD_TRY(td_sql_run(declare, TD_ROW(td_text(sink->table), td_integer(sink->root),
							  td_sql_value(objects, 1))));
		else
			td_buf_printf(&others, "%s;\n", td_sql_column_text(objects, 1));
	}
	td_vec_each(each, &loader->sinks) {
		const struct td_sink *sink = *each;
		if (sink->definition.size && sink->root)
			TD_TRY(td_sql_run(declare, TD_ROW(td_text(sink->table), td_integer(sink->root),
							  td_text(sink->definition.data))));
		else if (sink->definition.size)
			td_buf_printf(&others, "%s;\n", sink->definition.data);
	}
	TD_TRY(error ? error : td_buf_check(&others));
	// Only a new connection reads those rows as its schema, in every release of SQLite.
	sqlite3_finalize(td_take(declare));
	TD_TRY(td_loader_close(loader) ?: open_file(loader));
	TD_TRY(td_sql_exec(loader->file, "%s", td_buf_text(&others)));
	return td_schema_mark(loader->file);
}

static struct td_error *insert_strays(struct td_sink *sink)
{
	td_scoped(vec) TD_VEC(struct td_value) values = { 0 };
	TD_TRY(td_vec_extend(&values, sink->column_count));
	for (;;) {
		struct td_row row;
		TD_TRY(td_spool_next(td_bulk_table_strays(sink->bulk), NULL, 0, &row.bytes, &row.size));
		if (!row.bytes)
			return NULL;
		td_row_decode(row, values.at, values.count);
		TD_TRY(insert(sink, values.at));
	}
}

static struct td_error *finish_bulk(struct td_loader *loader)
{
	TD_TRY(td_workers_run(loader->options.jobs, finish_trees, loader));
	TD_TRY(td_pager_finish(&loader->pager));
	TD_TRY(open_file(loader));
	TD_TRY(install_schema(loader));
	td_vec_each(sink, &loader->sinks)
		TD_TRY(insert_strays(*sink));
	return NULL;
}

/* What ANALYZE would find. With it, a time range on span or sched_slice is a seek for each kind or CPU. */
static struct td_error *write_planner_statistics(struct td_loader *loader)
{
	td_scoped(stmt) sqlite3_stmt *add = NULL;
	TD_TRY(td_sql_exec(loader->file, "ANALYZE sqlite_master"));
	TD_TRY(td_sql_prepare(
		loader->file, &add,
		"INSERT INTO sqlite_stat1 VALUES (?1, ?1, ?2 || ' ' || ?3 || substr(' 1 1 1', 1, 2 * ?4))"));
	td_vec_each(each, &loader->sinks) {
		const struct td_sink *sink = *each;
		if (!sink->row_count || !sink->key_count)
			continue;
		int64_t groups = sink->row_count;
		if (habit_of(sink->table)->groups)
			TD_TRY(td_sql_integer(loader->file, &groups, "%s", habit_of(sink->table)->groups));
		int64_t group_rows = td_max(sink->row_count / td_max(groups, 1), 1);
		TD_TRY(td_sql_run(add, TD_ROW(td_text(sink->table), td_integer(sink->row_count),
					      td_integer(group_rows), td_integer(sink->key_count - 1))));
	}
	return NULL;
}

struct td_error *td_loader_finish(struct td_loader *loader, sqlite3 **sqlite)
{
	if (!loader->options.plain_sql)
		TD_TRY(finish_bulk(loader));
	TD_TRY(write_planner_statistics(loader));
	free_sinks(loader);
	*sqlite = loader->file;
	return NULL;
}

struct td_error *td_loader_close(struct td_loader *loader)
{
	TD_TRY(td_sql_exec(loader->file, "COMMIT"));
	if (sqlite3_close(loader->file))
		return td_error_sqlite(loader->file);
	if (loader->catalog == loader->file)
		loader->catalog = NULL;
	loader->file = NULL;
	return NULL;
}
