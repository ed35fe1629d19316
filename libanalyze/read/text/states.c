#include "read/text/states.h"

enum {
	SLEEPING = 1 << 0,
	UNINTERRUPTIBLE = 1 << 1,
	DEAD = 1 << 4,
	ZOMBIE = 1 << 5,
	PARKED = 1 << 6, // before 4.14, dead
	IDLE = 1 << 7,
	PREEMPTED = 1 << 8,
	OLD_PARKED = 1 << 9, // before 3.9, preempted
	OLD_NO_LOAD = 1 << 10, // before 4.2, preempted
	PRINTED_BITS = (1 << 24) - 1,
	CAN_BE_PARKED = 1 << 24,
	CAN_BE_IDLE = 1 << 25,
};

bool td_state_read(struct td_chars letters, int64_t *state)
{
	static const char by_bit[] = "SDTtXZPI", by_old_bit[] = "SDTtXZxW";
	bool is_preempted = td_chars_take_last(&letters, "+");
	if (td_chars_are(letters, "R") || td_chars_start(letters, "R|")) {
		*state = is_preempted ? PREEMPTED : 0;
		return true;
	}
	// Linux 4.14 records the number of a state in place of its bit; format/task_state.c knows those.
	static const char *const by_number[] = { [3] = "S|D", [5] = "S|T", [6] = "D|T", [7] = "S|D|T" };
	for (*state = 0; *state < (int64_t)td_countof(by_number); ++*state)
		if (by_number[*state] && td_chars_are(letters, by_number[*state]))
			return true;
	// The first letter is the state, and any others qualify it.
	struct td_chars first = td_chars_take_until(&letters, "|");
	if (td_chars_size(first) != 1)
		return false;
	size_t bit =
		td_min(strchrnul(by_bit, *first.at) - by_bit, strchrnul(by_old_bit, *first.at) - by_old_bit);
	*state = is_preempted ? PREEMPTED : 1 << bit;
	if (*state == UNINTERRUPTIBLE && td_chars_find(letters, "N"))
		*state = IDLE;
	return by_bit[bit];
}

/* Those that are parked are bound to a CPU, as "migration/3" is, and never exit. Workers are not parked. */
static bool can_be_parked(struct td_chars comm)
{
	return td_chars_find(comm, "/") && !td_chars_start(comm, "kworker/") && !td_chars_start(comm, "irq/");
}

int64_t td_state_note(struct td_state_dialect *dialect, int64_t state, struct td_chars printed, int64_t pid,
		      struct td_chars comm)
{
	// A W shows that trace-cmd printed a later kernel's states with the letters from before 4.14.
	dialect->swaps_dead |= td_chars_are(printed, "W") && printed.at[-1] != '=';
	dialect->idle_sleeps |= !pid && state == SLEEPING;
	dialect->has_plain_r |= !state && (!pid || printed.at[-1] == '=');
	if (state < PARKED && state)
		return TD_STATE_NOTED | (state & PRINTED_BITS);
	bool can_be_idle = td_chars_start(comm, "kworker/") || td_chars_start(comm, "rcu_");
	return TD_STATE_NOTED | (state & PRINTED_BITS) | (can_be_parked(comm) ? CAN_BE_PARKED : 0) |
	       (can_be_idle ? CAN_BE_IDLE : 0);
}

/* Linux 4.15 to 4.19 have each bit one place up, so I looks like a preemption, which is printed as R. */
static int64_t unshift(int64_t state, bool can_be_idle)
{
	if (!state || state == PREEMPTED)
		return can_be_idle ? IDLE : PREEMPTED;
	return state >> 1;
}

int64_t td_state_settle(const struct td_state_dialect *dialect, int64_t noted)
{
	int64_t state = noted & PRINTED_BITS;
	if (dialect->idle_sleeps && !dialect->has_plain_r)
		return unshift(state, noted & CAN_BE_IDLE);
	if (state == PARKED || (state == OLD_PARKED && noted & CAN_BE_PARKED))
		state = noted & CAN_BE_PARKED ? PARKED : ZOMBIE;
	if (dialect->swaps_dead && (state == DEAD || state == ZOMBIE))
		return DEAD + ZOMBIE - state;
	if (state <= PREEMPTED)
		return state;
	if (!(state & UNINTERRUPTIBLE))
		return PREEMPTED;
	return state & OLD_NO_LOAD ? IDLE : UNINTERRUPTIBLE;
}
