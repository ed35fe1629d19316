/*
 * Which release made a database, and so which derived tables it has. A table that an older release did not
 * derive must not be taken to mean that nothing happened.
 */
#pragma once

#include "store/sql.h"

enum {
	TD_FIRST_DERIVATION = 1, // release 1.0.0, which recorded none
	TD_DERIVATION = 2, // raise it whenever the same trace would give other rows
};

/** Write into meta that this release made the database, and which tables it made. */
struct td_error *td_derivation_record(sqlite3 *sqlite);
struct td_error *td_derivation_read(sqlite3 *sqlite, int64_t *derivation);

/**
 * Whether the import made the table or view @name. A user's table of that name does not count; one in TEMP,
 * which hides it, does.
 */
struct td_error *td_is_derived(sqlite3 *sqlite, const char *name, bool *derived);
/** TD_E_NOT_FOUND unless it did. The message says to import again for @what, such as "run queues". */
struct td_error *td_require_derived(sqlite3 *sqlite, const char *name, const char *what);
