/* A file as lines, without what consoles, logs, mailers and pagers put around them. */
#pragma once

#include "base/error.h"
#include "read/text/chars.h"

struct td_text_line {
	struct td_chars whole; // without its line end and trailing blanks; at is NULL at the end of the file
	struct td_chars text; // also without its wrappers
	struct td_chars machine; // that a wrapper names; empty if none does
	uint64_t number; // from 1
	bool is_logged; // a kernel log wraps it, and may hold any other message
	bool is_too_long; // only the first TD_MAX_LINE bytes are here
	bool lacks_end;
};

/** The line that the @size bytes between two newlines stand for. They may be changed. */
struct td_text_line td_unwrap(char *bytes, size_t size);

/** Set fd; the rest starts as zeros. */
struct td_line_reader {
	int fd;
	uint64_t offset; // of the first byte that has not been read
	uint64_t number;
	char *window;
	struct td_chars left; // of the window
	char newline; // CR in a file that starts with no LF
	bool at_end, is_skipping;
};

/** The line lasts until the next call. */
struct td_error *td_line_reader_next(struct td_line_reader *reader, struct td_text_line *line);
void td_line_reader_free(struct td_line_reader *reader);
#define td_drop_line_reader td_line_reader_free
