#include "counter/bundle/programs.h"

#include "base/buf.h"
#include "base/times.h"

#include <sys/utsname.h>

/* A metric of a program, and whether an event has been found for it. */
struct declared {
	struct td_metric metric;
	const char *const *label_names;
	const yaml_node_t *node;
	bool used;
};

typedef TD_VEC(struct declared) declared_list;

void td_programs_free(struct td_programs *programs)
{
	td_vec_free(&programs->all);
	td_arena_free(&programs->arena);
}

static struct td_error *read_metric(struct td_yaml *yaml, const yaml_node_t *node, struct declared *declared)
{
	const char *space = "", *subsystem = "";
	declared->node = node;
	TD_TRY(td_yaml_check_keys(yaml, node, "name, documentation, namespace, subsystem, labelnames"));
	TD_TRY(td_yaml_required_text(yaml, node, "name", &declared->metric.name));
	TD_TRY(td_yaml_optional_text(yaml, node, "documentation", &declared->metric.description));
	TD_TRY(td_yaml_optional_text(yaml, node, "namespace", &space));
	TD_TRY(td_yaml_optional_text(yaml, node, "subsystem", &subsystem));
	TD_TRY(td_yaml_texts(yaml, td_yaml_member(yaml, node, "labelnames"), &declared->label_names));
	if (!*space && !*subsystem)
		return NULL;
	declared->metric.prefix =
		td_arena_printf(yaml->arena, "%s%s%s", space, *space && *subsystem ? "_" : "", subsystem);
	return declared->metric.prefix ? NULL : td_error_nomem();
}

static struct td_error *read_metrics(struct td_yaml *yaml, const yaml_node_t *node, declared_list *metrics)
{
	if (node)
		TD_TRY(td_yaml_check_keys(yaml, node, "counter, gauge, info"));
	for (size_t i = 0; i < td_yaml_pair_count(node); i++) {
		const char *type;
		yaml_node_t *list;
		TD_TRY(td_yaml_pair(yaml, node, i, &type, &list));
		list = td_yaml_member(yaml, node, type);
		for (size_t at = 0; at < td_yaml_list_size(list); at++) {
			struct declared declared = { .metric.type = type };
			TD_TRY(read_metric(yaml, td_yaml_item(yaml, list, at), &declared));
			TD_TRY(td_vec_push(metrics, declared));
		}
	}
	return NULL;
}

/* Beside a type, the name is the config. CSIT counts an event code in user mode only. */
static struct td_error *read_event(struct td_yaml *yaml, const yaml_node_t *node,
				   struct td_counter_event *event)
{
	if (node->type == YAML_SCALAR_NODE) {
		TD_TRY(td_yaml_text(yaml, node, &event->name));
		return td_event_read_identity(yaml, node, event);
	}
	TD_TRY(td_yaml_check_keys(yaml, node, "name, eventcode, umask, type, target, table, exclude_kernel"));
	TD_TRY(td_yaml_required_text(yaml, node, "name", &event->name));
	event->exclude_kernel = td_yaml_member(yaml, node, "eventcode") != NULL;
	TD_TRY(td_event_read_identity(yaml, node, event));
	if (event->type == TD_UNKNOWN)
		return NULL;
	return td_yaml_integer(yaml, td_yaml_member(yaml, node, "name"), &event->config);
}

static void publish_as(struct td_counter_event *event, struct declared *declared)
{
	event->metric = declared->metric;
	event->label_names = declared->label_names;
	declared->used = true;
}

/* A metric goes with the event or table of its name, and the others go together in their order. */
static struct td_error *pair_metrics(struct td_bundle *program, declared_list *metrics)
{
	struct td_counter_event *end = program->events + program->event_count;
	for (struct td_counter_event *event = program->events; event < end; event++)
		td_vec_each(declared, metrics)
			if (!declared->used && !event->metric.name &&
			    (strcmp(declared->metric.name, event->name) == 0 ||
			     strcmp(declared->metric.name, event->table ?: "") == 0))
				publish_as(event, declared);
	for (struct td_counter_event *event = program->events; event < end; event++) {
		td_vec_each(declared, metrics)
			if (!declared->used && !event->metric.name)
				publish_as(event, declared);
		if (!event->metric.name)
			event->metric = (struct td_metric){ event->table ?: event->name, "counter" };
	}
	td_vec_each(declared, metrics)
		if (!declared->used)
			return td_yaml_error(declared->node, "the metric %s has no event",
					     declared->metric.name);
	return NULL;
}

