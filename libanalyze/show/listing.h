/* Writing events and gaps: as the lines of trace-cmd report, or as rows. */
#pragma once

#include "model/gaps.h"
#include "print/printer.h"

#include <td/table.h>

struct td_listing;

/** Free *@listing even after an error. */
struct td_error *td_listing_new(struct td_db *db, const struct td_print_options *print, FILE *out,
				struct td_listing **listing);
/** A @marked event stands out, where there is color. */
struct td_error *td_listing_event(struct td_listing *listing, const struct td_stored_event *event,
				  const struct td_event_text *text, bool marked);
struct td_error *td_listing_gap(struct td_listing *listing, const struct td_stored_gap *gap);
struct td_error *td_listing_finish(struct td_listing *listing);
void td_listing_free(struct td_listing *listing);
