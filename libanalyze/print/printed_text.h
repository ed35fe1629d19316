/* The text of an event that has no format, because it was read from text. */
#pragma once

#include "model/stored_event.h"
#include "print/kernel_names.h"

/** Word it as the kernel did if its values allow, and otherwise, or if @raw, as "name=value". */
void td_put_as_printed(struct td_kernel_names *kernel, const struct td_stored_event *event, bool raw,
		       struct td_buf *out);
