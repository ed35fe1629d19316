/* Addresses to names, over one database. It reads only what it is asked about, and remembers the answers. */
#pragma once

#include "store/sql.h"
#include "symbol/kallsyms.h"

#include <td/symbol.h>

struct td_resolver;

/** Reads nothing yet, and keeps no statement open between calls. @observer is copied, and may be NULL. */
struct td_error *td_resolver_new(sqlite3 *sqlite, const struct td_observer *observer,
				 struct td_resolver **resolver);
void td_resolver_free(struct td_resolver *resolver);
TD_DEFINE_DROP(resolver, struct td_resolver, td_resolver_free)

/** Start afresh with @options. After an error, the earlier ones still hold. */
struct td_error *td_resolver_configure(struct td_resolver *resolver, const struct td_symbol_options *options);

/** The kernel function that holds @addr, or NULL. Quick enough for every row of a table. */
struct td_error *td_resolver_function(struct td_resolver *resolver, uint64_t addr,
				      const struct td_ksym **function);
/** See td_symbol_resolve(). */
struct td_error *td_resolver_locate(struct td_resolver *resolver, const struct td_address *address,
				    const struct td_location **location);
/** See td_symbol_stack(). */
struct td_error *td_resolver_stack(struct td_resolver *resolver, int64_t stack_id, int64_t pid, int64_t ts,
				   const struct td_stack **stack);
