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

/** Likewise, with one option changed, named as on the command line. A list grows; NULL clears any option. */
struct td_error *td_resolver_set_option(struct td_resolver *resolver, const char *name, const char *value);

/** The kernel function that holds @addr, or NULL. Quick enough for every row of a table. */
struct td_error *td_resolver_function(struct td_resolver *resolver, uint64_t addr,
				      const struct td_ksym **function);
/** See td_symbol_address(); *@found is false past the last. */
struct td_error *td_resolver_address(struct td_resolver *resolver, const char *name, size_t index,
				     uint64_t *addr, bool *found);
/** The file that is mapped at @address, or NULL. It is not opened. */
struct td_error *td_resolver_object(struct td_resolver *resolver, const struct td_address *address,
				    const char **path);
/** Whether one address can be both the kernel's and a process's, as on s390. */
struct td_error *td_resolver_spaces_overlap(struct td_resolver *resolver, bool *overlap);
/** See td_symbol_resolve(). */
struct td_error *td_resolver_locate(struct td_resolver *resolver, const struct td_address *address,
				    const struct td_location **location);
/** See td_symbol_stack(). */
struct td_error *td_resolver_stack(struct td_resolver *resolver, int64_t stack_id, int64_t pid, int64_t ts,
				   const struct td_stack **stack);
/** Append a sched_switch's kernel stack to the frames in @text, as far in as the function that blocked. */
struct td_error *td_resolver_blocked_path(struct td_resolver *resolver, int64_t stack_id,
					  struct td_buf *text);
/** See td_symbol_store(). */
struct td_error *td_resolver_store(struct td_resolver *resolver, int64_t *stored);
