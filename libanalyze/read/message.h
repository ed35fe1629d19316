/* The kernel's symbols, for filters and for messages that use %ps. They are read on first use. */
#pragma once

#include "read/trace.h"

struct td_message_symbols;

/** NULL when out of memory. */
struct td_message_symbols *td_message_symbols_new(struct td_trace *trace);
/** Append the name of the function that holds @addr, or give false. */
bool td_trace_function(const struct td_trace *trace, uint64_t addr, struct td_buf *out);
/** NULL is fine. */
void td_message_symbols_free(struct td_message_symbols *symbols);
