/* The worst samples of a kind of tdlat, as delays to explain. */
#include "analysis/why/why.h"

#include "analysis/latency/latency.h"

struct collection {
	struct td_ranking ranking;
	const struct td_latency_kind *kind;
	bool any_thread, any_sample;
};

static void td_drop_collection(struct collection *collection)
{
	td_drop_ranking(&collection->ranking);
}

/* An interrupt or a noise is a stretch of a CPU's time, whichever thread was there. */
static struct td_error *offer(void *context, const struct td_sample *sample)
{
	struct collection *collection = context;
	const struct td_latency_kind *kind = collection->kind;
	const struct td_delay_query *query = collection->ranking.query;
	bool has_lasted = sample->open ? kind->traits & TD_KIND_OF_SCHEDULER : sample->match == TD_MATCHED;
	if (sample->quality == TD_CUT || !has_lasted ||
	    !td_history_shares_clock(collection->ranking.history, sample->buffer_id) ||
	    (query->realtime && !td_is_urgent(sample->priority, sample->comm)))
		return NULL;
	bool is_noise = strcmp(kind->name, "osnoise") == 0;
	bool of_cpu =
		sample->cpu != TD_UNKNOWN && (is_noise || kind->traits & TD_KIND_OF_CPU || sample->pid == 0);
	collection->any_sample = true;
	if (!of_cpu && sample->utid == TD_UNKNOWN)
		return NULL;
	collection->any_thread = true;
	struct td_delay delay = { TD_DELAY_SAMPLE, sample->utid, sample->ts,   sample->dur,
				  sample->cpu,	   sample->dur,	 sample->open, kind->name };
	if (of_cpu) {
		delay.kind = TD_DELAY_CPU;
		delay.utid = is_noise ? sample->utid : TD_UNKNOWN;
	}
	return td_ranking_offer(&collection->ranking,
				&(struct td_contender){ delay, sample->ts, sample->priority });
}

struct td_error *td_delays_of_kind(struct td_history *history, const char *kind,
				   const struct td_delay_query *query, td_delays *delays)
{
	td_scoped(collection) struct collection collection = { { history, query } };
	TD_TRY(td_latency_kind_named(td_latency_kinds_of(history->db), kind, &collection.kind));
	TD_TRY(td_samples_visit(history->db,
				&(struct td_latency_query){ .kind = collection.kind, .scope = query->scope },
				offer, &collection));
	td_ranking_settle(&collection.ranking);
	td_vec_each(candidate, &collection.ranking.best)
		TD_TRY(td_vec_push(delays, candidate->delay));
	if (delays->count)
		return NULL;
	if (collection.any_sample && !collection.any_thread)
		return td_error_new(TD_E_NOT_FOUND,
				    "the samples of %s have no thread, so they cannot be explained", kind);
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(history->db, collection.kind, &advice));
	if (advice.size)
		return td_error_new(TD_E_NOT_FOUND, "%s", td_buf_text(&advice));
	return td_error_new(TD_E_NOT_FOUND,
			    "the selection has no whole sample of %s; tdlat lists those that there are",
			    kind);
}
