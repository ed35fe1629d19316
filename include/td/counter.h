/* Counters in a database: bundles, their tables, and exports. docs/counters.md is the manual. */
#ifndef TD_COUNTER_H
#define TD_COUNTER_H

#include <td/db.h>
#include <td/table.h>

/** The definitions of sources, their events, and bundles. */
struct td_bundles;

/**
 * Load the built-in definitions, then those in $XDG_CONFIG_HOME/tdtools/bundles/, then the YAML @files, of
 * which a NULL follows the last. @files may be NULL. A later definition replaces one of the same name.
 */
TD_API struct td_error *td_bundles_load(const char *const *files, struct td_bundles **bundles);
/** NULL is fine. */
TD_API void td_bundles_free(struct td_bundles *bundles);

struct td_counter_options {
	size_t size;
	const struct td_bundles *bundles; // NULL gives the counts as they are
	const char *bundle; // NULL is the bundle that was recorded, if there is just one
	bool raw; // the counts with their times and status, in place of the bundle's columns
	bool intervals; // a row for each reading, in place of the totals
	struct td_selection selection; // pid, comm and CPU select by the labels
};

/** A bundle's table, or the counts; TD_E_NOT_FOUND if the database has none of them. @options may be NULL. */
TD_API struct td_error *td_counter_table(struct td_db *db, const struct td_counter_options *options,
					 struct td_table **table);

/**
 * A short view of all counters, with no rows if there are none: source, metric, labels, value, unit,
 * per_second and status. A counter is summed over threads and CPUs, a histogram gives its number of values,
 * and a gauge has a row for each set of labels. @selection may be NULL.
 */
TD_API struct td_error *td_counter_summary(struct td_db *db, const struct td_selection *selection,
					   struct td_table **table);

/** Write each series' total, and a trace's latency histograms, as OpenMetrics. @selection may be NULL. */
TD_API struct td_error *td_export_openmetrics(struct td_db *db, const struct td_selection *selection,
					      FILE *out);
/** The same, in the dialect of FD.io CSIT's telemetry. */
TD_API struct td_error *td_export_csit(struct td_db *db, const struct td_selection *selection, FILE *out);

#endif
