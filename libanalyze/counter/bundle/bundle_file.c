/* The YAML in which sources and bundles are defined. */
#include "counter/bundle/bundle.h"
#include "counter/bundle/formula.h"

#include <inttypes.h>

const char *const td_bundle_type_names[] = { "thread", "system", "node", NULL };

static struct td_error *spell(struct td_yaml *yaml, struct td_counter_event *event, const char *spelling)
{
	const char **spellings = TD_NEED(td_arena_alloc(yaml->arena, 2 * sizeof(*spellings)));
	spellings[0] = TD_NEED(spelling);
	event->spellings = spellings;
	return NULL;
}

struct td_error *td_event_read_identity(struct td_yaml *yaml, const yaml_node_t *node,
					struct td_counter_event *event)
{
	int64_t code = TD_UNKNOWN, umask = 0;
	event->type = event->config = TD_UNKNOWN;
	TD_TRY(td_yaml_integer(yaml, td_yaml_member(yaml, node, "eventcode"), &code));
	TD_TRY(td_yaml_integer(yaml, td_yaml_member(yaml, node, "umask"), &umask));
	TD_TRY(td_yaml_integer(yaml, td_yaml_member(yaml, node, "type"), &event->type));
	TD_TRY(td_yaml_integer(yaml, td_yaml_member(yaml, node, "config"), &event->config));
	TD_TRY(td_yaml_flag(yaml, td_yaml_member(yaml, node, "exclude_kernel"), &event->exclude_kernel));
	TD_TRY(td_yaml_optional_text(yaml, node, "target", &event->target));
	TD_TRY(td_yaml_optional_text(yaml, node, "table", &event->table));
	TD_TRY(td_yaml_texts(yaml, td_yaml_member(yaml, node, "event"), &event->spellings));
	if (event->type > UINT32_MAX)
		return td_yaml_error(node, "no perf event has so large a 'type'");
	if (code == TD_UNKNOWN && umask)
		return td_yaml_error(node, "'umask' needs an 'eventcode'");
	if (code == TD_UNKNOWN)
		return event->spellings ? NULL : spell(yaml, event, event->name);
	if (event->spellings || event->type != TD_UNKNOWN)
		return td_yaml_error(node, "give 'eventcode', or 'event', or 'type'; not two of them");
	return spell(yaml, event,
		     td_arena_printf(yaml->arena, "%s/event=0x%" PRIx64 ",umask=0x%" PRIx64 "/",
				     event->pmu ?: "cpu", code, umask));
}

static struct td_error *read_scales(struct td_yaml *yaml, const yaml_node_t *node,
				    struct td_counter_event *event)
{
	if (!node)
		return NULL;
	TD_TRY(td_yaml_check_keys(yaml, node, NULL));
	struct td_event_scale *scales;
	event->scale_count = td_yaml_pair_count(node);
	TD_TRY(td_yaml_allocate(yaml, node, event->scale_count, sizeof(*scales), &scales));
	for (size_t i = 0; i < event->scale_count; i++) {
		yaml_node_t *counts;
		TD_TRY(td_yaml_pair(yaml, node, i, &scales[i].unit, &counts));
		TD_TRY(td_yaml_integer(yaml, counts, &scales[i].counts));
	}
	event->scales = scales;
	return NULL;
}

static struct td_error *read_event(struct td_yaml *yaml, const yaml_node_t *node, const char *pmu,
				   struct td_counter_event *event)
{
	TD_TRY(td_yaml_check_keys(yaml, node,
				  "name, description, event, eventcode, umask, type, config, exclude_kernel, "
				  "unit, scales, target, table"));
	*event = (struct td_counter_event){ .pmu = pmu, .metric.type = "counter" };
	TD_TRY(td_yaml_required_text(yaml, node, "name", &event->name));
	TD_TRY(td_yaml_optional_text(yaml, node, "description", &event->metric.description));
	TD_TRY(td_yaml_optional_text(yaml, node, "unit", &event->metric.unit));
	TD_TRY(td_event_read_identity(yaml, node, event));
	if ((event->type == TD_UNKNOWN) != (event->config == TD_UNKNOWN))
		return td_yaml_error(node, "'type' and 'config' go together");
	return read_scales(yaml, td_yaml_member(yaml, node, "scales"), event);
}

