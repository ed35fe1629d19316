/* Finding the traced machine's files on this one, and the debug files that belong to them. */
#pragma once

#include "symbol/elf/elf_file.h"

#include <elfutils/libdw.h>
#include <td/symbol.h>

struct td_file_search {
	const struct td_symbol_options *options;
	const struct td_observer *observer;
};

/** Append where the traced machine's @path, which is stored text, is expected here. */
struct td_error *td_search_path(const struct td_file_search *search, const char *path, struct td_buf *local);

/** Open the separate debug file of @file. @debug stays closed if there is none. */
struct td_error *td_search_debug_file(const struct td_file_search *search, const struct td_elf *file,
				      struct td_elf *debug);
/** Likewise for the file that dwz made for the @dwarf of @holder to share. An error if that is missing. */
struct td_error *td_search_shared_dwarf(const struct td_file_search *search, const struct td_elf *holder,
					Dwarf *dwarf, struct td_elf *shared);

/** Turn the failure to use a file into a warning that ends with @outcome. Lack of memory stays an error. */
struct td_error *td_warn_of_file(const struct td_observer *observer, struct td_error *error, const char *path,
				 const char *outcome);
