/* The file /tmp/perf-PID.map, in which a JIT compiler names the code that it makes. */
#include "symbol/hex.h"
#include "symbol/kallsyms.h"

static bool take_number(const char **at, uint64_t *value)
{
	*at += td_starts_with(*at, "0x") ? 2 : 0;
	return td_hex_read(at, value) && *(*at)++ == ' ';
}

/* "START SIZE NAME". A last line with no end is still being written. */
static struct td_error *parse_lines(struct td_kallsyms *table)
{
	for (char *line = table->text.data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		const char *at = line;
		uint64_t addr, size;
		if (take_number(&at, &addr) && take_number(&at, &size) && *at && size <= UINT32_MAX &&
		    addr + size > addr)
			TD_TRY(td_vec_push(&table->symbols,
					   (struct td_ksym){ .addr = addr, .name = at, .size = size }));
	}
	return NULL;
}

TD_DEFINE_ORDER(by_address, struct td_ksym, td_compare(a->addr, b->addr));

/* The file has no times, so memory that held several functions gets the name of none. */
static void drop_reused(td_ksyms *symbols)
{
	size_t kept = 0;
	for (size_t next = 0; next < symbols->count;) {
		struct td_ksym first = symbols->at[next];
		uint64_t end = first.addr + first.size;
		bool is_one = true;
		for (; next < symbols->count && symbols->at[next].addr < end; next++) {
			end = td_max(end, symbols->at[next].addr + symbols->at[next].size);
			is_one &= strcmp(symbols->at[next].name, first.name) == 0;
		}
		first.size = td_min(end - first.addr, UINT32_MAX);
		if (is_one)
			symbols->at[kept++] = first;
	}
	symbols->count = kept;
}

struct td_error *td_jit_map_parse(struct td_kallsyms *table)
{
	TD_TRY(parse_lines(table));
	td_vec_sort(&table->symbols, by_address);
	drop_reused(&table->symbols);
	return NULL;
}
