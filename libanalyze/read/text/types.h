/* The types of event in a text. Their columns grow as lines are read, and get their classes at the end. */
#pragma once

#include "read/source.h"
#include "read/text/body.h"

/** A record starts with its pid. Each field then has a slot: whether it is there, and a number or locator. */
enum {
	TD_SLOTS_START = 8,
	TD_SLOT_SIZE = 1 + 8,
};

struct td_text_column {
	const struct td_string *name;
	enum td_style style;
	uint64_t count; // of the events that have a value
	bool has_text, has_unsigned;
	const struct td_field *field; // once the types are settled, unless it is left out
};

struct td_text_type {
	uint16_t id;
	const struct td_string *name;
	const struct td_known_event *known;
	uint64_t count;
	TD_VEC(struct td_text_column) columns; // in order of first sight
	const struct td_event_type *settled;
	uint32_t fixed_size; // of a record without its strings
};

/** All zeros is empty. */
struct td_text_types {
	struct td_strings names;
	struct td_map by_name; // and known event
	TD_VEC(struct td_text_type *) by_id;
};

/** The type of @body, which is added if it is new, and counts one more event. */
struct td_error *td_text_types_note(struct td_text_types *types, const struct td_body *body,
				    struct td_text_type **type);
/** Count @value, and set *@column to its index. On entry, that is where to look first. */
struct td_error *td_text_type_note(struct td_text_types *types, struct td_text_type *type,
				   const struct td_printed *value, size_t *column);
/** Lay out every type's records, and add the types to @trace. */
struct td_error *td_text_types_settle(struct td_text_types *types, bool keeps_flags, struct td_trace *trace);
void td_text_types_free(struct td_text_types *types);
