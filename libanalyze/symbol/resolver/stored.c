/* Writing answers into a database, so that it can be shared without the binaries. */
#include "model/stored_symbols.h"
#include "symbol/field_use.h"
#include "symbol/frames.h"
#include "symbol/resolver/state.h"

/** Resolve each address that a field held, both as it is and as a return address. */
static struct td_error *resolve_sightings(struct td_resolver *resolver, struct td_model *model,
					  const struct td_address_field_row *field, uint64_t base)
{
	struct td_symbols *symbols = resolver->symbols;
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_model_read_sightings(&reading, model, field, (int64_t)base));
	struct td_error *error = NULL;
	for (struct td_sighting_row row; td_reading_next(&reading, &row, &error);) {
		struct td_address address = { row.addr, row.pid, row.ts };
		struct td_mapped_process *process;
		TD_TRY(td_symbols_process(symbols, address.pid, address.ts, &process));
		if (!td_process_mapping(process, address.addr, address.ts)) {
			if (!symbols->kernel.vmlinux.file.elf)
				continue;
			address.pid = TD_SYMBOL_ANY;
		}
		const struct td_location *location;
		TD_TRY(td_resolver_locate(resolver, &address, &location));
		address.is_return = true;
		TD_TRY(td_resolver_locate(resolver, &address, &location));
	}
	return error;
}

static struct td_error *resolve_trace(struct td_resolver *resolver, struct td_model *model)
{
	td_scoped(vec) td_address_field_list fields = { 0 };
	TD_TRY(td_model_address_fields(model, resolver->symbols->machine.is_perf, &fields));
	td_vec_each(field, &fields) {
		enum td_field_use use = td_field_use_of(field->name ?: "");
		uint64_t base = 0;
		bool known = field->is_stack || use != TD_USE_UNKNOWN;
		if (use == TD_USE_RETURN_OFFSET)
			TD_TRY(td_resolver_address(resolver, "_stext", 0, &base, &known));
		if (known)
			TD_TRY(resolve_sightings(resolver, model, field, base));
	}
	// A selection can leave out the records of stacks that thread_state keeps.
	return resolve_sightings(resolver, model, NULL, 0);
}

/** @process is NULL for the kernel. */
static struct td_error *write_locations(struct td_symbol_writer *writer,
					const struct td_mapped_process *process,
					const struct td_map *locations)
{
	int64_t tgid = process ? process->tgid : 0;
	td_map_each(slot, locations) {
		const struct td_location *at = slot->value;
		// An answer is kept with no time, so it cannot be for an address that two files had in turn.
		if (!at->has_elf_addr || (process && !td_process_mapping(process, at->addr, TD_UNKNOWN)))
			continue;
		TD_TRY(td_symbol_writer_forget(writer, tgid, (int64_t)at->addr));
		int64_t depth = 0;
		struct td_caller innermost = { at->function, at->file, at->line, at->inlined_by };
		for (const struct td_caller *frame = &innermost; frame; frame = frame->next, depth++)
			TD_TRY(td_symbol_writer_add(
				writer, TD_TABLE_SYMBOL,
				TD_ROW(td_integer(tgid), td_integer((int64_t)at->addr), td_integer(depth),
				       td_text(frame->function), td_text(frame->file),
				       td_integer_if_known(frame->line ?: TD_UNKNOWN),
				       td_integer((int64_t)at->elf_addr), td_text(at->symbol),
				       at->symbol ? td_integer((int64_t)at->offset) : td_null())));
	}
	return NULL;
}

static struct td_error *write_process(struct td_symbol_writer *writer,
				      const struct td_mapped_process *process)
{
	if (process->replaced)
		TD_TRY(td_symbol_writer_clear(writer, process->tgid));
	for (size_t i = 0; i < process->maps.count; i++) {
		struct td_value row[TD_MAPPING_COLUMNS];
		td_mapping_cells(process->tgid, &process->maps.at[i], row);
		if (process->replaced)
			TD_TRY(td_symbol_writer_add(writer, TD_TABLE_MAPPING, row, td_countof(row)));
		TD_TRY(write_locations(writer, process, &process->regions[i].locations));
	}
	return NULL;
}

static struct td_error *write_kernel(struct td_symbol_writer *writer, struct td_symbols *symbols,
				     struct td_model *model)
{
	TD_TRY(td_symbol_writer_clear(writer, 0));
	td_vec_each(symbol, &symbols->kernel.names.symbols) {
		struct td_value row[TD_KSYM_COLUMNS];
		td_ksym_row(symbol, row);
		TD_TRY(td_symbol_writer_add(writer, TD_TABLE_KERNEL_SYMBOL, row, td_countof(row)));
	}
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_model_read_switch_stacks(&reading, model));
	struct td_error *error = NULL;
	for (struct td_sighting_row stack; td_reading_next(&reading, &stack, &error);) {
		td_scoped(vec) td_addresses frames = { 0 };
		TD_TRY(td_symbols_frames(symbols, stack.addr, &frames));
		const char *name = td_blocked_function(&symbols->kernel.names, frames.at, frames.count);
		TD_TRY(td_symbol_writer_add(writer, TD_TABLE_BLOCKED,
					    TD_ROW(td_integer(stack.addr), td_text(name))));
	}
	return error;
}

struct td_error *td_resolver_store(struct td_resolver *resolver, int64_t *stored)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_read_processes(symbols));
	td_scoped(model) struct td_model *model = NULL; // the resolver's own keeps no reading open
	TD_TRY(td_model_open(symbols->model->sqlite, &model));
	if (symbols->processes.count || symbols->kernel.vmlinux.file.elf)
		TD_TRY(resolve_trace(resolver, model));
	td_scoped(symbol_writer) struct td_symbol_writer writer = { 0 };
	TD_TRY(td_symbol_writer_start(&writer, model));
	if (symbols->kernel.replaced)
		TD_TRY(write_kernel(&writer, symbols, model));
	TD_TRY(write_locations(&writer, NULL, &symbols->kernel_locations));
	td_map_each(slot, &symbols->processes)
		TD_TRY(write_process(&writer, slot->value));
	return td_symbol_writer_finish(&writer, stored);
}
