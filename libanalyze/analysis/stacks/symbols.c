/* The public face of a database's resolver, which its SQL functions share. */
#include "model/database/db.h"
#include "symbol/resolver.h"

struct td_error *td_symbol_configure(struct td_db *db, const struct td_symbol_options *options)
{
	return td_resolver_configure(db->resolver, options);
}

struct td_error *td_symbol_resolve(struct td_db *db, const struct td_address *address,
				   const struct td_location **location)
{
	return td_resolver_locate(db->resolver, address, location);
}

struct td_error *td_symbol_address(struct td_db *db, const char *name, size_t index, uint64_t *addr)
{
	bool found;
	TD_TRY(td_resolver_address(db->resolver, name, index, addr, &found));
	return found ? NULL
		     : td_error_new(TD_E_NOT_FOUND, "%s: the kernel has no symbol \"%s\"", db->name, name);
}

struct td_error *td_symbol_stack(struct td_db *db, int64_t stack_id, int64_t pid, int64_t ts,
				 const struct td_stack **stack)
{
	return td_resolver_stack(db->resolver, stack_id, pid, ts, stack);
}

struct td_error *td_symbol_store(struct td_db *db, int64_t *stored)
{
	return td_error_wrap(td_resolver_store(db->resolver, stored), "%s: cannot store symbols", db->path);
}
