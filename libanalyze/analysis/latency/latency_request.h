/* What a caller of td/latency.h asked for, and the parts that its three tables share. */
#pragma once

#include "analysis/latency/latency.h"
#include "base/table.h"

#include <td/latency.h>

/** A column that shows a member of a struct: an int64_t, or a text. */
struct td_member_column {
	struct td_column column;
	size_t offset;
	unsigned keys; // shown only with one of these; 0 for always
	enum td_member_use {
		TD_MEMBER_TEXT = 1 << 0,
		TD_MEMBER_FIGURE = 1 << 1, // not part of a group's key
		TD_MEMBER_ASCENDING = 1 << 2, // the order that it sorts in
		TD_MEMBER_DETAIL = 1 << 3, // not shown to people
		TD_MEMBER_IF_ANY = 1 << 4, // not shown to people if it is 0 or unknown in every row
		TD_MEMBER_PAIRS = 1 << 5, // only for td_pair_kind
		TD_MEMBER_SPREAD = 1 << 6, // not shown to people beside stacks, which need the room
	} use;
};

/** The members of struct td_group. The last one's name is NULL. */
extern const struct td_member_column td_group_columns[];

struct td_value td_member_value(const struct td_member_column *column, const void *row);

struct td_latency_request {
	struct td_latency_options options;
	struct td_latency_query query;
	struct td_scope scope;
	unsigned keys;
	const struct td_member_column *sort;
	struct td_groups groups; // in the order asked for
};

/** Fill in all but the scope and the groups. */
struct td_error *td_latency_request_parse(const struct td_latency_options *options,
					  struct td_latency_request *request);
/** Collect and sort the groups. It fails if there is nothing to show for lack of events. */
struct td_error *td_latency_request_run(struct td_db *db, struct td_latency_request *request);
void td_latency_request_free(struct td_latency_request *request);
#define td_drop_latency_request td_latency_request_free

/** Give @table its title, and the notes on how the groups were measured and what they leave out. */
struct td_error *td_latency_describe(struct td_db *db, const struct td_latency_request *request,
				     struct td_table *table);
/** As td_latency_kind_advice(), with the event that the request wants to start from. */
struct td_error *td_latency_request_advice(struct td_db *db, const struct td_latency_request *request,
					   struct td_buf *advice);
