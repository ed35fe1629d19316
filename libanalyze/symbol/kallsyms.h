/*
 * A kernel's symbols in memory.
 *
 *	td_scoped(kallsyms) struct td_kallsyms table = { 0 };
 *	TD_TRY(td_trace_kallsyms(trace, &table.text));
 *	TD_TRY(td_kallsyms_parse(&table));
 *	const struct td_ksym *function = td_kallsyms_find(&table, addr);
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct td_ksym {
	uint64_t addr;
	const char *name, *module; // stored text; module is NULL in the kernel proper
	uint32_t size; // 0 but for the shown name of a function
	uint16_t alias; // 0 for the shown name of this address
	char type; // the letter that nm gives it
	uint8_t short_length; // of the name, to save reading it; 0 if that is long, or was not measured
};

typedef TD_VEC(struct td_ksym) td_ksyms;

/** All zeros is an empty one. */
struct td_kallsyms {
	struct td_buf text; // what the names point into
	td_ksyms symbols; // by address, then alias
	bool hidden; // the addresses were zeros
};

/**
 * Make the symbols from @table->text, which is /proc/kallsyms, System.map or the output of nm, with or
 * without sizes. Other lines are skipped.
 */
struct td_error *td_kallsyms_parse(struct td_kallsyms *table);
void td_kallsyms_free(struct td_kallsyms *table);
#define td_drop_kallsyms td_kallsyms_free

/** The function that holds @addr, or NULL. */
const struct td_ksym *td_kallsyms_find(const struct td_kallsyms *table, uint64_t addr);
/** The first symbol called @name, or NULL. It reads the whole table. */
const struct td_ksym *td_kallsyms_named(const struct td_kallsyms *table, const char *name);
/** Add @shift to every address, wrapping as a kernel's long of @long_size bytes does. */
struct td_error *td_kallsyms_shift(struct td_kallsyms *table, uint64_t shift, unsigned long_size);

enum {
	TD_KSYM_COLUMNS = 6,
};

/** The cells of a row of the kernel_symbol table. */
void td_ksym_row(const struct td_ksym *symbol, struct td_value row[TD_KSYM_COLUMNS]);

/* extents.c */
/** Takes symbols in order of address, with a size where the source told one. Drops those of padding. */
void td_extents_assign(struct td_kallsyms *table);

/* jit_map.c */
/** Make the symbols from @table->text, which a JIT compiler wrote. Their names are raw, not stored text. */
struct td_error *td_jit_map_parse(struct td_kallsyms *table);
