#include "model/queue_load.h"

#include "model/cpu_series.h"

/* A CPU that is idle for less than this could not have taken over a thread to any gain. */
static const int64_t SHORTEST_IDLE = 200000;

struct steps {
	int64_t from, width;
	struct td_queue_load *loads;
};

static struct td_error *add_level(void *context, const struct td_cpu_level *level)
{
	const struct steps *steps = context;
	int64_t depth = level->value;
	if (level->quality == TD_CUT || (depth < 2 && (depth != 0 || level->dur < SHORTEST_IDLE)))
		return NULL;
	for (int64_t at = level->ts, time; at < level->end; at += time) {
		struct td_queue_load *load = &steps->loads[(at - steps->from) / steps->width];
		time = td_min(level->end - at, steps->width - (at - steps->from) % steps->width);
		*(depth ? &load->crowded : &load->idle) += time;
		int64_t waiting;
		if (depth && !__builtin_mul_overflow(time, depth - 1, &waiting))
			load->waiting = td_time_add(load->waiting, waiting);
	}
	return NULL;
}

struct td_error *td_history_queue_loads(struct td_history *history, int64_t cpu, int64_t from, int64_t width,
					struct td_queue_load *loads, size_t count)
{
	return td_cpu_series_each(history->model, TD_RUNQUEUE, cpu, from,
				  td_time_add(from, width * (int64_t)count), add_level,
				  &(struct steps){ from, width, loads });
}
