/* A kernel's symbols from files that stand in for the trace's own, and the KASLR shift between the two. */
#pragma once

#include "symbol/elf/object.h"

/** A constant string that the running kernel had at a known address, from the trace's printk formats. */
struct td_kernel_string {
	uint64_t addr;
	const char *text;
};

typedef TD_VEC(struct td_kernel_string) td_kernel_strings;

struct td_kernel_files {
	const char *kallsyms, *vmlinux; // either may be NULL
	int64_t kaslr; // or TD_UNKNOWN
	unsigned long_size;
	const char *architecture;
	const td_kernel_strings *strings;
	const char *build_id, *anchor; // from perf.data: the kernel, and one of its symbols; or NULL
	uint64_t anchor_addr;
	const struct td_observer *observer;
};

/** All zeros is an empty one. */
struct td_kernel {
	struct td_kallsyms names;
	bool replaced; // the names are from a file
	struct td_object vmlinux; // closed unless it is this kernel's, and the shift is known
	struct td_kallsyms linked; // its symbols, where the names are not from it
	uint64_t shift;
};

/**
 * Use @files. @kernel->names comes with the trace's own symbols, if it has any. A file that is not there, or
 * a kallsyms with no addresses, is an error; a vmlinux that is damaged or does not fit gets a warning.
 */
struct td_error *td_kernel_load(struct td_kernel *kernel, const struct td_kernel_files *files);
void td_kernel_free(struct td_kernel *kernel);

/** Whether vmlinux has @function where the running kernel had it, so that its lines apply. */
bool td_kernel_has_source(const struct td_kernel *kernel, const struct td_ksym *function);

/* kaslr.c */
/** The shift from the functions of @linked to those of @running; an error if they are of two builds. */
struct td_error *td_kaslr_from_symbols(const struct td_kallsyms *running, const struct td_kallsyms *linked,
				       uint64_t *shift);
/** The one shift at which @vmlinux has @strings. False if there is none, or too little to tell by. */
bool td_kaslr_from_strings(const struct td_elf *vmlinux, const td_kernel_strings *strings, uint64_t *shift);
/** Whether @strings show that the kernel was not where @names has it. */
bool td_kaslr_contradicts(const struct td_kallsyms *names, const td_kernel_strings *strings);
