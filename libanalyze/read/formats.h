/* The formats that a trace may have. A new one is a file that defines its row, and a line in formats.c. */
#pragma once

#include "base/error.h"
#include "format/event.h"

struct td_trace;

enum {
	TD_HEAD_SIZE = 256 << 10, // how much of a file's start decides its format
};

struct td_trace_format {
	/** @head is the start of the file, after unpacking. It is not empty. */
	bool (*recognise)(struct td_bytes head);
	/** Make the file at trace->fd the source of @trace, as read/source.h describes. */
	struct td_error *(*open)(struct td_trace *trace);
};

/** The format of the file that starts with @head, or NULL. */
const struct td_trace_format *td_trace_format_of(struct td_bytes head);
/** Make the plain file at trace->fd the source of @trace, or say what else it is. */
struct td_error *td_trace_open_source(struct td_trace *trace);

/* foreign.c */
/** If people take the file that starts with @head for a trace, an error that says what it is; or NULL. */
struct td_error *td_refuse_foreign(struct td_bytes head);
/** Always an error. */
struct td_error *td_refuse_folder(int fd);
