/* Latency: who waited, for how long, and how sure that is. docs/latency.md defines each kind. */
#ifndef TD_LATENCY_H
#define TD_LATENCY_H

#include <td/db.h>
#include <td/table.h>

struct td_latency_options {
	size_t size;
	const char *kind; // see td_latency_kinds(); NULL is "wakeup"
	/** In place of a kind, from one event to another that has the same key: "block_rq_issue:dev,sector".
	 */
	const char *pair_start, *pair_end;
	struct td_selection selection;
	const char *name; // a glob that a sample's name must match
	const char *start; // "waking" or "wakeup": the event that starts a wakeup; NULL is the first recorded
	bool self; // measure a span's self_dur
	const char *by; // any of pid, comm, tgid, cpu, name, priority, stack, with commas; or "none"
	const char *sort; // a column of the statistics; NULL is "max"
	size_t limit; // the most groups, or occurrences; 0 is all
	bool for_people; // leave out the columns that only a program wants, and draw a histogram's bars
};

/** The kinds: name, summary, and the trace-cmd command that records what each needs. */
TD_API struct td_error *td_latency_kinds(struct td_table **table);

/** Whether the words in @options are valid, as far as that can be told with no trace. */
TD_API struct td_error *td_latency_check(const struct td_latency_options *options);

/**
 * A row for each group: its key, then count, total, min, mean, p50, p90, p99, p999, max, max_ts, cut, open
 * and open_max. Percentiles are exact, by nearest rank. The notes tell what was left out.
 *
 * Here and below, @options may be NULL; and if the trace lacks the events that the kind needs, the error
 * is TD_E_NOT_FOUND, with a message that says how to record them.
 */
TD_API struct td_error *td_latency_statistics(struct td_db *db, const struct td_latency_options *options,
					      struct td_table **table);

/** Single finished occurrences, longest first: ts, dur, pid, comm, cpu, and what else the kind knows. */
TD_API struct td_error *td_latency_worst(struct td_db *db, const struct td_latency_options *options,
					 struct td_table **table);

/**
 * A row for each bucket of each group: its key, then low, high and count, of the durations from low up to
 * but not including high. With no @options->by, all samples are one group.
 */
TD_API struct td_error *td_latency_histogram(struct td_db *db, const struct td_latency_options *options,
					     struct td_table **table);

#endif
