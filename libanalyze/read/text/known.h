/* The events whose fields we know without a format: those that the trackers use, and their relatives. */
#pragma once

#include "read/text/printed.h"

enum {
	TD_KNOWN_FIELDS = 8,
	TD_KNOWN_PATTERNS = 7,
};

struct td_known_field {
	const char *name; // NULL after the last
	size_t size; // of the name
	enum td_style style;
	bool is_optional;
};

/**
 * A body that fits none of the patterns may still be "name=value ..." with all the fields that are not
 * optional. In a pattern, {field} stands for a value, {} for a word that is not kept, ~ for any blanks, and a
 * final * for more "name=value". What stands between ? and ! may be absent.
 */
struct td_known_event {
	const char *system;
	const char *name; // may start or end with *
	struct td_known_field fields[TD_KNOWN_FIELDS + 1]; // in the order of the binary record
	const char *patterns[TD_KNOWN_PATTERNS + 1];
	bool is_nameless; // the kernel prints its body alone
};

/** The last one's name is NULL. Those that are nameless come first, and those with a * last. */
extern const struct td_known_event td_known_events[];

/** The first event after @after, or of all for NULL, that @name fits; NULL if there is none. */
const struct td_known_event *td_known_event_named(struct td_chars name, const struct td_known_event *after);
/** NULL if @event is, or lacks the field. */
const struct td_known_field *td_known_field_named(const struct td_known_event *event, struct td_chars name);
