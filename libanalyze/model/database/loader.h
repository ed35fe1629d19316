/* Filling a new database: "append this row to that table". */
#pragma once

#include "store/sql.h"

struct td_bulk_table;
struct td_loader;
struct td_sink;

struct td_loader_options {
	const char *path; // an empty file, which is useless after any failure
	bool plain_sql; // INSERT each row, rather than write SQLite's pages directly (store/bulk/)
	unsigned page_size; // a power of two from 512 to 32768
	unsigned jobs;
};

/** Starts with the fixed tables. */
struct td_error *td_loader_new(const struct td_loader_options *options, struct td_loader **loader);
void td_loader_free(struct td_loader *loader);
TD_DEFINE_DROP(loader, struct td_loader, td_loader_free)

/** Add a table whose rows nearly all come in key order. Its key columns must be declared first. */
struct td_error *td_loader_add_table(struct td_loader *loader, const char *table, const char *create_sql,
				     struct td_sink **sink);

/**
 * The way into @table. It belongs to the loader, and asking again gives the same one. Any thread may ask;
 * different sinks may be used at the same time, each by one thread at a time.
 */
struct td_error *td_loader_sink(struct td_loader *loader, const char *table, struct td_sink **sink);

/**
 * Add a row, with a value for each column in the order of their declaration. Rows may come in any order,
 * but their keys must differ. Text must be stored text (base/text.h), and is copied.
 */
struct td_error *td_sink_append(struct td_sink *sink, const struct td_value *values, size_t count);

/** For a caller that encodes rows itself (store/bulk/table.h); NULL with plain SQL. */
struct td_bulk_table *td_sink_bulk_table(struct td_sink *sink);
size_t td_sink_column_count(const struct td_sink *sink);

/** End the appending. *@sqlite is the loader's connection to the whole database, for last changes. */
struct td_error *td_loader_finish(struct td_loader *loader, sqlite3 **sqlite);
/** Write those changes and close the file, which is not synced yet. */
struct td_error *td_loader_close(struct td_loader *loader);
