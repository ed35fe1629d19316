#include "analysis/delay/timerlat.h"

#include "model/timerlat.h"

static struct td_error *offer(void *ranking, const struct td_timerlat_row *sample)
{
	struct td_delay delay = {
		.kind = TD_DELAY_TIMERLAT,
		.ts = sample->due,
		.dur = td_time_sub(sample->ts, sample->due),
		.cpu = sample->cpu,
		.unfinished = sample->from_interrupt,
		.utid = sample->utid,
	};
	delay.stalled = delay.dur;
	return td_ranking_offer(ranking, &(struct td_contender){ .delay = delay, .woken = sample->ts });
}

struct td_error *td_rank_timerlat(struct td_ranking *ranking)
{
	return td_timerlat_visit(ranking->history, ranking->query->scope, offer, ranking);
}

struct td_error *td_timerlat_date(struct td_history *history, struct td_wait *wait)
{
	if (!history->tables[TD_EVENT_TIMERLAT] || history->ticks || wait->by_timer ||
	    wait->utid == TD_UNKNOWN || wait->open)
		return NULL;
	struct td_state run;
	struct td_timerlat_row sample;
	TD_TRY(td_history_state(history, wait->utid, wait->end, &run));
	TD_TRY(td_timerlat_of_thread(history, wait->utid, wait->end, run.end, &sample));
	if (sample.ts != TD_UNKNOWN && sample.due <= wait->ts) {
		wait->due = sample.due;
		wait->by_timer = true;
	}
	return NULL;
}
