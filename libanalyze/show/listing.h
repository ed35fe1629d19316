/* Writing events and gaps: as the lines of trace-cmd report, or as rows. */
#pragma once

#include "show/sources.h"

struct td_event_listing;

/** Free *@listing even after an error. */
struct td_error *td_listing_new(const struct td_shown_traces *traces, const struct td_print_options *print,
				FILE *out, struct td_event_listing **listing);
/** A @marked event stands out, where there is color. */
struct td_error *td_listing_event(struct td_event_listing *listing, const struct td_shown_trace *trace,
				  const struct td_stored_event *event, bool marked);
struct td_error *td_listing_gap(struct td_event_listing *listing, const struct td_shown_trace *trace,
				const struct td_stored_gap *gap);
struct td_error *td_listing_finish(struct td_event_listing *listing);
void td_listing_free(struct td_event_listing *listing);
