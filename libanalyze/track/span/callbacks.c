/* Workqueue items and hrtimers: an object, and the function that runs for it. */
#include "track/context.h"
#include "track/span/labels.h"
#include "track/span/nest.h"

enum {
	FIELD_OBJECT,
	FIELD_FUNCTION,
};

enum {
	CONTEXT_BITS = 8,
};

struct callbacks {
	struct td_span_tracker common;
	td_label_cache names;
};

/* One callback runs within another only by interrupting it, so the context is part of the key. */
static uint64_t key_of(const struct td_visit *visit)
{
	return (uint64_t)td_visit_number(visit, FIELD_OBJECT, 0) << CONTEXT_BITS |
	       td_record_context(&visit->event->record);
}

static bool same_context(uint64_t key, uint64_t other)
{
	return (key ^ other) % (1 << CONTEXT_BITS) == 0;
}

static struct td_error *on_start(struct td_tracker *tracker, const struct td_visit *visit)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	TD_TRY(td_nest_unwind_cut(tracker, visit));
	size_t count = 0;
	while (count < nest->count && !same_context(nest->at[count].key, key_of(visit)))
		count++;
	TD_TRY(td_nest_unwind(tracker, nest, count));
	const struct td_string *name;
	TD_TRY(td_label_of_function(tracker, &((struct callbacks *)tracker)->names, visit, FIELD_FUNCTION,
				    &name));
	return td_nest_push(tracker, visit, visit->binding->tag, name, key_of(visit));
}

static struct td_error *on_end(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_span_end end = td_span_end_at(visit, TD_UNKNOWN);
	return td_nest_pop(tracker, td_nest_find(td_thread_slot(tracker, visit->thread), key_of(visit)),
			   &end);
}

static void free_callbacks(struct td_tracker *tracker)
{
	td_map_free(&((struct callbacks *)tracker)->names);
}

#define CALLBACK_HOOKS                                                                            \
	.size = sizeof(struct callbacks), .start = td_span_tracker_start, .free = free_callbacks, \
	TD_NEST_HOOKS

const struct td_tracker_class td_workqueue_tracker = {
	.subscriptions =
		(const struct td_subscription[]){
			{ "workqueue",
			  "workqueue_execute_start",
			  { "work", "function" },
			  on_start,
			  TD_SPAN_WORKQUEUE },
			{ "workqueue", "workqueue_execute_end", { "work" }, on_end },
			{ 0 },
		},
	CALLBACK_HOOKS,
};

const struct td_tracker_class td_timer_tracker = {
	.subscriptions =
		(const struct td_subscription[]){
			{ "timer",
			  "hrtimer_expire_entry",
			  { "hrtimer", "function" },
			  on_start,
			  TD_SPAN_TIMER },
			{ "timer", "hrtimer_expire_exit", { "hrtimer" }, on_end },
			{ 0 },
		},
	CALLBACK_HOOKS,
};
