/* The kernel's symbols as a resolver offers them: the database's, or those of the options' files. */
#include "symbol/resolver/state.h"

struct td_error *td_symbols_miss_kernel(struct td_symbols *symbols)
{
	if (symbols->warned_of_kernel || symbols->kernel.names.symbols.count ||
	    symbols->machine.lowest_function != TD_UNKNOWN)
		return NULL;
	symbols->warned_of_kernel = true;
	td_warn(symbols->observer,
		"%s, so kernel addresses have no names; give --kallsyms FILE or --vmlinux FILE",
		symbols->machine.kallsyms_hidden ? "the trace's kallsyms is all zeros"
						 : "the trace has no kallsyms");
	return NULL;
}

struct td_error *td_resolver_function(struct td_resolver *resolver, uint64_t addr,
				      const struct td_ksym **function)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	TD_TRY(td_symbols_function(symbols, td_symbols_narrow(symbols, addr), function));
	return *function ? NULL : td_symbols_miss_kernel(symbols);
}

struct td_error *td_resolver_address(struct td_resolver *resolver, const char *name, size_t index,
				     uint64_t *addr, bool *found)
{
	struct td_symbols *symbols = resolver->symbols;
	TD_TRY(td_symbols_start(symbols));
	int64_t value = TD_UNKNOWN;
	if (symbols->kernel.replaced) {
		td_vec_each(symbol, &symbols->kernel.names.symbols)
			if (!strcmp(symbol->name, name) && !index--)
				value = (int64_t)symbol->addr;
	} else {
		TD_TRY(td_symbols_read(symbols, td_model_kernel_address, name, (int64_t)index, &value));
	}
	*addr = value;
	*found = value != TD_UNKNOWN;
	return td_symbols_miss_kernel(symbols);
}

static struct td_error *read_strings(struct td_symbols *symbols, td_kernel_strings *strings)
{
	td_scoped(vec) td_address_list rows = { 0 };
	TD_TRY(td_symbols_read(symbols, td_model_kernel_strings, &rows));
	td_vec_each(row, &rows)
		TD_TRY(td_vec_push(strings, (struct td_kernel_string){ row->addr, row->text }));
	return NULL;
}

struct td_error *td_symbols_load_kernel(struct td_symbols *symbols)
{
	const struct td_symbol_options *options = &symbols->options;
	uint64_t kaslr = TD_UNKNOWN;
	if (options->kaslr)
		TD_TRY(td_error_wrap(td_address_parse(options->kaslr, &kaslr), "--kaslr"));
	if (!options->kallsyms && !options->vmlinux)
		return NULL;
	TD_TRY(td_symbols_start(symbols));
	td_scoped(vec) td_kernel_strings strings = { 0 };
	TD_TRY(read_strings(symbols, &strings));
	if (!options->kallsyms) // to match vmlinux against
		TD_TRY(td_symbols_read_functions(symbols, INT64_MIN, INT64_MAX,
						 &symbols->kernel.names.symbols));
	struct td_kernel_files files = {
		.kallsyms = options->kallsyms,
		.vmlinux = options->vmlinux,
		.kaslr = (int64_t)kaslr,
		.long_size = symbols->machine.long_size,
		.architecture = symbols->machine.architecture,
		.strings = &strings,
		.build_id = symbols->machine.kernel_build_id,
		.anchor = symbols->machine.kernel_anchor,
		.anchor_addr = symbols->machine.kernel_anchor_addr,
		.observer = symbols->observer,
	};
	symbols->warned_of_kernel = true; // loading says why, if it gives no names
	return td_kernel_load(&symbols->kernel, &files);
}
