/* A program, a library or a vmlinux, with its debug files: an ELF address to its function and line. */
#pragma once

#include "base/arena.h"
#include "symbol/elf/dwarf.h"
#include "symbol/elf/search.h"

/** All zeros is a closed one. To open it, open its file. */
struct td_object {
	struct td_elf file;
	// Read by the first question:
	bool loaded, warned_of_split;
	struct td_elf debug_file, shared_file;
	struct td_dwarf debug;
	Dwarf *shared;
	struct td_kallsyms functions;
	struct td_strings text;
};

void td_object_close(struct td_object *object);

/**
 * Fill in the function, line and callers of @location from @elf_addr, with text that lasts as long as
 * @object. The symbol and offset are filled in too, unless it has a symbol already.
 */
struct td_error *td_object_describe(struct td_object *object, const struct td_file_search *search,
				    uint64_t elf_addr, struct td_location *location);
