/* One address to all that is known of it. */
#include "model/stored_symbols.h"
#include "symbol/resolver/state.h"

static struct td_error *remember(struct td_symbols *symbols, struct td_map *known,
				 const struct td_location *fresh, const struct td_location **location)
{
	struct td_location *kept = TD_NEED(td_arena_alloc(&symbols->arena, sizeof(*kept)));
	*kept = *fresh;
	*location = kept;
	return td_map_put(known, fresh->addr, kept);
}

/** Fill in @location from td_symbol. @tgid is 0 for the kernel. has_elf_addr tells whether it was there. */
static struct td_error *recall(struct td_symbols *symbols, int64_t tgid, struct td_location *location)
{
	td_scoped(vec) td_stored_frame_list frames = { 0 };
	if (symbols->machine.has_stored)
		TD_TRY(td_symbols_read(symbols, td_model_stored_frames, tgid, (int64_t)location->addr,
				       &frames));
	td_vec_each(frame, &frames) {
		if (location->has_elf_addr) { // the frame before was of a caller
			struct td_caller *caller = TD_NEED(td_arena_alloc(&symbols->arena, sizeof(*caller)));
			*caller = (struct td_caller){ location->function, location->file, location->line,
						      location->inlined_by };
			location->inlined_by = caller;
		}
		location->function = frame->function;
		location->file = frame->file;
		location->line = td_max(frame->line, 0);
		location->has_elf_addr = true;
		location->elf_addr = frame->elf_addr;
		location->symbol = frame->symbol;
		location->offset = td_max(frame->offset, 0);
	}
	return NULL;
}

static struct td_error *describe_kernel(struct td_symbols *symbols, const struct td_ksym *function,
					struct td_location *location)
{
	struct td_kernel *kernel = &symbols->kernel;
	location->function = location->symbol = function->name;
	location->offset = location->addr - function->addr;
	location->module = function->module;
	if (!td_kernel_has_source(kernel, function))
		return kernel->replaced ? NULL : recall(symbols, 0, location);
	location->has_elf_addr = true;
	location->elf_addr = location->addr - kernel->shift;
	if (symbols->machine.long_size == 4)
		location->elf_addr = (uint32_t)location->elf_addr;
	return td_object_describe(&kernel->vmlinux, &symbols->search, location->elf_addr, location);
}

static struct td_error *locate_unknown(struct td_symbols *symbols, uint64_t addr,
				       const struct td_location **location)
{
	*location = td_map_get(&symbols->unknown_locations, addr);
	return *location ? NULL
			 : remember(symbols, &symbols->unknown_locations,
				    &(struct td_location){ .addr = addr }, location);
}

/** *@location is NULL if no function holds the address. */
static struct td_error *locate_in_kernel(struct td_symbols *symbols, uint64_t addr,
					 const struct td_location **location)
{
	*location = td_map_get(&symbols->kernel_locations, addr);
	if (*location)
		return NULL;
	const struct td_ksym *function;
	TD_TRY(td_symbols_function(symbols, addr, &function));
	if (!function)
		return NULL;
	struct td_location fresh = { .addr = addr };
	TD_TRY(describe_kernel(symbols, function, &fresh));
	return remember(symbols, &symbols->kernel_locations, &fresh, location);
}

/** What was stored came from files that the user vouched for, so only other such files come before it. */
static struct td_error *describe_mapped(struct td_symbols *symbols, struct td_mapped_process *process,
					const struct td_mapping *mapping, struct td_location *location)
{
	const struct td_symbol_options *options = &symbols->options;
	bool files_first =
		options->sysroot || options->debug_dirs || options->debuginfod || process->replaced;
	if (!files_first)
		TD_TRY(recall(symbols, process->tgid, location));
	if (location->has_elf_addr)
		return NULL;
	TD_TRY(td_symbols_place(symbols, process, mapping));
	const struct td_region *region = &process->regions[mapping - process->maps.at];
	if (!region->object)
		return files_first && !process->replaced ? recall(symbols, process->tgid, location) : NULL;
	location->has_elf_addr = true;
	location->elf_addr = location->addr - region->bias;
	return td_object_describe(region->object, &symbols->search, location->elf_addr, location);
}

