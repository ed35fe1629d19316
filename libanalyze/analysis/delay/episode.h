/*
 * A program measures a system call or a cycle, not the several sleeps within it. So a delay that is one of a
 * series is widened to the whole that holds them.
 */
#pragma once

#include "analysis/delay/delay.h"

/** Leaves @delay as it is where it stands alone. */
struct td_error *td_delay_widen(struct td_history *history, struct td_delay *delay);
/** The burst of reclaim that starts with the chore at *@index, which moves past it. */
struct td_delay td_delay_from_reclaims(const td_chores *reclaims, size_t *index);
