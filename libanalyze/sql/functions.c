#include "sql/call.h"
#include "symbol/resolver.h"

static const struct td_sql_function *const lists[] = {
	td_address_functions,	       td_event_functions,	td_regexp_functions,
	td_key_value_functions,	       td_deviation_functions,	td_conversion_functions,
	td_kernel_name_functions,      td_percentile_functions, td_histogram_functions,
	td_merged_histogram_functions,
};

static const struct {
	const char *name;
	const sqlite3_module *module;
} modules[] = {
	{ "td_statement_keeper", &td_keeper_module },
	{ "td_events", &td_events_module },
	{ "buckets", &td_buckets_module },
	{ "span_join", &td_span_join_module },
};

/* A database could make one of the tables that a function reads a view that calls the function. */
static struct td_error *run_guarded(const struct td_sql_call *call)
{
	bool of_formats = call->function->kind == TD_SQL_READS_FORMATS;
	bool *busy = of_formats ? &call->shared->reads_formats : &call->shared->reads_symbols;
	if (*busy)
		return td_error_new(TD_E_SQL,
				    of_formats ? "the trace's own tables call printed() or symbolic()"
					       : "the tables of symbols may not call the address functions");
	*busy = true;
	struct td_error *error = call->function->run(call);
	*busy = false;
	return error;
}

/* SQLite's user data is a call that has only its function and what is shared. */
static struct td_sql_call call_of(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct td_sql_call *bound = sqlite3_user_data(context);
	const struct td_sql_aggregate *aggregate = bound->function->aggregate;
	void *group =
		aggregate ? sqlite3_aggregate_context(context, count ? (int)aggregate->group_size : 0) : NULL;
	return (struct td_sql_call){ context, count, arguments, bound->function, bound->shared, group };
}

static void report(sqlite3_context *context, struct td_error *error)
{
	if (!error)
		return;
	if (td_error_code(error) == TD_E_NOMEM)
		sqlite3_result_error_nomem(context);
	else
		sqlite3_result_error(context, td_error_message(error), -1);
	td_error_free(error);
}

static void on_call(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct td_sql_call call = call_of(context, count, arguments);
	if (call.function->aggregate && !call.group)
		sqlite3_result_error_nomem(context);
	else
		report(context, call.function->kind >= TD_SQL_READS_SYMBOLS ? run_guarded(&call)
									    : call.function->run(&call));
}

static void on_remove(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct td_sql_call call = call_of(context, count, arguments);
	report(context, call.group ? call.function->aggregate->remove(&call) : td_error_nomem());
}

static void on_value(sqlite3_context *context)
{
	const struct td_sql_call call = call_of(context, 0, NULL);
	report(context, call.function->aggregate->give(&call));
}

static void on_finish(sqlite3_context *context)
{
	const struct td_sql_call call = call_of(context, 0, NULL);
	report(context, call.function->aggregate->give(&call));
	if (call.group && call.function->aggregate->release)
		call.function->aggregate->release(call.group);
}

static void release_shared(void *owned)
{
	struct td_sql_shared *shared = owned;
	if (!shared || --shared->users)
		return;
	td_resolver_free(shared->resolver);
	td_arena_free(&shared->arena);
	free(shared);
}

TD_DEFINE_DROP(shared, struct td_sql_shared, release_shared)

static void release_function(void *bound)
{
	release_shared(((struct td_sql_call *)bound)->shared);
}

static struct td_error *add_function(sqlite3 *sqlite, struct td_sql_shared *shared,
				     const struct td_sql_function *function, int count)
{
	struct td_sql_call *bound = TD_NEED(td_arena_alloc(&shared->arena, sizeof(*bound)));
	*bound = (struct td_sql_call){ .function = function, .shared = shared };
	shared->users++;
	int flags = function->kind == TD_SQL_READS_FILES     ? SQLITE_DIRECTONLY
		    : function->kind == TD_SQL_READS_FORMATS ? SQLITE_INNOCUOUS
							     : SQLITE_INNOCUOUS | SQLITE_DETERMINISTIC;
	const struct td_sql_aggregate *aggregate = function->aggregate;
	int status = aggregate
			     ? sqlite3_create_window_function(
				       sqlite, function->name, count, SQLITE_UTF8 | flags, bound, on_call,
				       on_finish, aggregate->remove ? on_value : NULL,
				       aggregate->remove ? on_remove : NULL, release_function)
			     : sqlite3_create_function_v2(sqlite, function->name, count, SQLITE_UTF8 | flags,
							  bound, on_call, NULL, NULL, release_function);
	// A host's own function cannot be replaced from within "SELECT load_extension()".
	return !status || (status == SQLITE_BUSY && function->kind == TD_SQL_YIELDS)
		       ? NULL
		       : td_error_sqlite(sqlite);
}

struct td_error *td_sql_register_functions(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver)
{
	td_scoped(shared) struct td_sql_shared *shared = TD_NEED(calloc(1, sizeof(*shared)));
	shared->users = 1;
	if (observer)
		shared->observer = *observer;
	TD_TRY(td_resolver_new(sqlite, observer, &shared->resolver));
	for (size_t i = 0; i < td_countof(lists); i++)
		for (const struct td_sql_function *function = lists[i]; function->name; function++)
			for (int count = function->least; count <= function->most; count++)
				TD_TRY(add_function(sqlite, shared, function, count));
	for (size_t i = 0; i < td_countof(modules); i++) {
		shared->users++;
		if (sqlite3_create_module_v2(sqlite, modules[i].name, modules[i].module, shared,
					     release_shared))
			return td_error_sqlite(sqlite);
	}
	if (resolver)
		*resolver = shared->resolver;
	return NULL;
}
