/* The records that the perf tool adds to the kernel's. In a pipe they stand in for the file's header. */
#include "read/perf/perf.h"

enum {
	UPDATE_OF_NAME = 2,
};

static struct td_error *take_attr(struct td_perf *perf, struct td_cursor *body)
{
	// Streams find a record's event as this pass did, which the first event and its ids decide.
	if (perf->run_count && perf->events.count < 2)
		return td_error_new(TD_E_CORRUPT, "an event is described after its samples");
	uint64_t size = td_cursor_left(body) >= 8 ? td_perf_load(perf, body->window.data + 4, 4) : 0;
	struct td_bytes attr = td_cursor_take(body, size ?: PERF_ATTR_SIZE_VER0);
	return td_cursor_check(body) ?: td_perf_add_event(perf, attr, body);
}

/** Which CPU and which thread each id was opened for. */
static struct td_error *take_id_index(struct td_perf *perf, struct td_cursor *body)
{
	for (uint64_t left = td_cursor_number(body, 8); left; left--) {
		struct td_perf_id *id = td_map_get(&perf->ids, td_cursor_number(body, 8));
		td_cursor_skip(body, 8);
		int32_t cpu = (int32_t)td_cursor_number(body, 8);
		td_cursor_skip(body, 8);
		TD_TRY(td_cursor_check(body));
		if (!id || cpu < 0 || perf->run_count)
			continue;
		TD_TRY(td_perf_count_cpus(perf, cpu + UINT64_C(1)));
		id->cpu = cpu;
	}
	return td_cursor_check(body);
}

static struct td_error *take_thread_map(struct td_perf *perf, struct td_cursor *body)
{
	if (td_cursor_number(body, 8)) {
		perf->names_all_tasks = (int32_t)td_cursor_number(body, 8) == -1;
		perf->names_tasks |= !perf->names_all_tasks;
	}
	return td_cursor_check(body);
}

/** A list, a mask or a range. Only their number matters. */
static struct td_error *take_cpu_map(struct td_perf *perf, struct td_cursor *body)
{
	enum {
		LIST,
		MASK,
		RANGE
	};
	uint64_t form = td_cursor_number(body, 2), count = td_cursor_number(body, 2);
	perf->listed_cpus = form == LIST ? count : 0;
	if (form == RANGE) {
		uint64_t first = td_cursor_number(body, 2), last = td_cursor_number(body, 2);
		perf->listed_cpus = last - first + 1;
	} else if (form == MASK) {
		td_cursor_skip(body, 2);
		while (td_cursor_left(body))
			perf->listed_cpus += __builtin_popcount(td_cursor_number(body, 1));
	}
	return td_cursor_check(body);
}

static struct td_error *take_update(struct td_perf *perf, struct td_cursor *body)
{
	uint64_t what = td_cursor_number(body, 8);
	const struct td_perf_id *id = td_map_get(&perf->ids, td_cursor_number(body, 8));
	struct td_bytes name = td_cursor_take(body, td_cursor_left(body));
	TD_TRY(td_cursor_check(body));
	return id && what == UPDATE_OF_NAME ? td_perf_keep_text(perf, name.data, name.size, &id->event->name)
					    : NULL;
}

struct td_error *td_perf_take_tool_record(struct td_perf *perf, const struct td_perf_record *record)
{
	struct td_bytes bytes = { record->data + TD_PERF_HEADER_SIZE, record->size - TD_PERF_HEADER_SIZE };
	td_scoped(cursor) struct td_cursor body = td_cursor_in_memory(bytes, perf->big_endian, "a record");
	perf->has_counts |= record->type == TD_PERF_STAT;
	perf->has_hardware_trace |= record->type == TD_PERF_AUXTRACE;
	switch (record->type) {
	case TD_PERF_ATTR:
		return take_attr(perf, &body);
	case TD_PERF_BUILD_ID:
		return td_perf_read_build_id(perf, record->misc, &body);
	case TD_PERF_ID_INDEX:
		return take_id_index(perf, &body);
	case TD_PERF_THREAD_MAP:
		return take_thread_map(perf, &body);
	case TD_PERF_CPU_MAP:
		return take_cpu_map(perf, &body);
	case TD_PERF_EVENT_UPDATE:
		return take_update(perf, &body);
	case TD_PERF_FEATURE:
		return td_perf_read_feature(perf, td_cursor_number(&body, 8), &body);
	default:
		return NULL;
	}
}
