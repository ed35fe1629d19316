/* From a row back to the record that the kernel wrote, as far as a print format can tell. */
#pragma once

#include "model/stored_event.h"

enum {
	TD_MAX_REBUILT_SIZE = 1 << 16, // a locator reaches no further
};

/** Where the fields of one kind of event go. */
struct td_record_plan {
	size_t fixed_size; // 0 if its records cannot be rebuilt
	const struct td_field *id, *pid; // or NULL
};

/** @type is parsed. */
struct td_record_plan td_record_plan(const struct td_stored_type *type);
/** Replace the bytes of @record. False if the row does not fit the format, or memory ran out. */
bool td_record_rebuild(const struct td_stored_types *types, const struct td_record_plan *plan,
		       const struct td_stored_event *event, struct td_buf *record);
