/* A file as lines. */
#pragma once

#include "base/error.h"
#include "read/text/wrappers.h"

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
