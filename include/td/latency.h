/* Latency: who waited, for how long, and how sure that is. docs/latency.md defines each kind. */
#ifndef TD_LATENCY_H
#define TD_LATENCY_H

#include <td/db.h>
#include <td/table.h>

/** Kinds of latency that the user defines, as docs/intervals.md describes. Several threads may read one. */
struct td_definitions;

TD_API struct td_error *td_definitions_new(struct td_definitions **definitions);
/** NULL is fine. */
TD_API void td_definitions_free(struct td_definitions *definitions);
/** Add "NAME=START..END" or "NAME=SELECT ...". A mistake that shows without a trace is TD_E_INVALID. */
TD_API struct td_error *td_definitions_add(struct td_definitions *definitions, const char *text);
/** Add the "define" lines of a file of budgets ("-" is standard input). A file with none is an error. */
TD_API struct td_error *td_definitions_read(struct td_definitions *definitions, const char *path);
/** A definition as td_definitions_add() takes it; NULL past the last, or if @definitions is NULL. */
TD_API const char *td_definitions_text(const struct td_definitions *definitions, size_t index);
/**
 * Until @db is closed, every analysis of it knows these kinds as it knows the built-in ones. It keeps a copy,
 * and nothing is written to the file. @definitions may be NULL.
 */
TD_API struct td_error *td_db_define(struct td_db *db, const struct td_definitions *definitions);

struct td_latency_options {
	size_t size;
	const char *kind; // see td_latency_kinds(), or one that was defined; NULL is "wakeup"
	/** In place of a kind, from one event to another with the same key: "block_rq_issue:dev,sector". */
	const char *pair_start, *pair_end;
	struct td_selection selection;
	const char *name; // a glob that a sample's name must match
	const char *start; // "waking" or "wakeup": the event that starts a wakeup; NULL is the first recorded
	bool self; // measure a span's self_dur
	const char *by; // keys such as pid, cpu and name, or fields of a start event, with commas; or "none"
	const char *sort; // a column of the statistics; NULL is "sum" if there is one, or else "max"
	size_t limit; // the most groups, or occurrences; 0 is all
	bool for_people; // leave out the columns that only a program wants, and draw bars

	// Durations are in nanoseconds, and 0 leaves each out.
	int64_t over; // only samples that are longer
	int64_t bucket; // the width of a histogram's buckets
	int64_t every; // split each group into steps of time, with the column ts
	int64_t deadline; // count the samples that are longer, in the column missed
	bool open; // only the samples that never ended, with their time so far
	const char *sum; // a field of the start event to add up, in the column sum
	const char *priorities; // only these, as the kernel counts them: "0-49,120", "rt" or "dl"
	const struct td_definitions *definitions; // for td_latency_check(), which has no database to ask
};

/** The built-in kinds: name, summary, and the trace-cmd command that records what each needs. */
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
