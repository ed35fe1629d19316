/*
 * Kernel functions from a database. The table is read a chunk of the address space at a time, so that a few
 * lookups cost a few short queries, and a million cost a hash and a step or two each.
 */
#include "symbol/state.h"

enum {
	CHUNK_BITS = 16,
	CHUNK_LAST = (1 << CHUNK_BITS) - 1,
	STEP_BITS = 6,
	STEPS = 1 << (CHUNK_BITS - STEP_BITS),
};

/** A function's first and last byte within its chunk. Small, so as to stay in the CPU's cache. */
struct extent {
	uint16_t first, last;
};

struct chunk {
	const struct td_ksym *functions;
	size_t count;
	uint16_t steps[STEPS]; // the first function that reaches each step
	struct extent extents[];
};

static struct chunk no_functions;

/** Append the functions that @where picks. */
static struct td_error *read_functions(struct td_symbols *symbols, const char *where, uint64_t start,
				       td_ksyms *found)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &rows,
			      "SELECT addr, end_addr, name, module FROM kernel_symbol"
			      " WHERE end_addr > addr AND name NOT NULL AND %s ORDER BY addr",
			      where));
	sqlite3_bind_int64(rows, 1, (int64_t)start);
	sqlite3_bind_int64(rows, 2, (int64_t)(start + CHUNK_LAST));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_ksym function = { .addr = sqlite3_column_int64(rows, 0) };
		function.size = (uint32_t)((uint64_t)sqlite3_column_int64(rows, 1) - function.addr);
		TD_TRY(td_symbols_text(symbols, rows, 2, &function.name));
		TD_TRY(td_symbols_text(symbols, rows, 3, &function.module));
		size_t length = function.name ? strlen(function.name) : 0;
		function.short_length = length <= UINT8_MAX ? length : 0;
		if (function.name)
			TD_TRY(td_vec_push(found, function));
	}
	return error;
}

/** NULL when out of memory. */
static struct chunk *make_chunk(struct td_arena *arena, uint64_t start, const td_ksyms *found)
{
	size_t count = td_min(found->count, CHUNK_LAST);
	struct chunk *chunk = td_arena_alloc(arena, sizeof(*chunk) + count * sizeof(*chunk->extents));
	struct td_ksym *functions = td_arena_alloc(arena, count * sizeof(*functions));
	if (!chunk || !functions)
		return NULL;
	chunk->functions = memcpy(functions, found->at, count * sizeof(*functions));
	chunk->count = count;
	for (size_t i = 0; i < count; i++) {
		uint64_t first = functions[i].addr, last = first + functions[i].size - 1;
		chunk->extents[i] = (struct extent){ first > start ? first - start : 0,
						     td_min(last - start, CHUNK_LAST) };
	}
	for (size_t step = 0, at = 0; step < STEPS; step++) {
		while (at < count && chunk->extents[at].last < step << STEP_BITS)
			at++;
		chunk->steps[step] = at;
	}
	return chunk;
}

static struct td_error *read_chunk(struct td_symbols *symbols, uint64_t start, struct chunk **chunk)
{
	td_scoped(vec) td_ksyms found = { 0 };
	TD_TRY(read_functions(
		symbols,
		"addr BETWEEN coalesce((SELECT max(addr) FROM kernel_symbol WHERE addr <= ?1), ?1)"
		" AND ?2 AND end_addr > ?1",
		start, &found));
	*chunk = found.count ? make_chunk(&symbols->arena, start, &found) : &no_functions;
	return *chunk ? td_map_put(&symbols->chunks, start >> CHUNK_BITS, *chunk) : td_error_nomem();
}

static const struct td_ksym *find_in_chunk(const struct chunk *chunk, uint16_t offset)
{
	size_t at = chunk->steps[offset >> STEP_BITS];
	while (at < chunk->count && chunk->extents[at].last < offset)
		at++;
	return at < chunk->count && chunk->extents[at].first <= offset ? &chunk->functions[at] : NULL;
}

struct td_error *td_symbols_function(struct td_symbols *symbols, uint64_t addr,
				     const struct td_ksym **function)
{
	*function = NULL;
	TD_TRY(td_symbols_start(symbols));
	if (symbols->kernel.names.symbols.count) {
		*function = td_kallsyms_find(&symbols->kernel.names, addr);
		return NULL;
	}
	if ((int64_t)addr < symbols->lowest_function || (int64_t)addr >= symbols->highest_function)
		return NULL;
	struct chunk *chunk = td_map_get(&symbols->chunks, addr >> CHUNK_BITS);
	if (td_unlikely(!chunk))
		TD_TRY(read_chunk(symbols, addr >> CHUNK_BITS << CHUNK_BITS, &chunk));
	*function = find_in_chunk(chunk, addr & CHUNK_LAST);
	return NULL;
}

struct td_error *td_symbols_all_functions(struct td_symbols *symbols, td_ksyms *functions)
{
	return read_functions(symbols, "TRUE", 0, functions);
}
