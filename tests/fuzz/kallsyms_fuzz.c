/* Any text gives a table in order, whose functions do not overlap and are found at both of their ends. */
#include "fuzz/support.h"
#include "symbol/elf/demangle.h"
#include "symbol/kallsyms.h"

static void check(struct td_error *(*parse)(struct td_kallsyms *), const uint8_t *data, size_t size)
{
	td_scoped(kallsyms) struct td_kallsyms table = { 0 };
	td_buf_add(&table.text, data, size);
	require(succeeds(parse(&table)));
	td_vec_each(symbol, &table.symbols) {
		const struct td_ksym *before = symbol > table.symbols.at ? symbol - 1 : NULL;
		bool in_order = before && before->addr == symbol->addr
					? symbol->alias == before->alias + 1
					: !symbol->alias && (!before || before->addr < symbol->addr);
		bool found = !symbol->size ||
			     (td_kallsyms_find(&table, symbol->addr) == symbol &&
			      td_kallsyms_find(&table, symbol->addr + symbol->size - 1) == symbol);
		require(in_order && found && symbol->name[0]);
		free(td_rust_name(symbol->name));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check(td_kallsyms_parse, data, size);
	check(td_jit_map_parse, data, size);
	return 0;
}
