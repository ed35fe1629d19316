/* The text of an event that has no format, because it was read from text. */
#pragma once

#include "show/event_stream.h"

/** Append the function that holds @addr, or the address if none does. */
struct td_error *td_put_kernel_address(struct td_db *db, struct td_buf *out, uint64_t addr, bool with_offset);

/** Word it as the kernel did if its values allow, and otherwise, or if @raw, as "name=value". */
struct td_error *td_put_as_printed(struct td_db *db, const struct td_stored_event *event, bool raw,
				   struct td_buf *out);
