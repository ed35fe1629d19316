/* A column of an event's table as the kernel prints it: by name, as flags, or as an IP or MAC address. */
#pragma once

#include "model/stored_types.h"

struct td_field_namer;

/** *@namer lasts as long as @types. It is NULL if the print format shows the column in none of those ways. */
struct td_error *td_field_namer_find(struct td_stored_types *types, struct td_stored_type *type,
				     struct td_stored_column *column, const struct td_field_namer **namer);

/**
 * Append the name or the flags of @value, or give false. Where a name depends on other fields, it must be
 * the same for all the values that those have in the table.
 */
bool td_put_value_name(const struct td_field_namer *namer, int64_t value, struct td_buf *out);
/** Append @value as an IP or MAC address or a UUID, or give false. */
bool td_put_value_as_address(const struct td_field_namer *namer, struct td_value value, struct td_buf *out);

/** Fill td_field_name from the print formats. */
struct td_error *td_field_names_store(sqlite3 *sqlite);
/** Compute td_field_name into TEMP, unless the database has it. */
struct td_error *td_field_names_provide(sqlite3 *sqlite);
