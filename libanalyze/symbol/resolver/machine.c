/* What the resolver knows of the traced machine as a whole, and its way into the database. */
#include "symbol/resolver/state.h"

struct td_error *td_symbols_read_machine(struct td_symbols *symbols)
{
	TD_TRY(td_symbols_read(symbols, td_model_machine, &symbols->machine));
	symbols->machine.long_size = symbols->machine.long_size == 4 ? 4 : 8;
	const char *name = symbols->machine.architecture ?: "";
	symbols->spaces_overlap =
		td_starts_with(name, "s390") || !strcmp(name, "sparc64") || td_starts_with(name, "parisc");
	symbols->started = true;
	return NULL;
}

struct td_error *td_resolver_spaces_overlap(struct td_resolver *resolver, bool *overlap)
{
	TD_TRY(td_symbols_start(resolver->symbols));
	*overlap = resolver->symbols->spaces_overlap;
	return NULL;
}

struct td_error *td_symbols_frames(struct td_symbols *symbols, int64_t stack_id, td_addresses *frames)
{
	td_scoped(vec) td_address_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_frames, stack_id, &rows));
	td_vec_each(row, &rows)
		TD_TRY(td_vec_push(frames, (uint64_t)row->addr));
	return NULL;
}
