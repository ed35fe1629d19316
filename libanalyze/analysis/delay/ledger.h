/*
 * A ledger builds an explanation. To charge time is to add it to a part. Time is charged in order, from one
 * cursor, so the parts always add up to the delay.
 */
#pragma once

#include "analysis/causes/side.h"
#include "analysis/delay/explanation.h"
#include "model/interrupts.h"

struct td_ledger {
	struct td_history *history;
	struct td_explanation *explanation;
	int64_t at; // all before this is charged
	struct td_side_of_sleep side; // of the state that is being charged
	td_interrupts interrupts; // from when they were first needed
	bool interrupts_read;
	struct td_map threads; // utid to struct td_who
	struct td_strings part_keys, link_keys;
	TD_VEC(const struct td_link *) links; // by the id of their key
};

/** Free both results even after an error. */
struct td_error *td_ledger_start(struct td_history *history, const struct td_delay *delay,
				 struct td_explanation *explanation, struct td_ledger *ledger);
void td_ledger_free(struct td_ledger *ledger);
#define td_drop_ledger td_ledger_free

/** A thread, under its name at the end of the delay. It lasts as long as the explanation. */
struct td_error *td_ledger_who(struct td_ledger *ledger, int64_t utid, const struct td_who **who);
/** The chain @woke, with the thread @utid at its far end. */
struct td_error *td_ledger_link(struct td_ledger *ledger, const struct td_link *woke, int64_t utid,
				const struct td_link **link);

/**
 * Charge the time from the cursor to @until, if there is any, to the part that is @like this one. Its texts
 * are static or the history's; where it has a utid, the name and pid are filled in.
 */
struct td_error *td_ledger_charge(struct td_ledger *ledger, int64_t until, const struct td_part *like);
/** Likewise, for a part that is complete but for its time. */
struct td_error *td_ledger_post(struct td_ledger *ledger, int64_t until, const struct td_part *like);
/** Forget the parts, to charge them again. */
void td_ledger_rewind(struct td_ledger *ledger);
/** Put the parts in their final order, and give them their labels. */
struct td_error *td_ledger_close(struct td_ledger *ledger);

/** Charge as @like, except where an interrupt had its CPU or that CPU's events were lost. */
struct td_error *td_charge_unless_interrupted(struct td_ledger *ledger, int64_t until,
					      const struct td_part *like);
/**
 * Charge to whatever had the CPU of @like, for which the thread @waiter waited. With TD_CAUSE_THREAD, that
 * is each holder or idleness; with TD_CAUSE_TIMER_LATE, the holders only lend their names.
 */
struct td_error *td_charge_holders(struct td_ledger *ledger, int64_t until, int64_t waiter,
				   const struct td_part *like);
/** Charge to what the thread was doing or waiting for. @via is its own link, or NULL for the delayed thread.
 */
struct td_error *td_charge_life(struct td_ledger *ledger, int64_t until, int64_t utid,
				const struct td_link *via);

/**
 * Where the history has a host, charge the ledger's time again: the time in which a virtual CPU was not
 * running goes to whatever the host did meanwhile. The ledger must not be closed yet.
 */
struct td_error *td_charge_host(struct td_ledger *ledger);

/** After td_ledger_close(), set the culprits, the reason, and what that was inferred from. */
struct td_error *td_explanation_conclude(struct td_explanation *explanation);

/** The reason of unknown parts that a loss causes. */
extern const char td_events_lost[];
