/* What a reader must know to trust a table of latencies. */
#pragma once

#include "analysis/latency/request.h"

/** Give @table its title, and the notes on how the groups were measured and what they leave out. */
struct td_error *td_latency_describe(struct td_db *db, const struct td_latency_request *request,
				     struct td_table *table);
