/*
 * A text has no format to say what prev_state's bits mean, so states are stored as kernels since 4.14 report
 * them. Older kernels, and trace-cmd with their table of letters, use some of the bits for other things.
 */
#include "read/text/printed.h"

enum {
	UNINTERRUPTIBLE = 1 << 1,
	DEAD = 1 << 4,
	ZOMBIE = 1 << 5,
	PARKED = 1 << 6, // before 4.14, dead
	IDLE = 1 << 7,
	PREEMPTED = 1 << 8,
	OLD_PARKED = 1 << 9, // before 3.9, preempted
	OLD_NO_LOAD = 1 << 10, // before 4.2, preempted
};

bool td_state_read(struct td_chars letters, int64_t *state)
{
	static const char by_bit[] = "SDTtXZPI", by_old_bit[] = "SDTtXZxW";
	bool is_preempted = td_chars_take_last(&letters, "+");
	if (td_chars_are(letters, "R")) {
		*state = is_preempted ? PREEMPTED : 0;
		return true;
	}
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

int64_t td_state_modernise(int64_t state, struct td_chars comm)
{
	if (state == PARKED)
		return can_be_parked(comm) ? PARKED : ZOMBIE;
	if (state == OLD_PARKED && can_be_parked(comm))
		return PARKED;
	if (state <= PREEMPTED)
		return state;
	if (!(state & UNINTERRUPTIBLE))
		return PREEMPTED;
	return state & OLD_NO_LOAD ? IDLE : UNINTERRUPTIBLE;
}

int64_t td_state_swap_dead(int64_t state)
{
	return state == DEAD || state == ZOMBIE ? DEAD + ZOMBIE - state : state;
}
