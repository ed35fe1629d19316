/* What follows an event's name on its line. A printer serves one connection, and one thread at a time. */
#pragma once

#include "model/stored_event.h"

struct td_event_style {
	bool raw; // name=value, in place of the kernel's print formats
	bool user_symbols; // name the frames of user stacks, which reads the traced programs' files
};

struct td_event_text {
	struct td_buf text; // stored text, not yet escaped
	bool is_stack; // the newlines in it are ours, and part its frames
	size_t depth; // of a function_graph call
};

struct td_event_printer;
struct td_resolver;

/** @resolver and @types are of one connection, and must outlive the printer. */
struct td_error *td_event_printer_new(struct td_resolver *resolver, struct td_stored_types *types,
				      struct td_event_style style, struct td_event_printer **printer);
/** Replace @out. An event that its format cannot print is shown as name=value. */
struct td_error *td_event_print(struct td_event_printer *printer, const struct td_stored_event *event,
				struct td_event_text *out);
void td_event_printer_free(struct td_event_printer *printer);
TD_DEFINE_DROP(event_printer, struct td_event_printer, td_event_printer_free)
