/* Writing answers into a database, so that it can be shared without the binaries, and reading them back. */
#include "symbol/field_use.h"
#include "symbol/frames.h"
#include "symbol/state.h"

enum {
	DEEPEST_INLINING = 1024,
};

struct td_error *td_symbols_recall(struct td_symbols *symbols, int64_t tgid, struct td_location *location)
{
	if (!symbols->has_stored)
		return NULL;
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &rows,
			      "SELECT function, file, line, elf_addr, symbol, \"offset\" FROM td_symbol"
			      " WHERE tgid = %lld AND addr = %lld ORDER BY depth DESC LIMIT %d",
			      tgid, (int64_t)location->addr, DEEPEST_INLINING));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		if (location->has_elf_addr) { // the row before was of a caller
			struct td_caller *caller = td_arena_alloc(&symbols->arena, sizeof(*caller));
			if (!caller)
				return td_error_nomem();
			*caller = (struct td_caller){ location->function, location->file, location->line,
						      location->inlined_by };
			location->inlined_by = caller;
		}
		TD_TRY(td_symbols_text(symbols, rows, 0, &location->function));
		TD_TRY(td_symbols_text(symbols, rows, 1, &location->file));
		location->line = sqlite3_column_int(rows, 2);
		location->has_elf_addr = true;
		location->elf_addr = sqlite3_column_int64(rows, 3);
		TD_TRY(td_symbols_text(symbols, rows, 4, &location->symbol));
		location->offset = sqlite3_column_int64(rows, 5);
	}
	return error;
}

/** Resolve each pid and address that @rows gives, both as it is and as a return address. */
static struct td_error *resolve_rows(struct td_resolver *resolver, sqlite3_stmt *rows)
{
	struct td_symbols *symbols = resolver->symbols;
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_address address = { sqlite3_column_int64(rows, 1), sqlite3_column_int64(rows, 0),
					      sqlite3_column_int64(rows, 2) };
		struct td_process *process;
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

/** @source gives pid, ts, utid and an address. Its first and last sight may be in different maps. */
static struct td_error *resolve_source(struct td_resolver *resolver, const struct td_buf *source)
{
	TD_TRY(td_buf_check(source));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		resolver->symbols->sqlite, &rows,
		"WITH source(pid, ts, utid, addr) AS (%s),"
		" seen AS (SELECT pid, addr, min(ts) AS a, max(ts) AS b FROM source GROUP BY utid, addr)"
		" SELECT pid, addr, a FROM seen UNION ALL SELECT pid, addr, b FROM seen",
		source->data));
	return resolve_rows(resolver, rows);
}

static struct td_error *resolve_field(struct td_resolver *resolver, sqlite3_stmt *field)
{
	const char *table = td_sql_column_text(field, 0), *column = td_sql_column_text(field, 1);
	bool is_stack = sqlite3_column_int(field, 3);
	enum td_field_use use = td_field_use_of(td_sql_column_text(field, 2));
	uint64_t base = 0;
	bool known = is_stack || use != TD_USE_UNKNOWN;
	if (use == TD_USE_RETURN_OFFSET)
		TD_TRY(td_resolver_address(resolver, "_stext", 0, &base, &known));
	if (!known)
		return NULL;
	td_scoped(buf) struct td_buf source = { 0 };
	if (is_stack)
		td_sql_append(&source,
			      "SELECT common_pid, ts, common_utid, f.addr FROM \"%w\" AS e"
			      " JOIN stack_frame AS f ON f.stack_id = e.\"%w\"",
			      table, column);
	else
		td_sql_append(&source, "SELECT common_pid, ts, common_utid, e.\"%w\" + %lld FROM \"%w\" AS e",
			      column, (int64_t)base, table);
	return resolve_source(resolver, &source);
}

static struct td_error *resolve_trace(struct td_resolver *resolver)
{
	td_scoped(stmt) sqlite3_stmt *fields = NULL;
	TD_TRY(td_sql_prepare(resolver->symbols->sqlite, &fields,
			      "SELECT table_name, column_name, f.name, encoding = 'stack'"
			      " FROM event_field AS f JOIN event_type ON id = type_id"
			      " WHERE encoding IN ('int', 'uint', 'stack')"));
	struct td_error *error = NULL;
	while (td_sql_next(fields, &error))
		TD_TRY(resolve_field(resolver, fields));
	TD_TRY(error);
	// A selection can leave out the records of stacks that thread_state keeps.
	td_scoped(buf) struct td_buf source = { 0 };
	td_buf_puts(&source, "SELECT pid, ts, utid, addr FROM thread_state JOIN thread USING (utid)"
			     " JOIN stack_frame ON stack_id IN (kernel_stack_id, user_stack_id)");
	return resolve_source(resolver, &source);
}

