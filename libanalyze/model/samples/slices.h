/* Reading a table of samples, on several threads if it is large. */
#pragma once

#include "model/samples/scan.h"

struct td_error *td_feed_table(struct td_feed *feed, const struct td_sample_table *table);
