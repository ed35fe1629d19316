/* "Did you mean...?" */
#ifndef TD_GUESS_H
#define TD_GUESS_H

#include <td/base.h>

/** Finds what a misspelt word was meant to be. Set @word, offer each candidate, and read @best. */
struct td_guess {
	const char *word;
	const char *best; // one of the candidates; NULL while none is close
	size_t distance;
};

/** Whether @candidate is the best so far. */
TD_API bool td_guess_offer(struct td_guess *guess, const char *candidate);

#endif
