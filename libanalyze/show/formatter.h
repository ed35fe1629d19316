/*
 * Events as their print formats word them. A format can crash libtraceevent or keep it busy for ever, even
 * a kernel's own, so the library runs in a child process, which is replaced when it dies.
 */
#pragma once

#include "show/event_stream.h"

struct td_formatter;

struct td_error *td_formatter_new(struct td_db *db, struct td_stored_types *types,
				  struct td_formatter **formatter);
/** Set each of @texts to any bytes in @arena, or to NULL where the format cannot print that event. */
struct td_error *td_formatter_run(struct td_formatter *formatter, const struct td_stored_event *events,
				  size_t count, struct td_arena *arena, const char **texts);
void td_formatter_free(struct td_formatter *formatter);

/** The kernel's function that holds @addr, or its datum that starts there. *@name is empty for neither. */
struct td_error *td_kernel_symbol_at(struct td_db *db, uint64_t addr, struct td_buf *name, uint64_t *start);
