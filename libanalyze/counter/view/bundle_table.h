/* A bundle's columns, worked out for each thread, CPU or region that has its events. */
#pragma once

#include "counter/bundle/bundle.h"
#include "counter/view/series.h"

/* A region's samples have this label, and it has these two metrics beside its events. */
#define TD_REGION_LABEL "region"
#define TD_REGION_CALLS "calls"
#define TD_REGION_ITEMS "items"

/** The formula input (counter/bundle/formula.h) that @series feeds, and by what factor; -1 if none. */
int td_bundle_input(const struct td_bundle *bundle, const struct td_series *series, double *factor);
/** @set must hold only series that feed an input. */
struct td_error *td_bundle_table(const struct td_bundle *bundle, const struct td_series_set *set,
				 struct td_table **table);
