/* The kernel's symbols, for messages that use %ps. They are read when the first one does. */
#pragma once

#include "read/trace.h"

struct td_message_symbols;

/** NULL when out of memory. */
struct td_message_symbols *td_message_symbols_new(struct td_trace *trace);
/** NULL is fine. */
void td_message_symbols_free(struct td_message_symbols *symbols);
