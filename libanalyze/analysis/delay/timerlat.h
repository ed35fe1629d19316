/* The timerlat tracer's samples, as delays. */
#pragma once

#include "analysis/delay/ranking.h"

struct td_error *td_rank_timerlat(struct td_ranking *ranking);
/** If @wait led to a sample, set when its timer was due. */
struct td_error *td_timerlat_date(struct td_history *history, struct td_wait *wait);
