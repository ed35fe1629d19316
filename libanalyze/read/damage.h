/* What is wrong with a file, collected while we read what is left of it. */
#pragma once

#include "base/error.h"

#include <pthread.h>

enum {
	TD_DAMAGE_SHOWN = 6, // enough that "CPU numbers are inferred" is never left out
	TD_DAMAGE_NOTE_SIZE = 256,
};

struct td_damage {
	pthread_mutex_t lock;
	bool strict;
	size_t count;
	size_t shown_size; // of the notes in the summary, before "and 5 more"
	char summary[TD_DAMAGE_SHOWN * (TD_DAMAGE_NOTE_SIZE + 2) + 64];
};

/** Remember a fault, which is an error only when reading strictly. Any thread may call it. */
struct td_error *td_damage_note(struct td_damage *damage, const char *format, ...) TD_PRINTF(2, 3);
/** Turn a TD_E_CORRUPT @error into a note. Any other is passed on, and NULL stays NULL. */
struct td_error *td_damage_absorb(struct td_damage *damage, struct td_error *error);
