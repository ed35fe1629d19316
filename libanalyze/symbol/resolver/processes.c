/* Each process's maps: those of the mapping table, or those that the options put in their place. */
#include "symbol/elf/mapped_file.h"
#include "symbol/resolver/state.h"

/** NULL when out of memory. */
static struct td_mapped_process *get_process(struct td_symbols *symbols, int64_t tgid)
{
	struct td_mapped_process *process =
		td_arena_item(&symbols->arena, &symbols->processes, tgid, sizeof(*process));
	if (process)
		process->tgid = tgid;
	return process;
}

static struct td_error *read_mappings(struct td_symbols *symbols)
{
	td_scoped(vec) td_mapping_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_mappings, &rows));
	td_vec_each(row, &rows) {
		struct td_mapped_process *process = TD_NEED(get_process(symbols, row->tgid));
		TD_TRY(td_vec_push(&process->maps,
				   (struct td_mapping){ row->start_addr, row->end_addr, row->file_offset,
							row->start_ts, row->end_ts, row->path,
							row->build_id }));
	}
	return NULL;
}

static struct td_error *read_images(struct td_symbols *symbols, int64_t pid, td_images *images)
{
	td_scoped(vec) td_image_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_images, pid, &rows));
	td_vec_each(row, &rows)
		TD_TRY(td_vec_push(images, (struct td_image){ row->ts, row->name, row->new_process }));
	return NULL;
}

static struct td_error *replace_maps(struct td_symbols *symbols, const char *option)
{
	td_scoped(vec) td_mappings maps = { 0 };
	td_scoped(vec) td_images images = { 0 };
	int32_t pid;
	TD_TRY(td_maps_read(option, &symbols->arena, &pid, &maps));
	TD_TRY(read_images(symbols, pid, &images));
	td_maps_set_times(&maps, &images);
	struct td_mapped_process *process = TD_NEED(get_process(symbols, pid));
	td_vec_free(&process->maps);
	process->maps = maps;
	process->replaced = true;
	process->saved_at = td_modified_at(strchr(option, '=') + 1);
	maps.at = NULL;
	return NULL;
}

TD_DEFINE_ORDER(compare_mappings, struct td_mapping,
		td_compare(a->start, b->start) ?: td_compare(a->start_ts, b->start_ts));

TD_DEFINE_ORDER(compare_times, int64_t, td_compare(*a, *b));

static struct td_error *index_process(struct td_symbols *symbols, struct td_mapped_process *process)
{
	td_vec_sort(&process->maps, compare_mappings);
	process->regions = TD_NEED(
		td_arena_alloc(&symbols->arena, (process->maps.count + 1) * sizeof(*process->regions)));
	uint64_t reach = 0;
	for (size_t i = 0; i < process->maps.count; i++)
		process->regions[i].reach = reach = td_max(reach, process->maps.at[i].end);
	td_vec_each(mapping, &process->maps) {
		TD_TRY(td_vec_push(&process->changes, mapping->start_ts));
		TD_TRY(td_vec_push(&process->changes, mapping->end_ts));
	}
	td_vec_sort(&process->changes, compare_times);
	return NULL;
}

static struct td_error *read_processes(struct td_symbols *symbols)
{
	TD_TRY(td_symbols_start(symbols) ?: read_mappings(symbols));
	for (const char *const *option = symbols->options.maps; option && *option; option++)
		TD_TRY(replace_maps(symbols, *option));
	td_map_each(slot, &symbols->processes)
		TD_TRY(index_process(symbols, slot->value));
	return NULL;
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

/** Whether both would have the same byte of the same file at an address. */
static bool has_same_bytes(const struct td_mapping *a, const struct td_mapping *b)
{
	return a->start - a->file_offset == b->start - b->file_offset && !strcmp(a->path, b->path) &&
	       a->build_id == b->build_id;
}

const struct td_mapping *td_process_mapping(const struct td_mapped_process *process, uint64_t addr,
					    int64_t ts)
{
	size_t low = process ? td_vec_bisect(map, &process->maps, map->start <= addr) : 0;
	const struct td_mapping *found = NULL;
	while (low-- && process->regions[low].reach > addr) {
		const struct td_mapping *mapping = &process->maps.at[low];
		// A library may be loaded at one address very often, so bisect that address's mappings by
		// time.
		if (ts != TD_UNKNOWN && !td_mapping_holds_at(mapping, ts))
			low = td_vec_bisect(map, &process->maps,
					    map->start < mapping->start ||
						    (map->start == mapping->start && ts < mapping->start_ts &&
						     map->start_ts <= ts));
		if (addr >= mapping->end || !td_mapping_holds_at(mapping, ts))
			continue;
		if (found && !has_same_bytes(found, mapping))
			return NULL;
		found = mapping;
	}
	return found;
}

void td_symbols_free_processes(struct td_symbols *symbols)
{
	td_map_each(slot, &symbols->processes) {
		struct td_mapped_process *process = slot->value;
		for (size_t i = 0; process->regions && i < process->maps.count; i++)
			td_map_free(&process->regions[i].locations);
		td_vec_free(&process->maps);
		td_vec_free(&process->changes);
		td_vec_free(&process->returns);
	}
	td_map_free(&symbols->processes);
	td_map_free(&symbols->lifetimes);
}
