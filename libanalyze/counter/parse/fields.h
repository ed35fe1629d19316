/* A line cut at a separator. perf never quotes, but a spreadsheet that saved its file may have. */
#pragma once

#include "counter/parse/parse.h"

enum {
	TD_FIELDS_MAX = 64,
	TD_SEPARATOR_SIZE = 12,
	TD_FIELD_SIZE = sizeof(((struct td_line_walk *)0)->text),
};

struct td_fields {
	char separator[TD_SEPARATOR_SIZE];
	size_t count;
	const char *raw[TD_FIELDS_MAX]; // unquoted
	const char *trimmed[TD_FIELDS_MAX]; // and without blanks at either end
	char bytes[2 * (TD_FIELD_SIZE + TD_FIELDS_MAX)];
};

/** Cut a line of a td_line_walk at the separator that @fields holds. False if it has too many fields. */
bool td_fields_split(struct td_fields *fields, const char *line);
/** Put fields @first up to @end together again, without blanks at either end. Gives @text. */
const char *td_fields_join(const struct td_fields *fields, size_t first, size_t end,
			   char text[static TD_FIELD_SIZE]);

/** Trimmed; empty past the last. */
static inline const char *td_field(const struct td_fields *fields, size_t index)
{
	return index < fields->count ? fields->trimmed[index] : "";
}
