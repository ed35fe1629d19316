/* Finding a bundle or an event by its name. */
#include "counter/bundle/bundle.h"
#include "base/buf.h"

#include <ctype.h>

void td_bundles_free(struct td_bundles *bundles)
{
	if (!bundles)
		return;
	td_vec_free(&bundles->sources);
	td_vec_free(&bundles->bundles);
	td_arena_free(&bundles->arena);
	free(bundles);
}

struct td_error *td_bundles_find(const struct td_bundles *bundles, const char *name,
				 const struct td_bundle **bundle)
{
	td_scoped(buf) struct td_buf names = { 0 };
	td_vec_each(known, &bundles->bundles) {
		if (strcmp(known->name, name) == 0) {
			*bundle = known;
			return NULL;
		}
		td_buf_printf(&names, "%s%s", names.size ? ", " : "", known->name);
	}
	return td_error_new(TD_E_INVALID, "there is no bundle '%s'; the bundles are %s", name,
			    td_buf_text(&names));
}

/* "L1-dcache-loads" is L1_dcache_loads in a formula. */
static const char *formula_name(struct td_arena *arena, const char *spelling)
{
	char *name = td_arena_copy(arena, spelling, strlen(spelling));
	for (char *c = name; c && *c; c++)
		if (!isalnum((unsigned char)*c))
			*c = '_';
	return name;
}

static const struct td_counter_event *find_event(const struct td_event_source *source, const char *word)
{
	for (size_t i = 0; i < source->event_count; i++) {
		const struct td_counter_event *event = &source->events[i];
		if (strcmp(event->name, word) == 0 || strcmp(event->spellings[0], word) == 0)
			return event;
	}
	return NULL;
}

struct td_error *td_bundles_event(const struct td_bundles *bundles, const char *source, const char *spelling,
				  struct td_arena *arena, struct td_counter_event *event)
{
	const struct td_counter_event *known = NULL;
	bool source_exists = !source;
	td_vec_each(candidate, &bundles->sources) {
		if (source && strcmp(candidate->name, source) != 0)
			continue;
		source_exists = true;
		known = find_event(candidate, spelling) ?: known;
	}
	if (!source_exists)
		return td_error_new(TD_E_CORRUPT, "there is no source '%s'; tdstat list shows them", source);
	const char **spellings = TD_NEED(td_arena_alloc(arena, 2 * sizeof(*spellings)));
	const char *name = TD_NEED(formula_name(arena, spelling));
	spellings[0] = spelling;
	*event = known ? *known
		       : (struct td_counter_event){ .spellings = spellings,
						    .type = TD_UNKNOWN,
						    .config = TD_UNKNOWN,
						    .metric.type = "counter" };
	event->name = name;
	return NULL;
}
