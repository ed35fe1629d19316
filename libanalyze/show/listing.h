/* Writing events and gaps: as the lines of trace-cmd report, or as rows. */
#pragma once

#include "show/sources.h"
#include "show/writer.h"

/** Set the writer, and zero the rest. The caller frees the text. */
struct td_event_listing {
	struct td_show_writer *writer;
	size_t trace_width; // 0 for a single trace
	size_t buffer_width; // 0 if there are no instances
	bool names_folders; // because two of the traces' files have one name
	struct td_event_text text;
};

struct td_error *td_listing_start(struct td_event_listing *listing, const struct td_shown_traces *traces);
/** A @marked event stands out, where there is color. */
struct td_error *td_listing_event(struct td_event_listing *listing, const struct td_shown_trace *trace,
				  const struct td_stored_event *event, bool marked);
struct td_error *td_listing_gap(struct td_event_listing *listing, const struct td_shown_trace *trace,
				const struct td_stored_gap *gap);
