/* Where tdshow's output goes: lines of text in the table format, and rows of a printer in the others. */
#pragma once

#include "model/stored_event.h"
#include "render/printer.h"

/** Set the first two members, and zero the rest. */
struct td_show_writer {
	FILE *out;
	struct td_print_options print;
	struct td_printer *printer; // NULL for lines
	struct td_buf line;
	struct td_buf word; // scratch space
};

/** The @columns are those of the rows, if there are to be rows. */
struct td_error *td_show_writer_start(struct td_show_writer *writer, const struct td_column *columns,
				      size_t count);
/** Add @text to the line, escaped, and after enough blanks to fill @width. */
void td_show_right_aligned(struct td_show_writer *writer, const char *text, size_t width);
/** Add the blanks that bring @used cells up to @width. */
void td_show_pad(struct td_show_writer *writer, size_t used, size_t width);
/** Write the line with this @end, and empty it. */
struct td_error *td_show_end_line(struct td_show_writer *writer, const char *end);
void td_show_writer_free(struct td_show_writer *writer);

/** A thread's name, as trace-cmd shows it. */
static inline const char *td_shown_comm(const struct td_stored_event *event)
{
	return !event->pid ? "<idle>" : *event->comm ? event->comm : "<...>";
}
