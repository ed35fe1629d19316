/* In a table for people, an event's field shows as the kernel prints it: NET_RX, GFP_KERNEL, 10.0.0.1. */
#pragma once

#include "model/field_names.h"

/** All zeros names nothing. */
struct td_named_values {
	struct td_stored_types types;
	TD_VEC(struct td_named_column {
		int position;
		const struct td_field_namer *namer;
		struct td_buf text;
	}) columns;
};

/** Find the columns of @stmt that are such fields. Free @named even after an error. */
struct td_error *td_named_values_find(sqlite3_stmt *stmt, struct td_named_values *named);
/** Replace those of one row's @values that have a name. The text lasts until the next call. */
struct td_error *td_named_values_apply(struct td_named_values *named, struct td_value *values);
void td_named_values_free(struct td_named_values *named);
#define td_drop_named_values td_named_values_free
