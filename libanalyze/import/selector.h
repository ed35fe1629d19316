/* Which events an import keeps: --event, --filter, --from, --to and --cpu. */
#pragma once

#include "base/ranges.h"
#include "read/filter.h"

#include <td/import.h>

struct td_selector {
	int64_t from, to; // both included
	td_ranges cpus;
	TD_VEC(char *) globs;
	struct td_filter *filter;
	struct td_buf words; // the selection as options; empty if it keeps everything
};

/** May read the trace, and leaves its merge at the start. Free @selector even after an error. */
struct td_error *td_selector_init(struct td_selector *selector, const struct td_import_options *options,
				  struct td_trace *trace);
void td_selector_free(struct td_selector *selector);

bool td_selector_wants_type(const struct td_selector *selector, const char *system, const char *name);

/** For a record whose type is wanted. */
static inline bool td_selector_keeps(const struct td_selector *selector, const struct td_record *record)
{
	return !selector->words.size || (record->ts >= selector->from && record->ts <= selector->to &&
					 td_ranges_hold(&selector->cpus, record->cpu) &&
					 (!selector->filter || td_filter_keeps(selector->filter, record)));
}
