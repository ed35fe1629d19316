/* The file /tmp/perf-PID.map, in which a JIT compiler names the code that it makes. */
#pragma once

#include "symbol/kallsyms.h"

/** Make the symbols from @table->text. Their names are raw bytes, not stored text. */
struct td_error *td_jit_map_parse(struct td_kallsyms *table);
