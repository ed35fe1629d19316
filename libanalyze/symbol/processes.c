/* Each process's maps: those of the mapping table, or those that the options put in their place. */
#include "symbol/state.h"

static struct td_error *get_process(struct td_symbols *symbols, int64_t tgid, struct td_process **process)
{
	*process = td_map_get(&symbols->processes, tgid);
	if (*process)
		return NULL;
	*process = td_arena_alloc(&symbols->arena, sizeof(**process));
	if (!*process)
		return td_error_nomem();
	(*process)->tgid = tgid;
	return td_map_put(&symbols->processes, tgid, *process);
}

static struct td_error *read_mappings(struct td_symbols *symbols)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"SELECT tgid, start_addr, end_addr, file_offset, start_ts, end_ts, path FROM mapping"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_process *process;
		TD_TRY(get_process(symbols, sqlite3_column_int64(rows, 0), &process));
		struct td_mapping mapping = {
			.start = sqlite3_column_int64(rows, 1),
			.end = sqlite3_column_int64(rows, 2),
			.file_offset = td_sql_column_integer(rows, 3),
			.start_ts = td_sql_column_integer(rows, 4),
			.end_ts = td_sql_column_integer(rows, 5),
		};
		TD_TRY(td_symbols_text(symbols, rows, 6, &mapping.path));
		if (mapping.path)
			TD_TRY(td_vec_push(&process->maps, mapping));
	}
	return error;
}

static struct td_error *read_images(struct td_symbols *symbols, int64_t pid, td_images *images)
{
	td_scoped(buf) struct td_buf table = { 0 }, execs = { 0 };
	TD_TRY(td_symbols_event_table(symbols, "sched", "sched_process_exec", &table));
	if (table.size)
		td_sql_append(&execs, "SELECT ts, filename, common_utid FROM \"%w\" WHERE common_pid = %lld",
			      table.data, pid);
	TD_TRY(td_buf_check(&execs));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"WITH exec(ts, name, utid) AS (%s) SELECT ts, name, FALSE FROM exec UNION ALL"
		" SELECT coalesce(start_ts, lag(end_ts) OVER (ORDER BY utid)),"
		" iif(utid IN (SELECT utid FROM exec), NULL, comm), TRUE FROM thread WHERE pid = %lld",
		execs.size ? execs.data : "SELECT 0, 0, 0 WHERE FALSE", pid));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_image image = { td_sql_column_integer(rows, 0), NULL, sqlite3_column_int(rows, 2) };
		TD_TRY(td_symbols_text(symbols, rows, 1, &image.name));
		TD_TRY(td_vec_push(images, image));
	}
	return error;
}

static struct td_error *replace_maps(struct td_symbols *symbols, const char *option)
{
	td_scoped(vec) td_mappings maps = { 0 };
	td_scoped(vec) td_images images = { 0 };
	int32_t pid;
	TD_TRY(td_maps_read(option, &symbols->arena, &pid, &maps));
	TD_TRY(read_images(symbols, pid, &images));
	td_maps_set_times(&maps, &images);
	struct td_process *process;
	TD_TRY(get_process(symbols, pid, &process));
	td_vec_free(&process->maps);
	process->maps = maps;
	process->replaced = true;
	maps.at = NULL;
	return NULL;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct td_mapping *a = left, *b = right;
	return td_compare(a->start, b->start);
}

static struct td_error *index_process(struct td_symbols *symbols, struct td_process *process)
{
	td_vec_sort(&process->maps, compare_mappings);
	process->regions =
		td_arena_alloc(&symbols->arena, (process->maps.count + 1) * sizeof(*process->regions));
	if (!process->regions)
		return td_error_nomem();
	uint64_t reach = 0;
	for (size_t i = 0; i < process->maps.count; i++)
		process->regions[i].reach = reach = td_max(reach, process->maps.at[i].end);
	return NULL;
}

static struct td_error *read_processes(struct td_symbols *symbols)
{
	TD_TRY(read_mappings(symbols));
	for (const char *const *option = symbols->options.maps; option && *option; option++)
		TD_TRY(replace_maps(symbols, *option));
	td_map_each(slot, &symbols->processes)
		TD_TRY(index_process(symbols, slot->value));
	return symbols->processes.count ? td_symbols_read_lifetimes(symbols) : NULL;
}

struct td_error *td_symbols_read_processes(struct td_symbols *symbols)
{
	if (symbols->processes_read)
		return NULL;
	struct td_error *error = read_processes(symbols);
	if (error) // a query that was interrupted may be run again
		td_symbols_free_processes(symbols);
	symbols->processes_read = !error;
	return error;
}

const struct td_mapping *td_process_mapping(const struct td_process *process, uint64_t addr, int64_t ts)
{
	size_t low = process ? td_vec_bisect(map, &process->maps, map->start <= addr) : 0;
	const struct td_mapping *found = NULL;
	while (low-- && process->regions[low].reach > addr) {
		const struct td_mapping *mapping = &process->maps.at[low];
		if (addr >= mapping->end || !td_mapping_holds_at(mapping, ts))
			continue;
		if (found && (found->start != mapping->start || strcmp(found->path, mapping->path) != 0))
			return NULL;
		found = mapping;
	}
	return found;
}

void td_symbols_free_processes(struct td_symbols *symbols)
{
	td_map_each(slot, &symbols->processes) {
		struct td_process *process = slot->value;
		for (size_t i = 0; process->regions && i < process->maps.count; i++)
			td_map_free(&process->regions[i].locations);
		td_vec_free(&process->maps);
		td_vec_free(&process->returns);
	}
	td_map_free(&symbols->processes);
	td_map_free(&symbols->lifetimes);
}
