/* Running a person's SQL, the saved queries, and finding one's way around a database. */
#ifndef TD_QUERY_H
#define TD_QUERY_H

#include <td/db.h>
#include <td/table.h>

struct td_query_options {
	size_t size;
	const struct td_print_options *print;
	const char *const *parameters; // "name=value" for :name, until a NULL; the last of a name wins
	const struct td_selection *selection; // its from, to and buffer give :from, :to and :buffer_id
	bool plain_numbers; // do not show times, durations and addresses as such
};

/**
 * Run the statements of @sql, and print the rows of each to @out as they come. The first failure ends the
 * run, with a hint where there is one, and undoes the changes that @sql made outside its own transactions.
 * docs/sql.md describes the parameters that have defaults, and the comments that say what a query needs.
 */
TD_API struct td_error *td_query_run(struct td_db *db, const char *sql,
				     const struct td_query_options *options, FILE *out);
/** Run the first statement of @sql in the same way, and give its rows as a table. */
TD_API struct td_error *td_query_table(struct td_db *db, const char *sql,
				       const struct td_query_options *options, struct td_table **table);
/** Fails, and rolls back, if SQL began a transaction and has not ended it. */
TD_API struct td_error *td_query_finish(struct td_db *db);

/** Make the tables of @other readable in @db as @name.table. @other may be closed afterwards. */
TD_API struct td_error *td_query_attach(struct td_db *db, const char *name, struct td_db *other);

/** The saved queries: name, shows. */
TD_API struct td_error *td_query_list(struct td_table **table);
/** The SQL of one of them. It lasts for the whole program. */
TD_API struct td_error *td_query_saved(const char *name, const char **sql);

/** The tables and views that match @glob, or all for NULL: name, rows, description. */
TD_API struct td_error *td_query_tables(struct td_db *db, const char *glob, struct td_table **table);
/** The columns of a table or view: column, type, meaning. */
TD_API struct td_error *td_query_describe(struct td_db *db, const char *name, struct td_table **table);
/** The names of tables, columns and functions that may follow @sql and start with @prefix, sorted: name. */
TD_API struct td_error *td_query_complete(struct td_db *db, const char *sql, const char *prefix,
					  struct td_table **table);

#endif
