/* The expressions of a filter, bound to the kinds of event that they name and to those events' fields. */
#pragma once

#include "base/condition.h"
#include "format/event.h"

/** Stand-ins for what every event has, though no field holds it. */
extern const struct td_field td_filter_comm, td_filter_cpu;

/** One expression, as it applies to one type. */
struct td_filter_rule {
	const struct td_filter_rule *next;
	const struct td_term *root; // NULL keeps every event
	const struct td_field *fields[]; // by slot; NULL where the type lacks one
};

/** The kinds of event to choose from, by number. One that has no fields even when asked for may have any. */
struct td_filter_types {
	size_t count;
	/** *@type is NULL for a number that is not in use. Without @with_fields, its names are enough. */
	struct td_error *(*get)(void *context, size_t number, bool with_fields,
				const struct td_event_type **type);
	void *context;
};

/** All zeros is empty. */
struct td_filter_rules {
	TD_VEC(struct td_condition) conditions;
	TD_VEC(const struct td_filter_rule *) by_type;
	struct td_arena arena;
};

/** A NULL follows the last of @expressions. Free @rules even after an error. */
struct td_error *td_filter_rules_bind(struct td_filter_rules *rules, const struct td_filter_types *types,
				      const char *const *expressions);
void td_filter_rules_free(struct td_filter_rules *rules);

/** An event is kept if any of this list holds for it. */
static inline const struct td_filter_rule *td_filter_rules_of(const struct td_filter_rules *rules,
							      size_t number)
{
	return number < rules->by_type.count ? rules->by_type.at[number] : NULL;
}
