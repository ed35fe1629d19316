/* An open trace database: what every analysis starts from. */
#ifndef TD_DB_H
#define TD_DB_H

#include <td/base.h>

struct sqlite3;
struct td_db;

struct td_open_options {
	size_t size;
	bool writable;
	bool temporary; // import a trace file to a temporary database, never to one beside it
	unsigned jobs; // threads for an import; 0 is one for each core
	struct td_observer observer; // kept until the database is closed
	const char *sysroot; // as in td_import_options
	const char *kallsyms, *vmlinux, *kaslr; // likewise, but only for a temporary database
};

/**
 * Open a database, or anything that td_import() reads. A trace file is answered from the database beside
 * it if that was made from this very file, and is imported otherwise. Lost events and damage are reported
 * to the observer. @options may be NULL.
 */
TD_API struct td_error *td_db_open(const char *path, const struct td_open_options *options,
				   struct td_db **db);
/** NULL is fine. */
TD_API void td_db_close(struct td_db *db);

/** For this connection, take the CPUs' nodes, sockets and cores from a file with the output of lscpu. */
TD_API struct td_error *td_db_set_topology(struct td_db *db, const char *path);

/** The connection, with the toolkit's SQL functions. It stays the database's. */
TD_API struct sqlite3 *td_db_connection(struct td_db *db);
/** The path that td_db_open() was given. */
TD_API const char *td_db_name(const struct td_db *db);
/** The database file; a temporary one lasts until td_db_close(). */
TD_API const char *td_db_path(const struct td_db *db);
/** Whether it was salvaged from a damaged file. */
TD_API bool td_db_is_partial(const struct td_db *db);
/** Whether the clock of its events counts ticks rather than nanoseconds. */
TD_API bool td_db_in_ticks(const struct td_db *db);

#endif
