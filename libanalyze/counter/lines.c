#include "counter/lines.h"

bool td_line_walk_next(struct td_line_walk *lines)
{
	if (!*lines->next)
		return false;
	const char *end = strchrnul(lines->next, '\n');
	size_t size = td_min((size_t)(end - lines->next), sizeof(lines->text) - 1);
	while (size && strchr(" \t", lines->next[size - 1]))
		size--;
	memcpy(lines->text, lines->next, size);
	lines->text[size] = '\0';
	lines->number++;
	lines->unfinished = !*end;
	lines->next = end + !lines->unfinished;
	return true;
}

size_t td_line_number(const char *text, const char *at)
{
	size_t number = 1;
	for (; text < at; text++)
		number += *text == '\n';
	return number;
}
