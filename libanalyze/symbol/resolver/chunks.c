/*
 * Kernel functions from a database. The table is read a chunk of the address space at a time, so that a few
 * lookups cost a few short queries, and a million cost a hash and a step or two each.
 */
#include "symbol/resolver/state.h"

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

struct td_error *td_symbols_read_functions(struct td_symbols *symbols, int64_t first, int64_t last,
					   td_ksyms *found)
{
	td_scoped(vec) td_kernel_function_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_kernel_functions, first, last, &rows));
	td_vec_each(row, &rows) {
		size_t length = strlen(row->name);
		TD_TRY(td_vec_push(found,
				   (struct td_ksym){ row->addr, row->name, row->module,
						     (uint32_t)((uint64_t)row->end_addr - row->addr),
						     .short_length = length <= UINT8_MAX ? length : 0 }));
	}
	return NULL;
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
	TD_TRY(td_symbols_read_functions(symbols, (int64_t)start, (int64_t)(start + CHUNK_LAST), &found));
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
	if ((int64_t)addr < symbols->machine.lowest_function ||
	    (int64_t)addr >= symbols->machine.highest_function)
		return NULL;
	struct chunk *chunk = td_map_get(&symbols->chunks, addr >> CHUNK_BITS);
	if (td_unlikely(!chunk))
		TD_TRY(read_chunk(symbols, addr >> CHUNK_BITS << CHUNK_BITS, &chunk));
	*function = find_in_chunk(chunk, addr & CHUNK_LAST);
	return NULL;
}