static struct td_error *write_locations(struct td_symbols *symbols, int64_t tgid,
					const struct td_map *locations)
{
	td_scoped(stmt) sqlite3_stmt *forget = NULL, *insert = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &forget, "DELETE FROM td_symbol WHERE tgid = ? AND addr = ?"));
	TD_TRY(td_sql_prepare(symbols->sqlite, &insert,
			      "INSERT INTO td_symbol VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"));
	td_map_each(slot, locations) {
		const struct td_location *at = slot->value;
		if (!at->has_elf_addr)
			continue;
		struct td_value addr = td_integer((int64_t)at->addr);
		TD_TRY(td_sql_run(forget, TD_ROW(td_integer(tgid), addr)));
		int64_t depth = 0;
		struct td_caller innermost = { at->function, at->file, at->line, at->inlined_by };
		for (const struct td_caller *frame = &innermost; frame; frame = frame->next, depth++)
			TD_TRY(td_sql_run(insert,
					  TD_ROW(td_integer(tgid), addr, td_integer(depth),
						 td_text(frame->function), td_text(frame->file),
						 td_integer_if_known(frame->line ?: TD_UNKNOWN),
						 td_integer((int64_t)at->elf_addr), td_text(at->symbol),
						 at->symbol ? td_integer((int64_t)at->offset) : td_null())));
	}
	return NULL;
}

static struct td_error *write_maps(struct td_symbols *symbols, const struct td_process *process)
{
	TD_TRY(td_sql_exec(symbols->sqlite,
			   "DELETE FROM mapping WHERE tgid = %lld; DELETE FROM td_symbol WHERE tgid = %lld",
			   process->tgid, process->tgid));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &insert, "INSERT INTO mapping VALUES (?, ?, ?, ?, ?, ?, ?)"));
	td_vec_each(mapping, &process->maps) {
		struct td_value row[TD_MAPPING_COLUMNS];
		td_mapping_row(process->tgid, mapping, row);
		TD_TRY(td_sql_run(insert, row, td_countof(row)));
	}
	return NULL;
}

static struct td_error *write_blocked_functions(struct td_symbols *symbols)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL, *insert = NULL;
	TD_TRY(td_sql_exec(symbols->sqlite,
			   "CREATE TEMP TABLE td_blocked (stack_id INTEGER PRIMARY KEY, name TEXT)"));
	TD_TRY(td_sql_prepare(symbols->sqlite, &insert, "INSERT INTO td_blocked VALUES (?, ?)"));
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"SELECT DISTINCT kernel_stack_id FROM thread_state WHERE kernel_stack_id NOT NULL"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		td_scoped(vec) td_addresses frames = { 0 };
		int64_t id = sqlite3_column_int64(rows, 0);
		TD_TRY(td_symbols_frames(symbols, id, &frames));
		const char *name = td_blocked_function(&symbols->kernel.names, frames.at, frames.count);
		TD_TRY(td_sql_run(insert, TD_ROW(td_integer(id), td_text(name))));
	}
	TD_TRY(error);
	return td_sql_exec(symbols->sqlite, "UPDATE thread_state SET blocked_function = name FROM td_blocked"
					    " WHERE stack_id = kernel_stack_id; DROP TABLE td_blocked");
}

static struct td_error *write_kernel(struct td_symbols *symbols)
{
	TD_TRY(td_sql_exec(symbols->sqlite,
			   "DELETE FROM kernel_symbol; DELETE FROM td_symbol WHERE tgid = 0"));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &insert,
			      "INSERT INTO kernel_symbol VALUES (?, ?, ?, ?, ?, ?)"));
	td_vec_each(symbol, &symbols->kernel.names.symbols) {
		struct td_value row[TD_KSYM_COLUMNS];
		td_ksym_row(symbol, row);
		TD_TRY(td_sql_run(insert, row, td_countof(row)));
	}
	return write_blocked_functions(symbols);
}

static struct td_error *write_all(struct td_symbols *symbols)
{
	if (symbols->kernel.replaced)
		TD_TRY(write_kernel(symbols));
	TD_TRY(write_locations(symbols, 0, &symbols->kernel_locations));
	td_map_each(slot, &symbols->processes) {
		const struct td_process *process = slot->value;
		if (process->replaced)
			TD_TRY(write_maps(symbols, process));
		for (size_t i = 0; i < process->maps.count; i++)
			if (process->regions[i].locations.count)
				TD_TRY(write_locations(symbols, process->tgid,
						       &process->regions[i].locations));
	}
	return td_sql_exec(symbols->sqlite, "RELEASE td_store");
}

struct td_error *td_resolver_store(struct td_resolver *resolver, int64_t *stored)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	TD_TRY(td_symbols_read_processes(symbols));
	if (symbols->processes.count || symbols->kernel.vmlinux.file.elf)
		TD_TRY(resolve_trace(resolver));
	TD_TRY(td_sql_exec(symbols->sqlite, "SAVEPOINT td_store"));
	struct td_error *error = write_all(symbols);
	if (error) {
		td_error_free(td_sql_exec(symbols->sqlite, "ROLLBACK TO td_store; RELEASE td_store"));
		return error;
	}
	return td_sql_integer(symbols->sqlite, stored, "SELECT count(*) FROM td_symbol WHERE depth = 0");
}
