/*
 * The names that an event's print format gives the values of one field: 7 is SCHED for a softirq's vec, and
 * 0xcc0 is GFP_KERNEL. A name can depend on other fields, as kvm_exit's reason does on its isa.
 */
#pragma once

#include "format/wording.h"

enum {
	TD_MAX_NAME_DEPENDENCIES = 4,
};

struct td_value_names {
	struct td_abi abi;
	const struct td_field *field;
	const struct td_wording_part *wording;
	const struct td_field *others[TD_MAX_NAME_DEPENDENCIES]; // the fields that the names depend on
	size_t other_count;
};

/** *@names is NULL if the format has no table of names for @field. The fields of @type are parsed. */
struct td_error *td_value_names_new(const struct td_event_type *type, struct td_abi abi, const char *field,
				    struct td_arena *arena, const struct td_value_names **names);
/** The same from a parsed format. False if it has no such table. */
bool td_value_names_find(const struct td_wording_part *wording, struct td_abi abi,
			 const struct td_field *field, struct td_value_names *names);

/** Append the name of @value, or give false. @record has the other fields, and may be NULL. */
bool td_value_name(const struct td_value_names *names, int64_t value, const struct td_record *record,
		   struct td_buf *out);
/** The same, with a value for each of @names->others in place of a record. */
bool td_value_name_given(const struct td_value_names *names, int64_t value, const int64_t *others,
			 struct td_buf *out);

typedef struct td_error *td_value_name_visitor(void *context, int64_t value, const char *name, bool is_flag);

/** Visit the rows of the tables that hold for these @others, in the format's order. */
struct td_error *td_value_names_each(const struct td_value_names *names, const int64_t *others,
				     td_value_name_visitor *visit, void *context);

/** The letters after the %p that prints @field as an IP or MAC address or a UUID; or NULL. */
const char *td_address_letters(const struct td_wording_part *wording, const struct td_field *field);
