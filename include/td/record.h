/*
 * Counting live, through perf events and BPF. Link with libtdrecord as well as libtdanalyze.
 * Times are CLOCK_MONOTONIC's, as in a trace that was recorded with -C mono.
 */
#ifndef TD_RECORD_H
#define TD_RECORD_H

#include <td/counter.h>

enum td_listing {
	TD_LIST_SOURCES = 1 << 0,
	TD_LIST_EVENTS = 1 << 1,
	TD_LIST_BUNDLES = 1 << 2,
};

/**
 * The definitions that @listing (of enum td_listing) asks for, and whether the caller can count each on
 * this machine: kind, name, source, type, countable (yes, partly or no), description and reason.
 */
TD_API struct td_error *td_record_list(const struct td_bundles *bundles, unsigned listing,
				       struct td_table **table);

/** Lists end with NULL. */
struct td_record_options {
	size_t size;

	// Where the counts go: one of these.
	const char *output; // a new database; an earlier one becomes NAME.old
	const char *into; // a database that exists
	bool force; // let output overwrite a file that is not one of our databases

	// What is watched. With pid or system_wide, a command only sets for how long.
	char *const *command; // started here, and counted from its exec with all that it starts
	int pid; // each thread of this process
	bool system_wide; // each CPU
	bool per_thread; // with system_wide: each thread, in place of each CPU

	int64_t interval; // nanoseconds between readings; 0 reads once, at the end
	int64_t duration; // nanoseconds after which to stop; 0 is no limit
	/** Returning false from progress() ends the recording; what was counted is kept. */
	struct td_observer observer;
};

/**
 * Count the bundles called @names, and the single @events, until the command or process ends. Either list
 * may be NULL. An event that this machine lacks gets a warning and a sample with no value. A command that
 * outlasts the recording is ended. The limit on open files is raised if need be.
 */
TD_API struct td_error *td_record(const struct td_bundles *bundles, const char *const *names,
				  const char *const *events, const struct td_record_options *options);

/**
 * Run each program of a file in the form of CSIT's telemetry, in turn. Unless @options say otherwise, each
 * watches all threads for the file's duration. They take no interval.
 */
TD_API struct td_error *td_record_programs(const char *path, const struct td_record_options *options);

/**
 * Counts a node bundle over named regions of the caller's code. It belongs to the thread that opened it.
 *
 *	td_regions_enter(regions, parse);
 *	size_t packets = parse_batch();
 *	td_regions_leave(regions, packets);
 */
struct td_regions;

/** It starts stopped. @bundles and @observer, which may be NULL, must last until it is closed. */
TD_API struct td_error *td_regions_open(const struct td_bundles *bundles, const char *bundle,
					const struct td_observer *observer, struct td_regions **regions);
/** NULL is fine. */
TD_API void td_regions_close(struct td_regions *regions);
/** The number of the region called @name, which is made if it is new. */
TD_API struct td_error *td_regions_define(struct td_regions *regions, const char *name, unsigned *region);

/** A call counts if counting was on, with no stop or reset, from its enter to its leave. */
TD_API struct td_error *td_regions_start(struct td_regions *regions);
TD_API struct td_error *td_regions_stop(struct td_regions *regions);
/** Forget the counts, and keep the regions. */
TD_API void td_regions_reset(struct td_regions *regions);

/**
 * Regions may nest, and an outer one includes the inner. Each call costs a read() while counting is on. A
 * failure or a wrong call is remembered until a reset, and returned by the two functions below.
 */
TD_API void td_regions_enter(struct td_regions *regions, unsigned region);
/** Leave the region that was entered last, which handled @items. */
TD_API void td_regions_leave(struct td_regions *regions, uint64_t items);

/** The bundle's columns, with a row for each region. */
TD_API struct td_error *td_regions_table(const struct td_regions *regions, struct td_table **table);
/** Add the counts to the database at @path, which is made if there is none. */
TD_API struct td_error *td_regions_save(const struct td_regions *regions, const char *path);

#endif
