#include "base/stages.h"

#include "base/scope.h"
#include "base/workers.h"

#include <pthread.h>

struct slot {
	unsigned stage; // the next one, or the one that is running
	bool running;
};

struct schedule {
	const struct td_stages *stages;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t oldest, end; // the items that are not finished
	uint64_t turns[TD_MAX_STAGES]; // how many items each stage has done
	pthread_t last_threads[TD_MAX_STAGES]; // that ran each
	struct slot slots[TD_MAX_SLOTS];
	bool failed;
};

static struct slot *slot_of(struct schedule *schedule, uint64_t item)
{
	return &schedule->slots[item % schedule->stages->slots];
}

static bool is_ready(struct schedule *schedule, uint64_t item)
{
	const struct slot *slot = slot_of(schedule, item);
	return !slot->running &&
	       (schedule->turns[slot->stage] == item || (!slot->stage && schedule->stages->first_overlaps));
}

/*
 * The oldest item that is ready, among those whose stage this thread ran last if there are any. A stage's
 * state is scattered, so it costs more to fetch from another core than an item does.
 */
static bool choose(struct schedule *schedule, uint64_t *chosen)
{
	bool found = false;
	uint64_t end = td_min(schedule->end, schedule->oldest + schedule->stages->slots);
	for (uint64_t item = schedule->oldest; item < end; item++) {
		if (!is_ready(schedule, item))
			continue;
		bool is_own =
			pthread_equal(schedule->last_threads[slot_of(schedule, item)->stage], pthread_self());
		if (is_own || !found)
			*chosen = item;
		found = true;
		if (is_own)
			break;
	}
	return found;
}

static void finish_stage(struct schedule *schedule, uint64_t item, bool is_last)
{
	struct slot *slot = slot_of(schedule, item);
	if (is_last)
		schedule->end = item + 1;
	schedule->turns[slot->stage]++;
	*slot = (struct slot){ (slot->stage + 1) % schedule->stages->count };
	schedule->oldest += !slot->stage;
}

static struct td_error *work(void *context)
{
	struct schedule *schedule = context;
	const struct td_stages *stages = schedule->stages;
	struct td_error *error = NULL;
	pthread_mutex_lock(&schedule->lock);
	while (!schedule->failed && schedule->oldest < schedule->end) {
		uint64_t item;
		if (!choose(schedule, &item)) {
			pthread_cond_wait(&schedule->changed, &schedule->lock);
			continue;
		}
		unsigned stage = slot_of(schedule, item)->stage;
		slot_of(schedule, item)->running = true;
		schedule->last_threads[stage] = pthread_self();
		// One thread is woken for one item, and wakes the next in turn.
		uint64_t other;
		if (choose(schedule, &other))
			pthread_cond_signal(&schedule->changed);
		pthread_mutex_unlock(&schedule->lock);
		bool is_last = false;
		error = stages->run(stages->context, stage, item, &is_last);
		pthread_mutex_lock(&schedule->lock);
		schedule->failed |= error != NULL;
		finish_stage(schedule, item, is_last);
	}
	pthread_cond_broadcast(&schedule->changed);
	pthread_mutex_unlock(&schedule->lock);
	return error;
}

struct td_error *td_stages_run(const struct td_stages *stages, unsigned threads)
{
	struct schedule schedule = { stages, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				     .end = stages->items };
	unsigned busy_at_most = stages->first_overlaps ? stages->slots : td_min(stages->slots, stages->count);
	return td_workers_run(td_min(threads, busy_at_most), work, &schedule);
}
