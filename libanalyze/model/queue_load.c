#include "model/queue_load.h"

#include "model/rows.h"

/* A CPU that is idle for less than this could not have taken over a thread to any gain. */
static const int64_t SHORTEST_IDLE = 200000;

struct stretch {
	int64_t ts, dur, depth;
};

TD_SHAPE(stretch_shape, struct stretch, TD_MEMBER(ts), TD_MEMBER(dur), TD_MEMBER(depth));

struct td_error *td_history_queue_loads(struct td_history *history, int64_t cpu, int64_t from, int64_t width,
					struct td_queue_load *loads, size_t count)
{
	int64_t to = td_time_add(from, width * (int64_t)count);
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_reading_start(
		&rows, history->model, &stretch_shape,
		"SELECT ts, dur, depth FROM td_runqueue WHERE cpu = ?1 AND ts < ?3 AND ts >= coalesce((SELECT ts FROM "
		"td_runqueue WHERE cpu = ?1 AND ts <= ?2 ORDER BY ts DESC), ?2) AND "
		"(depth > 1 OR depth = 0 AND dur >= ?4) AND quality != 'cut'",
		TD_ROW(td_integer(cpu), td_integer(from), td_integer(to), td_integer(SHORTEST_IDLE))));
	struct td_error *error = NULL;
	for (struct stretch row; td_reading_next(&rows, &row, &error);) {
		int64_t end = td_min(td_time_add(row.ts, row.dur), to);
		for (int64_t at = td_max(row.ts, from), time; at < end; at += time) {
			struct td_queue_load *load = &loads[(at - from) / width];
			time = td_min(end - at, width - (at - from) % width);
			*(row.depth ? &load->crowded : &load->idle) += time;
			if (row.depth && row.depth < INT64_MAX / time)
				load->waiting = td_time_add(load->waiting, time * (row.depth - 1));
		}
	}
	return error;
}
