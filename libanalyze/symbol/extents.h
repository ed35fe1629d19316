/* Which of a kernel's symbols are functions, how far each reaches, and which name of an address is shown. */
#pragma once

#include "symbol/kallsyms.h"

/** Takes symbols in order of address, with a size where the source told one. Drops those of padding. */
void td_extents_assign(struct td_kallsyms *table);