static struct td_error *read_source(struct td_yaml *yaml, const yaml_node_t *node,
				    struct td_event_source *source)
{
	const char *pmu = NULL;
	TD_TRY(td_yaml_check_keys(yaml, node, "name, description, pmu, events"));
	TD_TRY(td_yaml_required_text(yaml, node, "name", &source->name));
	TD_TRY(td_yaml_optional_text(yaml, node, "description", &source->description));
	TD_TRY(td_yaml_optional_text(yaml, node, "pmu", &pmu));
	yaml_node_t *events = td_yaml_member(yaml, node, "events");
	source->event_count = td_yaml_list_size(events);
	TD_TRY(td_yaml_allocate(yaml, node, source->event_count, sizeof(*source->events), &source->events));
	for (size_t i = 0; i < source->event_count; i++)
		TD_TRY(read_event(yaml, td_yaml_item(yaml, events, i), pmu, &source->events[i]));
	return NULL;
}

static struct td_error *read_types(struct td_yaml *yaml, yaml_node_t *node, struct td_bundle *bundle)
{
	const char *const *names = NULL;
	TD_TRY(td_yaml_texts(yaml, node, &names));
	if (!names)
		bundle->types = TD_BUNDLE_THREAD | TD_BUNDLE_SYSTEM | (bundle->object ? 0 : TD_BUNDLE_NODE);
	for (; names && *names; names++) {
		size_t bit = 0;
		while (td_bundle_type_names[bit] && strcmp(td_bundle_type_names[bit], *names) != 0)
			bit++;
		if (!td_bundle_type_names[bit])
			return td_yaml_error(node, "'%s' is not a type: write thread, system or node",
					     *names);
		bundle->types |= 1U << bit;
	}
	if (bundle->object && (bundle->types & TD_BUNDLE_NODE))
		return td_yaml_error(node, "a BPF bundle cannot have the type node");
	return NULL;
}

static struct td_error *read_bundle_events(struct td_yaml *yaml, const yaml_node_t *node,
					   const struct td_bundles *bundles, struct td_bundle *bundle)
{
	yaml_node_t *events = td_yaml_member(yaml, node, "events");
	bundle->event_count = td_yaml_list_size(events);
	if (!bundle->event_count)
		return td_yaml_error(node, "'events' is missing");
	TD_TRY(td_yaml_allocate(yaml, node, bundle->event_count, sizeof(*bundle->events), &bundle->events));
	for (size_t i = 0; i < bundle->event_count; i++) {
		const yaml_node_t *item = td_yaml_item(yaml, events, i);
		struct td_counter_event *event = &bundle->events[i];
		if (item->type == YAML_MAPPING_NODE) {
			TD_TRY(read_event(yaml, item, NULL, event));
		} else {
			const char *name;
			TD_TRY(td_yaml_text(yaml, item, &name));
			TD_TRY(td_error_wrap(
				td_bundles_event(bundles, bundle->source, name, yaml->arena, event),
				"line %zu", item->start_mark.line + 1));
		}
		if (td_formula_reserves(event->name))
			return td_yaml_error(
				item,
				"'%s' has a meaning of its own in formulas; give the event another name",
				event->name);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcasecmp(bundle->events[earlier].name, event->name) == 0)
				return td_yaml_error(item, "the bundle has two events called %s",
						     event->name);
	}
	return NULL;
}

static struct td_error *read_columns(struct td_yaml *yaml, const yaml_node_t *node, struct td_bundle *bundle)
{
	if (!node)
		return NULL;
	TD_TRY(td_yaml_check_keys(yaml, node, NULL));
	bundle->column_count = td_yaml_pair_count(node);
	TD_TRY(td_yaml_allocate(yaml, node, bundle->column_count, sizeof(*bundle->columns),
				&bundle->columns));
	td_scoped(sqlite) sqlite3 *calculator = NULL;
	TD_TRY(td_calculator_open(&calculator));
	for (size_t i = 0; i < bundle->column_count; i++) {
		struct td_bundle_column *column = &bundle->columns[i];
		yaml_node_t *formula;
		TD_TRY(td_yaml_pair(yaml, node, i, &column->name, &formula));
		TD_TRY(td_yaml_text(yaml, formula, &column->formula));
		td_scoped(error) struct td_error *error = td_formula_check(calculator, bundle, column);
		if (error)
			return td_yaml_error(formula, "column %s: %s", column->name, td_error_message(error));
	}
	return NULL;
}

