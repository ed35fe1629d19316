/* The kinds of event in a database, and the columns that hold their fields. */
#pragma once

#include "base/vec.h"
#include "format/fields.h"
#include "store/db.h"

enum td_stored_encoding {
	TD_STORED_INT,
	TD_STORED_UINT,
	TD_STORED_STRING,
	TD_STORED_BYTES,
	TD_STORED_ARRAY,
	TD_STORED_CPUMASK,
	TD_STORED_STACK,
	TD_STORED_MESSAGE,
};

struct td_stored_column {
	const char *name; // the field's, or for one element of an array, the column's
	const char *column_name, *declared_type;
	enum td_stored_encoding encoding;
	int64_t field_index, element; // element is 0 for a whole field
};

struct td_stored_type {
	struct td_event_type kernel; // its fields are parsed only when a record is rebuilt
	const char *table;
	TD_VEC(struct td_stored_column) columns;
	bool selected;
};

/** All zeros is empty. */
struct td_stored_types {
	TD_VEC(struct td_stored_type) all;
	struct td_abi abi;
	int64_t cpus;
	struct td_arena arena;
};

/** None is selected at first. Free @types even after an error. */
struct td_error *td_stored_types_read(struct td_db *db, struct td_stored_types *types);
/** Select those that match any of @lists, each of globs with commas between; NULL selects all. */
struct td_error *td_stored_types_select(struct td_db *db, struct td_stored_types *types,
					const char *const *lists);
void td_stored_types_free(struct td_stored_types *types);
#define td_drop_stored_types td_stored_types_free

/** The position of the column for the field called @name, or -1. */
int td_stored_column_find(const struct td_stored_type *type, const char *name);
