/* The names of system calls, which differ by architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct td_syscall_name {
	char text[48]; // empty if the number has no name
};

/** What stands for @machine (as uname -m gives it, or NULL) below; 0 if its system calls are not known. */
uint32_t td_syscall_architecture(const char *machine, bool big_endian);
/** The machine whose numbers the 32-bit programs of @machine use; @machine itself if there is no other. */
const char *td_compat_machine(const char *machine);
/** Slow: keep the answer. */
struct td_syscall_name td_syscall_name(uint32_t architecture, int64_t number);
