/* Addresses to names: kernel functions, object files, source lines and stacks. */
#ifndef TD_SYMBOL_H
#define TD_SYMBOL_H

#include <td/db.h>
#include <td/table.h>

/** Where to find what a trace does not hold. Lists end with NULL. */
struct td_symbol_options {
	size_t size;
	const char *sysroot; // a copy of the traced machine's files; without it, this machine's are tried
	const char *const *debug_dirs; // folders of separate debug files
	const char *const
		*maps; // "PID=FILE": a saved /proc/PID/maps, in place of that process's recorded maps
	const char *kallsyms; // a saved /proc/kallsyms, in place of the trace's
	const char *vmlinux; // for source lines, and for names where the trace has none
	const char *kaslr; // in hex, how far the kernel ran above the addresses of vmlinux or kallsyms
	bool debuginfod; // fetch missing debug files from the servers of $DEBUGINFOD_URLS
};

/** A function that another was inlined into, and the line of that call. */
struct td_caller {
	const char *function, *file;
	unsigned line;
	const struct td_caller *next; // further out, or NULL
};

/**
 * What is known of an address. Unknown text is NULL, and an unknown line 0. It belongs to the database, and
 * lasts until that is closed. Later releases may add members at the end.
 */
struct td_location {
	uint64_t addr;
	const char *function; // the innermost one, which may be inlined; demangled
	const char *symbol; // the function that was not inlined
	uint64_t offset; // from the start of symbol
	const char *module; // NULL in the kernel proper
	const char *object; // the mapped file, as the traced machine named it
	uint64_t map_offset; // from the start of the mapping
	bool has_elf_addr;
	uint64_t elf_addr; // what addr2line takes
	const char *file;
	unsigned line;
	const struct td_caller *inlined_by;
};

/** For a pid: the address is the kernel's. For a time: whichever maps the process has. */
#define TD_SYMBOL_ANY INT64_MIN

struct td_address {
	uint64_t addr;
	int64_t pid; // any thread of the process, or TD_SYMBOL_ANY
	int64_t ts; // or TD_SYMBOL_ANY
	bool is_return; // a return address: the answer is for the byte before it, which is in the call
};

/** Hex, with or without 0x, also as in [<c0123456>], ffffffff`81000000, 0xffff_0000, 1F00h or 0x10UL; or the
 * negative decimal that SQLite prints for a kernel address. */
TD_API struct td_error *td_address_parse(const char *text, uint64_t *addr);

/** Set where the functions below, and the database's SQL functions, look. @options are copied. */
TD_API struct td_error *td_symbol_configure(struct td_db *db, const struct td_symbol_options *options);

/** An unknown address is no error. A file that is missing or does not fit gets one warning. */
TD_API struct td_error *td_symbol_resolve(struct td_db *db, const struct td_address *address,
					  const struct td_location **location);
/** The address of the kernel's @index'th symbol called @name, from 0; TD_E_NOT_FOUND past the last. */
TD_API struct td_error *td_symbol_address(struct td_db *db, const char *name, size_t index, uint64_t *addr);

/** Lasts as a td_location does. */
struct td_stack {
	const struct td_location *const
		*frames; // innermost first; return addresses are resolved as call sites
	size_t count;
	const char *text; // as stack_text() gives it; NULL if there are no frames
};

/** @pid and @ts are as in td_address, and matter only to a user stack. */
TD_API struct td_error *td_symbol_stack(struct td_db *db, int64_t stack_id, int64_t pid, int64_t ts,
					const struct td_stack **stack);

struct td_symbol_top_options {
	size_t size;
	const char *field; // "kmalloc.call_site", or "samples" for where perf's samples were taken
	const char *by; // "function" (the default), "object" (or module), "line", "address" or, of samples,
			// "caller"
	size_t limit; // 0 for all rows
	struct td_selection selection;
};

/** Count events by where the address in one of their fields lies, most first. */
TD_API struct td_error *td_symbol_top(struct td_db *db, const struct td_symbol_top_options *options,
				      struct td_table **table);

/**
 * Write what the symbol options and this machine's files tell into a writable database, so that it answers
 * the same without them. *@stored is how many addresses it then has answers for.
 */
TD_API struct td_error *td_symbol_store(struct td_db *db, int64_t *stored);

#endif
