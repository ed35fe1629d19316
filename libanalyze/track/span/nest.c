#include "track/span/nest.h"

enum {
	MAX_DEPTH = 1024, // beyond it, ends are not being recorded
};

size_t td_nest_find(const td_nest *nest, uint64_t key)
{
	size_t count = nest->count;
	while (count && nest->at[count - 1].key != key)
		count--;
	return count;
}

struct td_error *td_nest_push(struct td_tracker *tracker, const struct td_visit *visit,
			      enum td_span_kind kind, const struct td_string *name, uint64_t key)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	if (nest->count == MAX_DEPTH)
		TD_TRY(td_nest_unwind(tracker, nest, 0));
	// A parent's foreign clock stands still during a child, whose whole dur it gets instead.
	if (nest->count) {
		struct td_open_span *parent = td_nest_top(nest);
		parent->foreign +=
			td_foreign_clock(tracker, visit->thread, parent->level, visit->event->record.ts);
	}
	struct td_open_span span;
	td_span_begin(tracker, visit, kind, name, &span);
	span.key = key;
	span.depth = (int32_t)nest->count;
	return td_vec_push(nest, span);
}

struct td_error *td_nest_unwind(struct td_tracker *tracker, td_nest *nest, size_t count)
{
	if (count && nest->count > count)
		nest->at[count - 1].self_known = false;
	while (nest->count > count)
		TD_TRY(td_span_abandon(tracker, &nest->at[--nest->count]));
	return NULL;
}

struct td_error *td_nest_unwind_cut(struct td_tracker *tracker, const struct td_visit *visit)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	size_t count = nest->count;
	while (count && td_span_is_cut(tracker, &nest->at[count - 1], visit->event->record.ts))
		count--;
	return td_nest_unwind(tracker, nest, count);
}

struct td_error *td_nest_pop(struct td_tracker *tracker, size_t count, const struct td_span_end *end)
{
	if (!count)
		return NULL;
	td_nest *nest = td_thread_slot(tracker, end->thread);
	TD_TRY(td_nest_unwind(tracker, nest, count));
	const struct td_open_span *span = &nest->at[--nest->count];
	struct td_open_span *parent = td_nest_top(nest);
	if (parent)
		parent->foreign += (uint64_t)td_span_duration(span, end) -
				   td_foreign_clock(tracker, end->thread, parent->level, end->record->ts);
	return td_span_close(tracker, span, end);
}

struct td_error *td_nest_thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	const td_nest *nest = td_thread_slot(tracker, thread);
	td_vec_each(span, nest)
		TD_TRY(td_span_leave_open(tracker, span, thread, TD_UNKNOWN));
	return NULL;
}

void td_nest_free(void *slot)
{
	td_vec_free((td_nest *)slot);
}
