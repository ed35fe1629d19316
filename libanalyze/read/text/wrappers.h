/* What consoles, logs, mailers and pagers put around the lines of a trace. */
#pragma once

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
