/* The state that the dispatcher shares with the rest of core/ and with sched/. Other trackers use tracker.h.
 */
#pragma once

#include "track/core/losses.h"
#include "track/core/survey.h"
#include "track/core/threads.h"

/** A subscription, bound to one type. */
struct td_route {
	td_handler *handle;
	struct td_tracker *tracker;
	bool every_buffer;
	struct td_binding binding;
};

/** Who gets the events of one type. */
struct td_plan {
	struct td_route *routes;
	size_t route_count;
	unsigned source; // the buffer that this type is derived from
};

struct td_running_tracker {
	const struct td_tracker_class *class;
	struct td_tracker *state;
};

struct td_tracking {
	struct td_tracking_options options;
	const struct td_trace_info *info;
	TD_VEC(struct td_running_tracker) trackers, switch_watchers; // all, and those with switched()
	struct td_plan **plans; // by type id, each made when the first such event comes
	struct td_arena arena;
	struct td_strings strings;
	struct td_buf scratch;
	struct td_survey survey;
	struct td_threads threads;
	struct td_outbox outboxes[TD_POSTED_TABLES];
	struct td_losses *losses; // by buffer
	struct td_running_tracker finder; // the one with find_current()
	int64_t first_ts, now; // of the first event, and of the one at hand
	int64_t due_ts; // see td_tracker_call_at()
	int64_t main_first_ts, main_last_ts; // of those on the clock of the switches
};

/** Call one hook of every tracker that has it, and return the first error from the calling function. */
#define TD_TRY_HOOK(tracking, hook, ...)                                               \
	do {                                                                           \
		td_vec_each(each, &(tracking)->trackers)                               \
			if (each->class->hook)                                         \
				TD_TRY(each->class->hook(each->state, ##__VA_ARGS__)); \
	} while (0)

/** Find the subscribers of @record's type, and bind their fields. */
struct td_error *td_plan_make(struct td_tracking *tracking, const struct td_record *record);

/** A subscription's accept(): only events whose times compare with those of the switches. */
bool td_accept_on_switch_clock(struct td_tracker *tracker, const struct td_event_type *type,
			       struct td_binding *binding);

/** A subscription to such events, with the names of their fields last. */
#define TD_TIMED(system_name, event_name, handler, tag_value, ...)                           \
	{                                                                                    \
		.system = (system_name), .name = (event_name), .fields = { __VA_ARGS__ },    \
		.handle = (handler), .tag = (tag_value), .accept = td_accept_on_switch_clock \
	}

/** Raw @bytes as stored text; NULL when out of memory. */
const struct td_string *td_tracking_text(struct td_tracking *tracking, struct td_bytes bytes);
