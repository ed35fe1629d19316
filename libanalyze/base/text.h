/*
 * Stored text: a trace's strings are any bytes, and the database's are valid UTF-8. A byte that is not
 * part of a UTF-8 character becomes \xNN, and so does a backslash before an x, so the bytes can be had back.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"

#include <string.h>

/** The length of the valid UTF-8 character at @bytes, or 0. @size is at least 1. */
size_t td_utf8_length(const void *bytes, size_t size);

/** Whether @bytes are their own stored text. */
bool td_text_is_plain(const void *bytes, size_t size);
/** Append the stored text of @bytes. */
void td_text_store(struct td_buf *out, const void *bytes, size_t size);
/** The stored text of @raw as a cell, kept in @arena where it differs from @raw; NULL for NULL. */
struct td_error *td_text_value(struct td_arena *arena, const char *raw, struct td_value *value);
/** Replace raw *@text, unless it is NULL, by its stored text, which is kept in @strings. */
struct td_error *td_text_keep(struct td_strings *strings, const char **text);
/** Append the bytes that stored @text stands for. */
void td_text_restore(struct td_buf *out, const char *text, size_t size);

/** As strcmp(), with NULL after every text. */
static inline int td_text_compare(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}
