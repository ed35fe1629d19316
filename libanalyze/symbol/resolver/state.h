/* The resolver's state under one set of options, for the files that make it up. */
#pragma once

#include "model/addresses.h"
#include "model/rows.h"
#include "symbol/elf/placement.h"
#include "symbol/kernel/kernel_files.h"
#include "symbol/resolver.h"

/** What is known of one of a process's mappings. */
struct td_region {
	uint64_t reach; // the highest end of the mappings up to this one
	bool placed;
	struct td_object *object; // NULL if the file cannot be used
	uint64_t bias;
	struct td_map locations; // by address
};

struct td_mapped_process {
	int64_t tgid;
	bool replaced; // its maps are from the options
	int64_t saved_at; // when those were written, in ns since 1970; or TD_UNKNOWN
	td_mappings maps; // by address
	TD_VEC(int64_t) changes; // when any of them starts or ends, in order
	struct td_region *regions; // one for each mapping
	bool returns_read;
	td_address_list returns; // from its stacks
};

struct td_symbols {
	struct td_model *model; // only for its readers, and for the text that they keep
	const struct td_observer *observer;
	struct td_symbol_options options;
	struct td_file_search search;
	struct td_arena arena;
	struct td_symbols *earlier; // kept, since its answers may still be in use

	// The traced machine, after td_symbols_start():
	bool started;
	struct td_machine_row machine;
	bool spaces_overlap;

	struct td_kernel kernel;
	struct td_map chunks; // the functions of kernel_symbol, as far as they were read
	struct td_map kernel_locations, unknown_locations; // by address
	bool warned_of_kernel, warned_of_maps;
	unsigned refused_files;

	bool processes_read, lifetimes_read;
	struct td_map processes; // by tgid
	struct td_map lifetimes; // by pid
	struct td_strings paths; // of the options too
	struct td_map files; // by the id of the path and the build id

	struct td_strings stack_keys;
	struct td_map stacks; // by the id of the key
	bool user_stacks_read;
	struct td_map user_stacks; // a set of stack ids, where the address spaces overlap
};

struct td_resolver {
	struct td_observer observer;
	struct td_symbols *symbols;
};

/** Call a reader of the model. A client that loaded our extension can close only with no statement left. */
#define td_symbols_read(symbols, reader, ...)                                          \
	({                                                                             \
		struct td_error *read_error = reader((symbols)->model, ##__VA_ARGS__); \
		td_model_forget_statements((symbols)->model);                          \
		read_error;                                                            \
	})

/* machine.c */

struct td_error *td_symbols_read_machine(struct td_symbols *symbols);

static inline struct td_error *td_symbols_start(struct td_symbols *symbols)
{
	return td_likely(symbols->started) ? NULL : td_symbols_read_machine(symbols);
}

/** A 32-bit kernel's address may come sign-extended, from a field that is declared signed. */
static inline uint64_t td_symbols_narrow(const struct td_symbols *symbols, uint64_t addr)
{
	return symbols->machine.long_size == 4 && addr >> 31 == UINT64_MAX >> 31 ? (uint32_t)addr : addr;
}

struct td_error *td_symbols_frames(struct td_symbols *symbols, int64_t stack_id, td_addresses *frames);

/* chunks.c */

/** As td_resolver_function(), with no warning. */
struct td_error *td_symbols_function(struct td_symbols *symbols, uint64_t addr,
				     const struct td_ksym **function);
/** Append the functions of kernel_symbol that overlap @first to @last, as SQL orders addresses. */
struct td_error *td_symbols_read_functions(struct td_symbols *symbols, int64_t first, int64_t last,
					   td_ksyms *found);

/* kernel.c */

/** Load the kallsyms and the vmlinux of the options. */
struct td_error *td_symbols_load_kernel(struct td_symbols *symbols);
/** Warn, once, if the trace has no kernel symbols. */
struct td_error *td_symbols_miss_kernel(struct td_symbols *symbols);

/* processes.c */

struct td_error *td_symbols_read_processes(struct td_symbols *symbols);
/** NULL if nothing, or more than one thing, was there. @process may be NULL. */
const struct td_mapping *td_process_mapping(const struct td_mapped_process *process, uint64_t addr,
					    int64_t ts);
/** Whether the maps of @process are perf's log of its code over time, and not one snapshot of everything. */
static inline bool td_process_is_logged(const struct td_symbols *symbols,
					const struct td_mapped_process *process)
{
	return symbols->machine.is_perf && !process->replaced;
}
void td_symbols_free_processes(struct td_symbols *symbols);

/* lifetimes.c */

/** The process whose maps @pid used at @ts, or NULL. */
struct td_error *td_symbols_process(struct td_symbols *symbols, int64_t pid, int64_t ts,
				    struct td_mapped_process **process);

/* regions.c */

/** Open the file of @mapping and find where it was loaded, or warn. Only the first call does anything. */
struct td_error *td_symbols_place(struct td_symbols *symbols, struct td_mapped_process *process,
				  const struct td_mapping *mapping);
void td_symbols_free_files(struct td_symbols *symbols);
