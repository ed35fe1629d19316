/* The file /tmp/perf-PID.map, in which a JIT compiler names the code that it makes. */
#pragma once

#include "symbol/kallsyms.h"

/** Fill @table from the file at @path. The names are raw bytes, not stored text. */
struct td_error *td_jit_map_read(const char *path, struct td_kallsyms *table);
