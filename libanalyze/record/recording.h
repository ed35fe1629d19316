/* Counting bundles together, from the start of a command or a watch to its end. */
#pragma once

#include "counter/bundle/bundle.h"

#include <td/record.h>

/** Add a source to @counts for each bundle. *@interrupted tells whether the observer ended it. */
struct td_error *td_recording_run(const struct td_bundle *bundles, size_t count,
				  const struct td_record_options *options, struct td_counts *counts,
				  bool *interrupted);

/** Append a source for a recording of @bundle that watches @name. */
struct td_error *td_recording_add_source(struct td_counts *counts, const struct td_bundle *bundle,
					 const char *name);
