/* How the files of this folder declare their SQL functions and virtual tables, which functions.c registers.
 */
#pragma once

#include "print/printer.h"
#include "sql/functions.h"

/** What the functions of one connection share. */
struct td_sql_shared {
	struct td_observer observer;
	struct td_resolver *resolver;
	struct td_traced_machine *machine; // see kernel_names.c
	struct td_sql_formats {
		struct td_stored_types types;
		struct td_event_printer *printer; // NULL until the first use
		struct td_event_text text;
		bool has_warned;
	} formats;
	bool reads_symbols, reads_formats; // a function is reading those tables now
	unsigned users;
	struct td_arena arena;
};

struct td_sql_call {
	sqlite3_context *context;
	int count;
	sqlite3_value **arguments;
	const struct td_sql_function *function;
	struct td_sql_shared *shared;
	void *group; // an aggregate's memory, which starts as zeros; NULL for the result of no rows
};

/** If it sets no result, the result is NULL. */
typedef struct td_error *td_sql_method(const struct td_sql_call *call);

struct td_sql_function {
	const char *name;
	int least, most; // arguments
	td_sql_method *run; // for an aggregate, this takes a row
	enum {
		TD_SQL_PURE,
		TD_SQL_YIELDS, // pure, and a host's own function of that name may stay
		TD_SQL_READS_SYMBOLS,
		TD_SQL_READS_FILES, // as well as symbols; a view in someone else's database may not call it
		TD_SQL_READS_FORMATS,
	} kind;
	const struct td_sql_aggregate *aggregate; // NULL for a scalar function
};

struct td_sql_aggregate {
	size_t group_size;
	td_sql_method *give; // sets the result
	td_sql_method *remove; // takes a row back, for a window function; or NULL
	void (*release)(void *group); // or NULL
};

/* Each list ends with a function that has no name. */
extern const struct td_sql_function td_address_functions[], td_conversion_functions[],
	td_deviation_functions[], td_event_functions[], td_histogram_functions[], td_kernel_name_functions[],
	td_key_value_functions[], td_merged_histogram_functions[], td_percentile_functions[],
	td_regexp_functions[];
extern const sqlite3_module td_buckets_module, td_events_module, td_keeper_module, td_span_join_module;

/** Make a copy of @value the result. Gives NULL, for a method to return. */
struct td_error *td_sql_give(sqlite3_context *context, struct td_value value);

static inline struct td_error *td_sql_give_text(sqlite3_context *context, const struct td_buf *text)
{
	return td_buf_check(text) ?: td_sql_give(context, td_sized_text(td_buf_text(text), text->size));
}

/** NULL if the argument is NULL. */
static inline const char *td_sql_text_at(const struct td_sql_call *call, int index)
{
	return (const char *)sqlite3_value_text(call->arguments[index]);
}

/** Whether the argument was given, and is an integer or the text of one. */
static inline bool td_sql_has_integer(const struct td_sql_call *call, int index)
{
	return index < call->count && sqlite3_value_numeric_type(call->arguments[index]) == SQLITE_INTEGER;
}
