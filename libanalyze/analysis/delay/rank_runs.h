/* Ranking what holds a thread up while it has a CPU. */
#pragma once

#include "analysis/delay/ranking.h"

/** Bursts of reclaim, which may span many runs. */
struct td_error *td_rank_reclaims(struct td_ranking *ranking);
/** What the other causes claim of long runs, and what a host took from them. */
struct td_error *td_rank_runs(struct td_ranking *ranking);
