/* Walking the lines and words of a text that ends in NUL. */
#pragma once

#include "base/scope.h"

/** Walks the lines of a text. Start it with only .next set. */
struct td_line_walk {
	const char *next;
	size_t number; // from 1
	bool unfinished; // no newline follows
	char text[2048]; // without trailing blanks; a longer line is cut, as no counter's is so long
};

bool td_line_walk_next(struct td_line_walk *lines);
/** The number of the line of @text that holds @at. */
size_t td_line_number(const char *text, const char *at);

static inline const char *td_skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static inline const char *td_skip_white(const char *text)
{
	return text + strspn(text, " \t\n");
}

/** What follows @prefix, or NULL if @text does not start with it. */
static inline const char *td_after(const char *text, const char *prefix)
{
	size_t size = strlen(prefix);
	return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}
