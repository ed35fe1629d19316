/* Matching subscriptions to a type of event, once, so that each event costs no search. */
#include "track/core/core.h"

#include <fnmatch.h>

/* The first field of @type among @names, which are separated by bars. */
static const struct td_field *find_field(const struct td_event_type *type, const char *names)
{
	while (names && *names) {
		size_t length = strcspn(names, "|");
		for (const struct td_field *field = type->fields; field < type->fields + type->field_count;
		     field++)
			if (!strncmp(field->name, names, length) && !field->name[length])
				return field;
		names += length + (names[length] == '|');
	}
	return NULL;
}

static bool bind(const struct td_subscription *subscription, const struct td_event_type *type,
		 struct td_route *route)
{
	if ((subscription->system && strcmp(subscription->system, type->system) != 0) ||
	    fnmatch(subscription->name, type->name, 0))
		return false;
	route->handle = subscription->handle;
	route->every_buffer = subscription->every_buffer;
	route->binding.tag = subscription->tag;
	for (size_t i = 0; i < TD_SUBSCRIBED_FIELDS; i++)
		route->binding.fields[i] = find_field(type, subscription->fields[i]);
	return !subscription->accept || subscription->accept(route->tracker, type, &route->binding);
}

struct td_error *td_plan_make(struct td_tracking *tracking, const struct td_record *record)
{
	struct td_plan *plan = TD_NEED(td_arena_alloc(&tracking->arena, sizeof(*plan)));
	plan->source = td_survey_source(&tracking->survey, record);
	tracking->plans[record->type->id] = plan;

	td_scoped(vec) TD_VEC(struct td_route) routes = { 0 };
	td_vec_each(tracker, &tracking->trackers) {
		for (const struct td_subscription *at = tracker->class->subscriptions; at && at->name; at++) {
			struct td_route route = { .tracker = tracker->state };
			if (bind(at, record->type, &route))
				TD_TRY(td_vec_push(&routes, route));
		}
	}
	if (!routes.count)
		return NULL;
	plan->routes = TD_NEED(td_arena_alloc(&tracking->arena, routes.count * sizeof(*routes.at)));
	memcpy(plan->routes, routes.at, routes.count * sizeof(*routes.at));
	plan->route_count = routes.count;
	return NULL;
}

bool td_accept_on_switch_clock(struct td_tracker *tracker, const struct td_event_type *type,
			       struct td_binding *binding)
{
	(void)binding;
	const struct td_tracking *tracking = tracker->tracking;
	return tracking->survey.on_switch_clock[tracking->plans[type->id]->source];
}
