/*
 * A thread's name at each time. The file's saved command lines hold only the last name of each pid, so a
 * name taken from them is a guess. When an event shows another, the rows that got the guess are corrected.
 */
#pragma once

#include "model/amend.h"
#include "track/tracker.h"

struct td_life;

/** The rows of one thread that carry a guess. */
struct td_guessed_rows {
	int64_t first_ts, last_ts, last_eid;
	bool any;
};

struct td_name {
	const struct td_string *raw; // the bytes that thread.comm stands for
	int64_t since; // TD_UNKNOWN for the first event of the trace
	bool guessed;
	struct td_guessed_rows rows;
};

/** Name a new thread after the saved command line @saved, which may be NULL. */
struct td_error *td_name_guess(struct td_tracking *tracking, struct td_life *life, const char *saved);
/** What td_name_seen() does with a name that may be news. */
struct td_error *td_name_take(struct td_tracking *tracking, struct td_life *life, struct td_bytes comm);
/** If @life's name is a guess, it is one that belongs to a later time. */
struct td_error *td_name_withdraw_guess(struct td_tracking *tracking, struct td_life *life);
/** Append the thread_name row of the name that @life has now. */
struct td_error *td_name_flush(struct td_tracking *tracking, const struct td_life *life);

/** @event was given the guessed @name. */
static inline void td_name_note_use(struct td_name *name, const struct td_event *event)
{
	struct td_guessed_rows *rows = &name->rows;
	int64_t ts = event->record.ts;
	rows->first_ts = rows->any ? td_min(rows->first_ts, ts) : ts;
	rows->last_ts = rows->any ? td_max(rows->last_ts, ts) : ts;
	rows->last_eid = event->eid;
	rows->any = true;
}
