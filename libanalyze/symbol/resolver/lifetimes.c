/* Whose maps a thread used at a time: its process's, or until its exec those that it was born with. */
#include "symbol/resolver/state.h"

/** One of the threads that had a pid. */
struct lifetime {
	int64_t start_ts;
	int64_t exec_ts; // when it may first have left the maps that it was born with; INT64_MAX if never
	struct td_mapped_process *process, *inherited; // NULL where there are no maps
	const struct lifetime *earlier;
};

/** The maps of a process are one snapshot, so they all have the same times. */
static bool has_maps_at(const struct td_mapped_process *process, int64_t ts)
{
	return process && process->maps.count && td_mapping_holds_at(process->maps.at, ts);
}

static struct td_mapped_process *process_at(const struct lifetime *lifetime, int64_t ts)
{
	bool before_exec = ts == TD_UNKNOWN ? lifetime->exec_ts == INT64_MAX : ts < lifetime->exec_ts;
	return lifetime->inherited && before_exec && !has_maps_at(lifetime->process, ts) ? lifetime->inherited
											 : lifetime->process;
}

static struct td_error *read_lifetimes(struct td_symbols *symbols)
{
	td_scoped(vec) td_lifetime_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_lifetimes, &rows));
	td_scoped(map) struct td_map by_utid = { 0 };
	td_map_free(&symbols->lifetimes);
	td_vec_each(row, &rows) {
		struct lifetime *lifetime = TD_NEED(td_arena_alloc(&symbols->arena, sizeof(*lifetime)));
		*lifetime = (struct lifetime){
			.start_ts = row->start_ts,
			.exec_ts = row->exec_ts == TD_UNKNOWN ? INT64_MAX : row->exec_ts,
			.process = td_map_get(&symbols->processes, row->tgid),
			.earlier = td_map_get(&symbols->lifetimes, row->pid),
		};
		// In perf's log, a child has its own copy of its parent's maps.
		const struct lifetime *parent =
			symbols->machine.is_perf ? NULL : td_map_get(&by_utid, row->parent_utid);
		struct td_mapped_process *at_birth = parent ? process_at(parent, lifetime->start_ts) : NULL;
		if (has_maps_at(at_birth, lifetime->start_ts))
			lifetime->inherited = at_birth;
		TD_TRY(td_map_put(&by_utid, row->utid, lifetime));
		TD_TRY(td_map_put(&symbols->lifetimes, row->pid, lifetime));
	}
	symbols->lifetimes_read = true;
	return NULL;
}

/** With no time to go by, a pid that was in two processes is in neither. */
static struct td_mapped_process *only_process(const struct lifetime *lifetime)
{
	struct td_mapped_process *only = NULL;
	for (; lifetime; lifetime = lifetime->earlier) {
		struct td_mapped_process *process = process_at(lifetime, TD_UNKNOWN);
		if (only && process && process != only)
			return NULL;
		only = process ?: only;
	}
	return only;
}

struct td_error *td_symbols_process(struct td_symbols *symbols, int64_t pid, int64_t ts,
				    struct td_mapped_process **process)
{
	TD_TRY(td_symbols_read_processes(symbols));
	if (symbols->processes.count && !symbols->lifetimes_read)
		TD_TRY(read_lifetimes(symbols));
	const struct lifetime *lifetime = td_map_get(&symbols->lifetimes, pid);
	struct td_mapped_process *own = td_map_get(&symbols->processes, pid);
	if (ts == TD_UNKNOWN) {
		*process = own ?: only_process(lifetime);
		return NULL;
	}
	while (lifetime && lifetime->start_ts > ts)
		lifetime = lifetime->earlier;
	*process = (lifetime ? process_at(lifetime, ts) : NULL) ?: own;
	return NULL;
}