static struct td_error *locate_mapped(struct td_symbols *symbols, struct td_mapped_process *process,
				      const struct td_mapping *mapping, uint64_t addr,
				      const struct td_location **location)
{
	struct td_map *known = &process->regions[mapping - process->maps.at].locations;
	*location = td_map_get(known, addr);
	if (*location)
		return NULL;
	struct td_location fresh = { .addr = addr,
				     .object = mapping->path,
				     .map_offset = addr - mapping->start };
	TD_TRY(describe_mapped(symbols, process, mapping, &fresh));
	return remember(symbols, known, &fresh, location);
}

static void miss_maps(struct td_symbols *symbols, int64_t pid)
{
	// perf logs the maps of every process, and a task that has none is the kernel's or has exited.
	if (symbols->machine.is_perf && symbols->processes.count)
		return;
	if (!symbols->warned_of_maps)
		td_warn(symbols->observer,
			"the trace has no maps of pid %lld, so its addresses have no names; record with "
			"trace-cmd record --proc-map, or give --maps %lld=FILE",
			(long long)pid, (long long)pid);
	symbols->warned_of_maps = true;
}

/** An address that was taken for the kernel's may only lack its pid. */
static struct td_error *suggest_pid(struct td_symbols *symbols, uint64_t addr)
{
	TD_TRY(td_symbols_read_processes(symbols));
	td_map_each(slot, &symbols->processes) {
		const struct td_mapped_process *process = slot->value;
		if (symbols->warned_of_maps || !td_process_mapping(process, addr, TD_UNKNOWN))
			continue;
		symbols->warned_of_maps = true;
		td_warn(symbols->observer, "%#llx is not in the kernel, but pid %lld maps it; give that pid",
			(unsigned long long)addr, (long long)process->tgid);
	}
	return NULL;
}

static bool is_high(const struct td_symbols *symbols, uint64_t addr)
{
	return addr >> (8 * symbols->machine.long_size - 1);
}

struct td_error *td_resolver_locate(struct td_resolver *resolver, const struct td_address *address,
				    const struct td_location **location)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	uint64_t addr = td_symbols_narrow(symbols, address->addr), probe = addr - address->is_return;
	bool has_pid = address->pid != TD_SYMBOL_ANY;
	struct td_mapped_process *process = NULL;
	if (has_pid)
		TD_TRY(td_symbols_process(symbols, address->pid, address->ts, &process));
	const struct td_mapping *mapping = td_process_mapping(process, probe, address->ts);
	if (process && mapping)
		return locate_mapped(symbols, process, mapping, probe, location);
	*location = NULL;
	if (!has_pid || !symbols->spaces_overlap) {
		TD_TRY(locate_in_kernel(symbols, probe, location));
		if (!*location && address->is_return) // no call can be there
			TD_TRY(locate_in_kernel(symbols, addr, location));
	}
	if (*location)
		return NULL;
	if (!has_pid && !is_high(symbols, addr))
		TD_TRY(suggest_pid(symbols, addr));
	if (!has_pid || is_high(symbols, addr))
		TD_TRY(td_symbols_miss_kernel(symbols));
	else if (!process)
		miss_maps(symbols, address->pid);
	return locate_unknown(symbols, addr, location);
}

struct td_error *td_resolver_object(struct td_resolver *resolver, const struct td_address *address,
				    const char **path)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	struct td_mapped_process *process;
	TD_TRY(td_symbols_process(symbols, address->pid, address->ts, &process));
	const struct td_mapping *mapping =
		td_process_mapping(process, td_symbols_narrow(symbols, address->addr), address->ts);
	*path = mapping ? mapping->path : NULL;
	if (!symbols->processes.count && address->pid != TD_SYMBOL_ANY && !is_high(symbols, address->addr))
		miss_maps(symbols, address->pid);
	return NULL;
}
