/* Making cells for a row. */
#pragma once

#include <string.h>
#include <td/base.h>

/** An integer, such as a time, that is not known. */
#define TD_UNKNOWN INT64_MIN

static inline struct td_value td_null(void)
{
	return (struct td_value){ .type = TD_NULL };
}

static inline struct td_value td_integer(int64_t integer)
{
	return (struct td_value){ .type = TD_INTEGER, .integer = integer };
}

/** NULL for TD_UNKNOWN. */
static inline struct td_value td_integer_if_known(int64_t integer)
{
	return integer == TD_UNKNOWN ? td_null() : td_integer(integer);
}

static inline struct td_value td_real(double real)
{
	return (struct td_value){ .type = TD_REAL, .real = real };
}

static inline struct td_value td_sized_text(const char *text, size_t size)
{
	return (struct td_value){ .type = TD_TEXT, .size = (uint32_t)size, .text = text };
}

/** NULL for NULL. */
static inline struct td_value td_text(const char *text)
{
	return text ? td_sized_text(text, strlen(text)) : td_null();
}

static inline struct td_value td_blob(const void *blob, size_t size)
{
	return (struct td_value){ .type = TD_BLOB, .size = (uint32_t)size, .blob = blob };
}

/** Two arguments, the cells and their count: td_table_add_row(table, TD_ROW(td_integer(1), td_null())) */
#define TD_ROW(...)                               \
	(const struct td_value[]){ __VA_ARGS__ }, \
		sizeof((struct td_value[]){ __VA_ARGS__ }) / sizeof(struct td_value)
