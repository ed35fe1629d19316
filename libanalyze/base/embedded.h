/* Files built into the library: all of schemas/, and the styles and scripts under libanalyze/. */
#pragma once

#include <stddef.h>

struct td_embedded {
	const char *path; // from the project's root: "schemas/events.sql"
	const char *text; // a NUL follows
	size_t size;
};

/** Sorted by path; the last entry's path is NULL. */
extern const struct td_embedded td_embedded_files[];

/** The text of the file at @path, or NULL. */
const char *td_embedded_text(const char *path);
