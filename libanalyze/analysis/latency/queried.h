/* Samples that are the rows of a user's query. */
#pragma once

#include "model/samples/samples.h"

/** Whether @text begins as a query does. */
bool td_is_query(const char *text);
/** The kind whose samples @sql gives. Both texts must outlast it. */
struct td_latency_kind td_queried_kind(const char *name, const char *sql);
