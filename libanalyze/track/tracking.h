/* Records to derived rows: the trackers as the import drives them, from one thread at a time. */
#pragma once

#include "base/ranges.h"
#include "model/database/loader.h"
#include "read/trace.h"

struct sqlite3;
struct td_tracking;

/** A record on its way through the import. */
struct td_event {
	struct td_record record;
	int64_t eid;
	const struct td_event *next_of_type; // in its batch, among those that are selected
	// Filled in by td_tracking_run():
	const struct td_string *comm; // stored text, or NULL; lasts until td_tracking_free()
	uint32_t utid;
	uint32_t stack_id; // of the record's stack field; 0 if it has none
	// Whether the import's selection keeps the event. Trackers see the others too, and so stay right.
	bool selected;
};

/** The derived tables with so many rows that other threads write them; see outbox.h. */
enum td_posted_table {
	TD_POSTED_SPANS,
	TD_POSTED_STATES,
	TD_POSTED_WAITS,
	TD_POSTED_SLICES,
	TD_POSTED_TABLES,
};

struct td_tracking_options {
	struct td_trace *trace;
	struct td_loader *loader;
	struct td_stats *stats;
	const struct td_observer *observer;
	unsigned jobs; // threads that a tracker may use to start and to finish
	int64_t from, to; // keep only the derived rows that overlap this window...
	const td_ranges *cpus; // ...and are on these CPUs; thread_state is kept for all, so that it tiles
	const char *kallsyms, *vmlinux; // files that stand in for the trace's kernel symbols, or NULL
	int64_t kaslr; // or TD_UNKNOWN
	const char *const *maps; // "PID=FILE", NULL-terminated; or NULL
};

/** May read ahead in the trace, and leaves its merge at the start. */
struct td_error *td_tracking_new(const struct td_tracking_options *options, struct td_tracking **tracking);
void td_tracking_free(struct td_tracking *tracking);
TD_DEFINE_DROP(tracking, struct td_tracking, td_tracking_free)

/** Take the next events and gaps, in merge order. Another thread may be reading the trace meanwhile. */
struct td_error *td_tracking_run(struct td_tracking *tracking, struct td_event *events, size_t count);
/** Take the rows that were posted for @table meanwhile, in exchange for the memory of @rows. */
void td_tracking_collect(struct td_tracking *tracking, enum td_posted_table table, struct td_buf *rows);
/** Write them, in the order of collection. One thread for each table may do so while the trackers run. */
struct td_error *td_tracking_write(const struct td_tracking *tracking, enum td_posted_table table,
				   const struct td_buf *rows);
/** After the last event: append the rows of all that is still open. */
struct td_error *td_tracking_finish(struct td_tracking *tracking);

/** The buffer table's clock_id. */
unsigned td_tracking_clock_id(const struct td_tracking *tracking, unsigned buffer);

/** With every table loaded and open in SQLite: correct rows by what was only learnt later. */
struct td_error *td_tracking_amend(struct td_tracking *tracking, struct sqlite3 *sqlite);
