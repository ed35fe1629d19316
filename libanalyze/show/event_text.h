/* What follows an event's name on its line. */
#pragma once

#include "show/event_stream.h"

#include <td/show.h>

struct td_event_text {
	struct td_buf text; // stored text, not yet escaped
	bool is_stack; // the newlines in it are ours, and part its frames
	size_t depth; // of a function_graph call
};

/** Replace @out. @formatted is what the event's print format gave, or NULL. */
struct td_error *td_event_text(struct td_db *db, const struct td_show_options *options,
			       const struct td_stored_event *event, const char *formatted,
			       struct td_event_text *out);
