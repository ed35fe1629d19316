/* An ELF program or shared object that is known to be whole. */
#pragma once

#include "symbol/kallsyms.h"

#include <gelf.h>

/** All zeros is a closed one. */
struct td_elf {
	Elf *elf;
	GElf_Ehdr header;
	TD_VEC(GElf_Phdr) segments; // those that are loaded, by address
	const uint8_t *image; // the whole file
	size_t size;
	char *path; // on this machine
};

/**
 * Opens nothing but a regular file, since @path may come from a trace. Errors do not name the file;
 * TD_E_NOT_FOUND means that there is none. Close @file even after an error.
 */
struct td_error *td_elf_open(const char *path, struct td_elf *file);
/** Likewise, for nothing but a program or a shared library. */
struct td_error *td_elf_open_program(const char *path, struct td_elf *file);
void td_elf_close(struct td_elf *file);
#define td_drop_elf td_elf_close

/** The @size bytes that are loaded at @addr, or NULL if the file does not hold them all. */
const uint8_t *td_elf_bytes(const struct td_elf *file, uint64_t addr, size_t size);
/** The flags of the loaded section that holds @addr; 0 if there is none. */
uint64_t td_elf_section_flags(const struct td_elf *file, uint64_t addr);
/** The first section of @type, or NULL. */
Elf_Scn *td_elf_section(const struct td_elf *file, uint32_t type);
/** The section called @name, or NULL. */
Elf_Scn *td_elf_section_named(const struct td_elf *file, const char *name);
/** Whether a kernel that calls its machine @architecture can run it. True if that is unknown. */
bool td_elf_runs_on(const struct td_elf *file, const char *architecture);

/** Fill @table with the functions of @file; with @everything, also its data and labels, as kallsyms has. */
struct td_error *td_elf_symbols(const struct td_elf *file, bool everything, struct td_kallsyms *table);
