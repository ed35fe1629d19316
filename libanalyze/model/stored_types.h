/* The kinds of event in a database, and the columns that hold their fields. */
#pragma once

#include "format/wording.h"
#include "model/database/db.h"
#include "model/model.h"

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
	bool is_element;
	const char *encoding_name;
	const struct td_field_namer *namer; // see td_field_namer_find()
	bool sought_namer;
};

struct td_stored_type {
	struct td_event_type kernel; // it has its fields after td_stored_type_parse()
	const struct td_wording_part *wording; // likewise; NULL if its print format cannot be used
	bool is_parsed;
	const char *table;
	TD_VEC(struct td_stored_column) columns;
	bool selected;
	const char *condition; // SQL that the selected rows must meet too; or NULL
	sqlite3_stmt *by_key; // see td_stored_event_find()
};

/** All zeros is empty. */
struct td_stored_types {
	struct td_model *model;
	TD_VEC(struct td_stored_type) all;
	TD_VEC(struct td_stored_type *) recent; // see td_stored_event_find()
	struct td_abi abi;
	int64_t cpus;
	struct td_arena arena;
};

/** None is selected at first. Free @types even after an error, and before the connection is closed. */
struct td_error *td_stored_types_open(sqlite3 *sqlite, struct td_stored_types *types);
/** The same, with the database's name in any error. */
struct td_error *td_stored_types_read(struct td_db *db, struct td_stored_types *types);
/** Select those that match any of @lists, each of globs with commas between; NULL selects all. */
struct td_error *td_stored_types_select(struct td_db *db, struct td_stored_types *types,
					const char *const *lists);
/** The same in the types of @count traces, of which any one may have an event. @db is the first. */
struct td_error *td_stored_types_select_among(struct td_db *db, struct td_stored_types *const *types,
					      size_t count, const char *const *lists);
void td_stored_types_free(struct td_stored_types *types);
#define td_drop_stored_types td_stored_types_free

/** The type whose table, name or "system:name" this is; or NULL. */
struct td_stored_type *td_stored_type_named(const struct td_stored_types *types, const char *name);
/** Parse the format of @type, unless that is done. */
struct td_error *td_stored_type_parse(struct td_stored_types *types, struct td_stored_type *type);

/** The position of the column for the field called @name, or -1. */
int td_stored_column_find(const struct td_stored_type *type, const char *name);
/** The field that @column holds, or holds a part of. NULL if the parsed @type does not have it. */
const struct td_field *td_stored_column_field(const struct td_stored_type *type,
					      const struct td_stored_column *column);

/** A kind of event that the file describes, but that has no table. */
struct td_unused_type {
	const char *system, *name;
};

typedef TD_VEC(struct td_unused_type) td_unused_types;

struct td_error *td_unused_types_read(struct td_model *model, td_unused_types *unused);
