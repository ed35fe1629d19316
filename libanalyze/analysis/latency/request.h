/* What a caller of td/latency.h asked for. */
#pragma once

#include "analysis/latency/columns.h"

#include <td/latency.h>

/** It points into itself, so it must not move. */
struct td_latency_request {
	struct td_latency_options options;
	struct td_latency_query query;
	struct td_latency_kind pair; // the query's kind, if the options name two events
	struct td_scope scope;
	td_ranges priorities;
	char *field_names; // what the query's fields point into
	unsigned keys;
	struct td_group_columns columns; // all that a program gets
	const struct td_group_column *sort;
	struct td_groups groups; // in the order asked for
};

/** Fill in all but the scope and the groups. @db, which may be NULL, tells the kinds that were defined. */
struct td_error *td_latency_request_parse(const struct td_db *db, const struct td_latency_options *options,
					  struct td_latency_request *request);
/** Collect and sort the groups. It fails if there is nothing to show for lack of events. */
struct td_error *td_latency_request_run(struct td_db *db, struct td_latency_request *request);
void td_latency_request_free(struct td_latency_request *request);
#define td_drop_latency_request td_latency_request_free

/** As td_latency_kind_advice(), with the event that the request wants to start from. */
struct td_error *td_latency_request_advice(struct td_db *db, const struct td_latency_request *request,
					   struct td_buf *advice);

/** Read a list of the kernel's priorities for samples of @kind. "rt" is -1 to 99, and "dl" is -1. */
struct td_error *td_priorities_parse(const char *text, const struct td_latency_kind *kind,
				     td_ranges *priorities);

/** Give @table its title, and the notes on how the groups were measured and what they leave out. */
struct td_error *td_latency_describe(struct td_db *db, const struct td_latency_request *request,
				     struct td_table *table);
