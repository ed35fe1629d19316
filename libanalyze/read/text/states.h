/*
 * A text has no format to say what prev_state's bits mean, so states are stored as today's kernels report
 * them. Older kernels, and trace-cmd with their table of letters, use some of the bits for other things.
 */
#pragma once

#include "read/text/chars.h"

enum {
	TD_STATE_NOTED = 1 << 26, // marks what td_state_note() gives
};

/** What a text's switches show of how it numbers states. All zeros is nothing. */
struct td_state_dialect {
	bool swaps_dead; // it prints X for Z, and Z for X
	bool idle_sleeps; // the idle thread leaves in S
	bool has_plain_r; // which no shifted state gives
};

/** Read a task state's letters, such as "R+" or "D|K". */
bool td_state_read(struct td_chars letters, int64_t *state);
/** Take note of a switch from @pid. Gives @state with what td_state_settle() needs to know of @comm. */
int64_t td_state_note(struct td_state_dialect *dialect, int64_t state, struct td_chars printed, int64_t pid,
		      struct td_chars comm);
/** A state from td_state_note() as today's kernels number it, once all have been noted. */
int64_t td_state_settle(const struct td_state_dialect *dialect, int64_t noted);
