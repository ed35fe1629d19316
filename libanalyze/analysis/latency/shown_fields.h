/* The fields that samples are grouped by, as the kernel prints them. */
#pragma once

#include "model/samples/event_rows.h"
#include "model/samples/samples.h"

/** Set the first members, and leave the rest zero. */
struct td_shown_fields {
	struct td_db *db;
	const char *event; // NULL for the columns of a query, which are shown as they are
	const char *const *names; // a NULL follows the last
	struct td_picked_field picked[TD_MAX_FIELDS];

	struct td_strings packed; // the id of packed values is their index in lists
	TD_VEC(const struct td_value *) lists;
	struct td_strings texts, shown;
	sqlite3_stmt *symbolic;
};

/** Append a copy of @value to those that td_shown_fields_get() is to be given. */
void td_value_pack(struct td_buf *packed, struct td_value value);
/** TD_MAX_FIELDS values. Lists that look alike have one address, and last until @fields is freed. */
struct td_error *td_shown_fields_get(struct td_shown_fields *fields, const char *packed, size_t size,
				     const struct td_value **values);
void td_shown_fields_free(struct td_shown_fields *fields);

/** The name of a field without "start.", which tells it from a key such as pid. */
const char *td_field_own_name(const char *name);
