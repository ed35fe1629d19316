/* The name of each event's table. It depends on what the file describes, never on what occurred. */
#pragma once

#include "read/trace.h"

/** All zeros is empty. */
struct td_table_names {
	struct td_strings taken; // folded to lower case
	struct td_arena arena;
	struct td_map by_id;
};

/** Settle the names of all the types that @trace describes. */
struct td_error *td_table_names_assign(struct td_table_names *names, struct td_trace *trace);
/** Stored text. A type that the file does not describe gets its name now. */
struct td_error *td_table_names_get(struct td_table_names *names, const struct td_event_type *type,
				    const char **table);
void td_table_names_free(struct td_table_names *names);

/** Claim @name in @taken, ignoring case as SQLite does; if it is not free, append _2, _3... until it is. */
struct td_error *td_claim_name(struct td_strings *taken, struct td_buf *name);
