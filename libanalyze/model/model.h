/*
 * The one place in C that knows our tables. A model reads one connection, for one thread at a time. It keeps
 * its prepared statements, and the text of the rows that it read: equal texts have one address, and last
 * until the model is closed. In a row, an integer that is NULL is TD_UNKNOWN, and such a text is NULL.
 */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/quality.h"
#include "store/sql.h"

struct td_db;

struct td_buffer_row {
	int64_t buffer_id, clock_id;
	const char *name, *clock;
	bool ticks;
	int64_t first_ts, last_ts; // of the events that were imported from it; TD_UNKNOWN if none
};

/** One CPU's stream in one buffer. */
struct td_cpu_row {
	int64_t buffer_id, cpu, first_ts, last_ts, events, overrun, dropped;
};

/** A stretch in which a CPU's events are missing. An end that is not known is its buffer's edge. */
struct td_gap_row {
	int64_t buffer_id, cpu, ts, end, count;
	const char *kind;
};

struct td_model {
	sqlite3 *sqlite;
	const struct td_observer *observer; // optional: it may cancel a long reading
	TD_VEC(struct td_buffer_row) buffers; // by id
	TD_VEC(struct td_cpu_row) cpus; // by buffer, then CPU
	TD_VEC(struct td_gap_row) gaps; // by start
	// The buffer that scheduling was taken from, or else the first that has events. Never NULL.
	const struct td_buffer_row *main;
	int64_t rows_read, searches; // so far, for callers that bound their effort

	struct td_strings texts;
	struct td_db *lender; // see td_model_borrow(); or NULL
	bool out_of_memory; // see td_model_sql()
	struct td_map statements; // see rows.c
	struct td_long_spans *long_spans; // see spans.c
};

/** @sqlite has a trace's database, and must outlive the model. */
struct td_error *td_model_open(sqlite3 *sqlite, struct td_model **model);
/**
 * Likewise, but closing the model gives it back to @db, which keeps its prepared statements for the next
 * borrower. A report reads dozens of kinds of samples, and on a small trace that saves most of its time.
 */
struct td_error *td_model_borrow(struct td_db *db, struct td_model **model);
void td_model_close(struct td_model *model);
TD_DEFINE_DROP(model, struct td_model, td_model_close)

/** NULL if there is none. */
const struct td_buffer_row *td_model_buffer(const struct td_model *model, int64_t buffer_id);
/** Whether the times of this buffer compare with those of the main one. */
bool td_model_on_main_clock(const struct td_model *model, int64_t buffer_id);
/** How many events the file had, even where a selection left some out. */
int64_t td_model_events_read(const struct td_model *model);

/** Whether the database has this table or view of ours. One of an earlier release may not. */
struct td_error *td_model_has_table(struct td_model *model, const char *name, bool *found);
