/* The names in a database and in those attached to it. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/database/db.h"

struct td_relation {
	const char *schema, *name;
	const char *sql; // its CREATE statement
	bool is_table; // neither a view nor virtual
};

/** All zeros is empty. */
struct td_inventory {
	struct td_arena text;
	TD_VEC(struct td_relation) relations; // main's first, each schema's by name
	TD_VEC(const char *) names; // what the td_inventory_add functions have found
};

struct td_error *td_inventory_read(sqlite3 *sqlite, struct td_inventory *inventory);
/** Adds nothing for a view that cannot be read. */
struct td_error *td_inventory_add_columns(sqlite3 *sqlite, struct td_inventory *inventory,
					  const struct td_relation *relation);
struct td_error *td_inventory_add_functions(sqlite3 *sqlite, struct td_inventory *inventory);
void td_inventory_free(struct td_inventory *inventory);
#define td_drop_inventory td_inventory_free
