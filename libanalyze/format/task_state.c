#include "format/task_state.h"

#include "base/scope.h"

/* Since 4.14 the kernel reports one of these, in place of the task's own bits. */
static const char reported_letters[] = "SDTtXZPI";

enum {
	ORDINAL_IDLE = 8,
	SHIFTED_RUNNABLE = 1,
	SHIFTED_SLEEPING = 2,
	SHIFTED_IDLE = 256,
};

enum evidence {
	SAW_ZERO = 1 << 0,
	SAW_HIGH_BIT = 1 << 1,
	SAW_ORDINAL = 1 << 2,
	SAW_SHIFTED_IDLE_THREAD = 1 << 3,
	SAW_SHIFTED_SLEEP = 1 << 4,
};

/* Take the entry of a __print_flags() table, such as { 0x02, "D" }, that follows a brace at @text. */
static void read_entry(struct td_task_states *states, const char *text)
{
	char *end;
	unsigned long long mask = strtoull(text, &end, 0);
	end += strspn(end, " ,");
	if (!mask || (mask & (mask - 1)) || end[0] != '"' || end[1] < 'A' || end[1] > 'z' || end[2] != '"')
		return;
	unsigned bit = (unsigned)__builtin_ctzll(mask);
	if (bit >= TD_STATE_BITS_MAX)
		return;
	states->letters[bit] = end[1];
	states->bit_count = td_max(states->bit_count, bit + 1);
}

static bool has_reported_letters(const struct td_task_states *states)
{
	return !memcmp(states->letters, reported_letters, sizeof(reported_letters));
}

void td_task_states_init(struct td_task_states *states, const char *format)
{
	*states = (struct td_task_states){ 0 };
	const char *table = format ? strstr(format, "__print_flags") : NULL;
	for (const char *brace = table; brace && (brace = strchr(brace, '{')); brace++)
		read_entry(states, brace + 1);
	if (!states->bit_count) {
		memcpy(states->letters, reported_letters, sizeof(reported_letters));
		states->bit_count = sizeof(reported_letters) - 1;
	}
}

/* These kernel threads rest in state I, and cannot be stopped by a debugger. */
static bool is_kernel_worker(struct td_bytes comm)
{
	return (comm.size > 8 && !memcmp(comm.data, "kworker/", 8)) ||
	       (comm.size > 4 && !memcmp(comm.data, "rcu_", 4));
}

static bool is_only_an_ordinal(uint64_t value)
{
	return value < ORDINAL_IDLE && (value & (value - 1));
}

static unsigned evidence_of(uint64_t value, int64_t pid, struct td_bytes comm)
{
	if (!value)
		return SAW_ZERO;
	if (is_only_an_ordinal(value) || (value == ORDINAL_IDLE && is_kernel_worker(comm)))
		return SAW_ORDINAL;
	if (value > ORDINAL_IDLE && value < SHIFTED_IDLE)
		return SAW_HIGH_BIT;
	if (value == SHIFTED_RUNNABLE && !pid) // the idle thread never sleeps
		return SAW_SHIFTED_IDLE_THREAD;
	return value == SHIFTED_SLEEPING ? SAW_SHIFTED_SLEEP : 0;
}

bool td_task_states_learn(struct td_task_states *states, uint64_t value, int64_t pid, struct td_bytes comm)
{
	if (!has_reported_letters(states))
		return true;
	unsigned seen = states->evidence |= evidence_of(value, pid, comm);
	if (!(seen & SAW_ZERO) && (seen & SAW_SHIFTED_IDLE_THREAD) && (seen & SAW_SHIFTED_SLEEP))
		states->encoding = TD_STATE_SHIFTED;
	else if ((seen & SAW_ORDINAL) && !(seen & SAW_HIGH_BIT))
		states->encoding = TD_STATE_ORDINAL;
	else
		states->encoding = TD_STATE_BITS;
	return (seen & SAW_ZERO) && (seen & (SAW_ORDINAL | SAW_HIGH_BIT));
}

/* @value as the print format would have it. */
static uint64_t as_bits(const struct td_task_states *states, uint64_t value, struct td_bytes comm)
{
	if (states->encoding == TD_STATE_SHIFTED) {
		// State I has the same value as a preemption there.
		return value == SHIFTED_IDLE && !is_kernel_worker(comm) ? value : value >> 1;
	}
	bool ordinal = states->encoding == TD_STATE_ORDINAL ||
		       (is_only_an_ordinal(value) && has_reported_letters(states));
	return ordinal && value && value <= ORDINAL_IDLE ? 1U << (value - 1) : value;
}

static bool has_letter(const struct td_task_states *states, uint64_t bits, char letter)
{
	for (; bits; bits &= bits - 1)
		if (states->letters[__builtin_ctzll(bits)] == letter)
			return true;
	return false;
}

struct td_task_state td_task_state_decode(const struct td_task_states *states, uint64_t value,
					  struct td_bytes comm)
{
	uint64_t bits = as_bits(states, value, comm);
	bool preempted = bits >> states->bit_count;
	if (!bits || preempted)
		return (struct td_task_state){ 'R', preempted };

	// Before 4.14 the lowest bit is the state, and others qualify it: D|K is killable, and D|N is I.
	char letter = states->letters[__builtin_ctzll(bits)];
	if (letter == 'D' && has_letter(states, bits, 'N'))
		letter = 'I';
	else if (letter == 'x')
		letter = 'X';
	else if (!letter)
		letter = '?';
	return (struct td_task_state){ letter, false };
}
