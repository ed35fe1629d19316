/* Where a database came from. This decides whether it may be deleted: can an import make all of it again? */
#pragma once

#include "store/inputs.h"

struct td_lineage {
	bool sealed; // it is what its import wrote, from its source alone
	bool implicit; // a query tool made it, and nobody asked for it
	bool selected; // its import left events out
	bool of_input; // its source had the name that one of the inputs has now
	bool source_remains; // its source is still there, unchanged
	bool source_is_sibling; // and in the same folder, under the same name but for the extension
};

/** All is false for a file that cannot be read as one of our databases. */
struct td_lineage td_lineage_of(const char *path, const struct td_inputs *inputs);
