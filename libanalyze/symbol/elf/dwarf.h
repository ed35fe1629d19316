/* Source lines and inlined calls from DWARF. Compilation units are indexed as they are needed. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

#include <elfutils/libdw.h>

struct td_die_range {
	uint64_t start, end;
	Dwarf_Die die;
};

typedef TD_VEC(struct td_die_range) td_die_ranges;

/** Set dwarf, which becomes its own, and leave the rest zero. */
struct td_dwarf {
	Dwarf *dwarf;
	bool indexed;
	const char *missing_split; // the .dwo file of a unit that was asked about, if it cannot be read
	td_die_ranges units;
	struct td_map functions; // a unit's address in memory to the td_die_ranges of its functions
};

/** Raw text that lasts as long as the DWARF; NULL or 0 where it does not tell. */
struct td_source_frame {
	const char *function;
	bool is_linkage_name;
	const char *folder, *file; // a relative file is in the folder
	unsigned line;
};

typedef TD_VEC(struct td_source_frame) td_source_frames;

/** Append the frames at @addr: the innermost first, and last the function that they were inlined into. */
struct td_error *td_dwarf_frames(struct td_dwarf *debug, uint64_t addr, td_source_frames *frames);
void td_dwarf_free(struct td_dwarf *debug);
