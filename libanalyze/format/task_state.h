/* The prev_state of sched_switch, which each generation of kernels encodes in its own way. */
#pragma once

#include "format/event.h"

enum {
	TD_COMM_LENGTH = 15, // the kernel cuts a thread's name to this
	TD_YIELDED = 'Y', // our letter for a deadline thread that has given up the rest of its period
};

enum td_state_encoding {
	TD_STATE_BITS, // as the print format says
	TD_STATE_ORDINAL, // Linux 4.14: the number of the bit, from 1
	TD_STATE_SHIFTED, // Linux 4.15 to 4.19: every bit one place up, and 1 for runnable
};

enum {
	TD_STATE_BITS_MAX = 16,
};

struct td_task_states {
	char letters[TD_STATE_BITS_MAX]; // by bit
	unsigned bit_count; // any higher bit marks a preemption
	enum td_state_encoding encoding;
	unsigned evidence; // what td_task_states_learn() has seen
};

struct td_task_state {
	char letter; // R, S, D, I, T, t, P, W, X, Z; '?' for a bit that the format does not name
	bool preempted; // only with R
};

/** By sched_switch's @format. For NULL, or a format with no letters, those of today's kernels. */
void td_task_states_init(struct td_task_states *states, const char *format);
/**
 * Some kernels contradict their format, and only their values show it. Take note of one switch-out;
 * gives whether the encoding is now certain.
 */
bool td_task_states_learn(struct td_task_states *states, uint64_t value, int64_t pid, struct td_bytes comm);
struct td_task_state td_task_state_decode(const struct td_task_states *states, uint64_t value,
					  struct td_bytes comm);

static inline bool td_task_state_is_dead(struct td_task_state state)
{
	return state.letter == 'X' || state.letter == 'Z';
}
