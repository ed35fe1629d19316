/* What the library's own users of a td_printer share. */
#pragma once

#include "base/buf.h"
#include "base/scope.h"

#include <td/table.h>

TD_DEFINE_DROP(printer, struct td_printer, td_printer_free)

static inline bool td_is_for_people(const struct td_print_options *print)
{
	return print->format == TD_FORMAT_TABLE || print->format == TD_FORMAT_MARKDOWN;
}

/** Write @text to @out and empty it. Fails if it ran out of memory. */
struct td_error *td_write_out(struct td_buf *text, FILE *out);
