/* Working out how far a running kernel was moved from the addresses that it was linked at. */
#pragma once

#include "symbol/kernel/kernel_files.h"

/** The shift from the functions of @linked to those of @running; an error if they are of two builds. */
struct td_error *td_kaslr_from_symbols(const struct td_kallsyms *running, const struct td_kallsyms *linked,
				       uint64_t *shift);
/** The one shift at which @vmlinux has @strings. False if there is none, or too little to tell by. */
bool td_kaslr_from_strings(const struct td_elf *vmlinux, const td_kernel_strings *strings, uint64_t *shift);
/** Whether @strings show that the kernel was not where @names has it. */
bool td_kaslr_contradicts(const struct td_kallsyms *names, const td_kernel_strings *strings);
