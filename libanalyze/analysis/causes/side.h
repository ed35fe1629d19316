/* The reason and the culprit of a part, as the delayed thread sees them. */
#pragma once

#include "analysis/causes/part.h"
#include "analysis/causes/sleep.h"

/** What the delayed thread's own sleep was for. All zeros is for time in which it was not asleep. */
struct td_side_of_sleep {
	enum td_reason reason; // a lock or a peer; unknown if it may be either; none if no thread ended it
	const char *inferred_from;
	bool by_kernel; // one of the kernel's threads ended it, working on the sleeper's behalf
	bool may_be_fault; // so a disk's interrupt does not tell the reason
	bool in_sync; // it waited for files to reach the disk
};

struct td_error *td_sleep_side(struct td_history *history, struct td_sleep *sleep,
			       struct td_side_of_sleep *side);
/** Set the reason of @part and what that was inferred from. Gives its culprit's utid, or TD_UNKNOWN. */
int64_t td_part_judge(struct td_part *part, const struct td_side_of_sleep *side);
