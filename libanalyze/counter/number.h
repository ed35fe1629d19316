/* Numbers as any locale writes them: 1,234.56 and 1.234,56 and 1 234,56 and 12,34,567. */
#pragma once

#include "base/value.h"

enum td_number_reading {
	TD_NOT_A_NUMBER,
	TD_NUMBER,
	TD_NUMBER_AMBIGUOUS,
};

/** What one point or comma before three digits, as in 1.234, is taken for. */
enum td_lone_mark {
	TD_MARK_GROUPS,
	TD_MARK_IS_DECIMAL,
	TD_MARK_UNKNOWN,
};

/** The bytes at the start of @text that are digits, or marks between digits. */
size_t td_number_length(const char *text);
/** Read all @size bytes as an unsigned number. A whole one becomes an integer if it fits. */
enum td_number_reading td_number_read(const char *text, size_t size, enum td_lone_mark lone_mark,
				      struct td_value *number);
/** Read all @size bytes as seconds with a fraction, after a point or a comma. */
bool td_seconds_read(const char *text, size_t size, int64_t *ns);

/** The digits at the start of @text. */
static inline size_t td_digit_count(const char *text)
{
	return strspn(text, "0123456789");
}

static inline bool td_is_digits(const char *text)
{
	return *text && !text[td_digit_count(text)];
}