struct td_error *td_bundle_read_object(struct td_yaml *yaml, const yaml_node_t *node, const char *path,
				       struct td_bundle *bundle)
{
	TD_TRY(td_yaml_optional_text(yaml, node, "object", &bundle->object));
	TD_TRY(td_yaml_integer(yaml, td_yaml_member(yaml, node, "sample_period"), &bundle->sample_period));
	if (!bundle->object)
		return NULL;
	if (!bundle->sample_period)
		return td_yaml_error(node, "a BPF program needs a 'sample_period' of at least 1");
	if (*bundle->object == '/' || strcmp(bundle->object, TD_BUILT_IN_OBJECT) == 0)
		return NULL;
	bundle->object =
		td_arena_printf(yaml->arena, "%.*s%s", (int)(basename(path) - path), path, bundle->object);
	return bundle->object ? NULL : td_error_nomem();
}

static struct td_error *read_bundle(struct td_yaml *yaml, const yaml_node_t *node, const char *path,
				    const struct td_bundles *bundles, struct td_bundle *bundle)
{
	TD_TRY(td_yaml_check_keys(
		yaml, node,
		"name, description, source, type, events, columns, footer, object, sample_period"));
	TD_TRY(td_yaml_required_text(yaml, node, "name", &bundle->name));
	TD_TRY(td_yaml_optional_text(yaml, node, "description", &bundle->description));
	TD_TRY(td_yaml_optional_text(yaml, node, "source", &bundle->source));
	TD_TRY(td_yaml_optional_text(yaml, node, "footer", &bundle->footer));
	TD_TRY(td_bundle_read_object(yaml, node, path, bundle));
	TD_TRY(read_types(yaml, td_yaml_member(yaml, node, "type"), bundle));
	TD_TRY(read_bundle_events(yaml, node, bundles, bundle));
	return read_columns(yaml, td_yaml_member(yaml, node, "columns"), bundle);
}

/* Put @definition in the place of its namesake in @vec, or else at the end. */
#define define(vec, definition)                                                                       \
	({                                                                                            \
		size_t place = 0;                                                                     \
		while (place < (vec)->count && strcmp((vec)->at[place].name, (definition).name) != 0) \
			place++;                                                                      \
		struct td_error *define_error = td_vec_extend(vec, place + 1);                        \
		if (!define_error)                                                                    \
			(vec)->at[place] = (definition);                                              \
		define_error;                                                                         \
	})

struct td_error *td_bundles_parse(struct td_bundles *bundles, const char *path, const char *text, size_t size)
{
	td_scoped(yaml) struct td_yaml yaml = { &bundles->arena };
	yaml_node_t *root;
	TD_TRY(td_yaml_parse(&yaml, text, size, &root));
	TD_TRY(td_yaml_check_keys(&yaml, root, "sources, bundles"));
	yaml_node_t *list = td_yaml_member(&yaml, root, "sources");
	for (size_t i = 0; i < td_yaml_list_size(list); i++) {
		struct td_event_source source = { 0 };
		TD_TRY(read_source(&yaml, td_yaml_item(&yaml, list, i), &source));
		TD_TRY(define(&bundles->sources, source));
	}
	list = td_yaml_member(&yaml, root, "bundles");
	for (size_t i = 0; i < td_yaml_list_size(list); i++) {
		struct td_bundle bundle = { 0 };
		TD_TRY(read_bundle(&yaml, td_yaml_item(&yaml, list, i), path, bundles, &bundle));
		TD_TRY(define(&bundles->bundles, bundle));
	}
	return NULL;
}
