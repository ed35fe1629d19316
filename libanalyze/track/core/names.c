#include "track/core/core.h"

static struct td_error *set_name(struct td_tracking *tracking, struct td_life *life, struct td_bytes comm)
{
	const struct td_string *stored = td_tracking_text(tracking, comm);
	bool plain = stored && stored->size == comm.size;
	life->thread.comm = stored;
	life->name.raw = plain ? stored : td_strings_add(&tracking->strings, comm.data, comm.size);
	return stored && life->name.raw ? NULL : td_error_nomem();
}

struct td_error *td_name_guess(struct td_tracking *tracking, struct td_life *life, const char *saved)
{
	life->name.guessed = true;
	return saved ? set_name(tracking, life, td_bytes_of(saved)) : NULL;
}

/* The rows that got the guess should have had the name that @life has now. */
static struct td_error *correct_guess(struct td_tracking *tracking, struct td_life *life)
{
	const struct td_guessed_rows rows = life->name.rows;
	struct td_name_correction correction = { life->thread.utid, rows.first_ts, rows.last_ts,
						 rows.last_eid, td_string_value(life->thread.comm).text };
	life->name.rows.any = false;
	return rows.any ? td_vec_push(&tracking->threads.corrections, correction) : NULL;
}

struct td_error *td_name_flush(struct td_tracking *tracking, const struct td_life *life)
{
	int64_t since = life->name.since == TD_UNKNOWN ? tracking->first_ts : life->name.since;
	if (!life->thread.comm || since == TD_UNKNOWN)
		return NULL;
	return td_sink_append(
		tracking->threads.name_sink,
		TD_ROW(td_integer(life->thread.utid), td_integer(since), td_string_value(life->thread.comm)));
}

struct td_error *td_name_take(struct td_tracking *tracking, struct td_life *life, struct td_bytes comm)
{
	if (!comm.data || !life->thread.pid)
		return NULL;
	bool was_guessed = life->name.guessed;
	life->name.guessed = false;
	if (td_likely(td_name_is(life, comm)))
		return NULL;
	if (was_guessed) {
		TD_TRY(set_name(tracking, life, comm));
		return correct_guess(tracking, life);
	}
	// A name that lasted no time gets no row, since the time is part of the key.
	if (tracking->now > life->name.since) {
		TD_TRY(td_name_flush(tracking, life));
		life->name.since = tracking->now;
	}
	return set_name(tracking, life, comm);
}

struct td_error *td_name_withdraw_guess(struct td_tracking *tracking, struct td_life *life)
{
	bool wrong = life->name.guessed && life->thread.comm;
	life->name.guessed = false;
	if (!wrong)
		return NULL;
	life->thread.comm = life->name.raw = NULL;
	return correct_guess(tracking, life);
}
