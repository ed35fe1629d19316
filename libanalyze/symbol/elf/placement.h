/* Where an ELF file was loaded, from a process's maps, and whether it is the file that was loaded at all. */
#pragma once

#include "model/addresses.h"
#include "symbol/elf/elf_file.h"
#include "symbol/maps.h"

/**
 * What to take from an address in @mapping, one of @maps, to get its address in @file. An error if the
 * segments of @file would have been mapped otherwise.
 */
struct td_error *td_placement_bias(const struct td_elf *file, const td_mappings *maps,
				   const struct td_mapping *mapping, uint64_t *bias);

/** Likewise for one of perf's mappings, which are all of code and tell their offsets. */
struct td_error *td_placement_of_code(const struct td_elf *file, const struct td_mapping *mapping,
				      uint64_t *bias);

/**
 * An error if the process's return addresses do not follow calls in @file, as after a rebuild.
 * *@is_confirmed tells whether several do, and none fails to.
 */
struct td_error *td_placement_check_calls(const struct td_elf *file, uint64_t bias,
					  const td_address_list *returns, bool *is_confirmed);
