#include "base/scope.h"

#include <ctype.h>
#include <string.h>
#include <td/guess.h>

enum {
	LONGEST_WORD = 64,
	SHORTEST_PREFIX = 3,
};

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			size_t best = i + j;
			if (i && j)
				best = cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]);
			if (i && j && td_min(cost[i - 1][j], cost[i][j - 1]) < best)
				best = td_min(cost[i - 1][j], cost[i][j - 1]) + 1U;
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				best = td_min(best, cost[i - 2][j - 2] + 1U);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_size][b_size];
}

bool td_guess_offer(struct td_guess *guess, const char *candidate)
{
	size_t size = strlen(guess->word), candidate_size = strlen(candidate);
	if (size > LONGEST_WORD || candidate_size > LONGEST_WORD)
		return false;
	size_t distance = edit_distance(guess->word, size, candidate, candidate_size);
	bool abbreviated = size >= SHORTEST_PREFIX && strncasecmp(guess->word, candidate, size) == 0;
	bool close = abbreviated || distance <= td_min(size / 3, 2);
	if (!close || (guess->best && distance >= guess->distance))
		return false;
	guess->best = candidate;
	guess->distance = distance;
	return true;
}
