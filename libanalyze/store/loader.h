/* Filling a new database: "append this row to that table". */
#pragma once

#include "base/error.h"
#include "base/value.h"

struct td_loader;
struct td_sink;

/**
 * The way into @table. It belongs to the loader, and asking again gives the same one. Any thread may ask;
 * different sinks may be used at the same time, each by one thread at a time.
 */
struct td_error *td_loader_sink(struct td_loader *loader, const char *table, struct td_sink **sink);

/**
 * Add a row, with a value for each column in the order of their declaration. Rows may come in any order,
 * but their keys must differ. Text must be stored text (base/text.h), and is copied.
 */
struct td_error *td_sink_append(struct td_sink *sink, const struct td_value *values, size_t count);