static struct td_error *read_program(struct td_yaml *yaml, const yaml_node_t *node, const char *path,
				     struct td_bundle *program)
{
	bool bpf = strcmp(program->name, "bundle_bpf") == 0;
	const yaml_node_t *code = td_yaml_member(yaml, node, "code");
	if (bpf && !td_yaml_member(yaml, node, "object"))
		return td_yaml_error(
			code ?: node,
			"%s; tdstat loads a compiled object: build one with clang -O2 -g -target bpf -c and "
			"name it in 'object', or write 'object: " TD_BUILT_IN_OBJECT
			"' to count by cpu, pid and comm",
			code ? "'code' holds BCC source" : "'object' is missing");
	TD_TRY(td_yaml_check_keys(yaml, node,
				  bpf ? "name, architecture, metrics, events, object, sample_period, code"
				      : "name, architecture, metrics, events"));
	TD_TRY(td_bundle_read_object(yaml, node, path, program));
	yaml_node_t *events = td_yaml_member(yaml, node, "events");
	program->event_count = td_yaml_list_size(events);
	if (!program->event_count)
		return td_yaml_error(node, "'events' is missing");
	TD_TRY(td_yaml_allocate(yaml, node, program->event_count, sizeof(*program->events),
				&program->events));
	for (size_t i = 0; i < program->event_count; i++)
		TD_TRY(read_event(yaml, td_yaml_item(yaml, events, i), &program->events[i]));
	td_scoped(vec) declared_list metrics = { 0 };
	TD_TRY(read_metrics(yaml, td_yaml_member(yaml, node, "metrics"), &metrics));
	TD_TRY(pair_metrics(program, &metrics));
	// It has one program and one map, so a file that was written for BCC needs only its object named.
	for (size_t i = 0;
	     bpf && strcmp(program->object, TD_BUILT_IN_OBJECT) == 0 && i < program->event_count; i++)
		program->events[i].target = program->events[i].table = NULL;
	return NULL;
}

static struct td_error *read_duration(struct td_yaml *yaml, const yaml_node_t *node, int64_t *duration)
{
	const char *text = "1";
	TD_TRY(td_yaml_text(yaml, node, &text));
	const char *at = text;
	if (!td_decimal_read(&at, strchr(text, '\0'), TD_NS_PER_SECOND, duration) || *at || !*duration)
		return td_yaml_error(node, "'%s' is not a number of seconds", text);
	return NULL;
}

/* Leave in @reason why the program cannot run here, if so. Elsewhere its codes would mean other events. */
static struct td_error *find_obstacle(struct td_yaml *yaml, const yaml_node_t *node, const char *name,
				      struct td_buf *reason)
{
	struct utsname system;
	if (uname(&system) != 0)
		return td_error_errno("cannot tell this machine's architecture");
	const char *architecture = system.machine;
	TD_TRY(td_yaml_optional_text(yaml, node, "architecture", &architecture));
	if (strcmp(name, "bundle_bpf") != 0 && strcmp(name, "bundle_perf_stat") != 0)
		td_buf_puts(reason, "tdstat runs bundle_perf_stat and bundle_bpf");
	else if (strcmp(architecture, system.machine) != 0)
		td_buf_printf(reason, "its architecture is %s, and this machine's is %s", architecture,
			      system.machine);
	return td_buf_check(reason);
}

struct td_error *td_programs_parse(struct td_programs *programs, const char *path, const char *text,
				   size_t size, const struct td_observer *observer)
{
	td_scoped(yaml) struct td_yaml yaml = { &programs->arena };
	yaml_node_t *root;
	TD_TRY(td_yaml_parse(&yaml, text, size, &root));
	const yaml_node_t *scheduler = td_yaml_member(&yaml, root, "scheduler");
	struct td_bundle shared = { .types = TD_BUNDLE_THREAD | TD_BUNDLE_SYSTEM };
	if (scheduler)
		TD_TRY(td_yaml_check_keys(&yaml, scheduler, "duration, sample_period"));
	TD_TRY(read_duration(&yaml, td_yaml_member(&yaml, scheduler, "duration"), &programs->duration));
	TD_TRY(td_yaml_integer(&yaml, td_yaml_member(&yaml, scheduler, "sample_period"),
			       &shared.sample_period));
	yaml_node_t *list = td_yaml_member(&yaml, root, "programs");
	for (size_t i = 0; i < td_yaml_list_size(list); i++) {
		const yaml_node_t *node = td_yaml_item(&yaml, list, i);
		struct td_bundle program = shared;
		TD_TRY(td_yaml_required_text(&yaml, node, "name", &program.name));
		td_scoped(buf) struct td_buf obstacle = { 0 };
		TD_TRY(find_obstacle(&yaml, node, program.name, &obstacle));
		if (obstacle.size) {
			td_warn(observer, "%s: line %zu: skipped %s; %s", path, node->start_mark.line + 1,
				program.name, obstacle.data);
			continue;
		}
		TD_TRY(read_program(&yaml, node, path, &program));
		TD_TRY(td_vec_push(&programs->all, program));
	}
	return programs->all.count
		       ? NULL
		       : td_yaml_error(root,
				       "'programs' has no bundle_perf_stat or bundle_bpf for this machine");
}
