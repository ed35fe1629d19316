/* bpftrace -f json: a message for each map that it prints, {"type": "map", "data": {"@name": ...}}. */
#include "counter/parse/bpftrace_maps.h"
#include "counter/parse/json_values.h"

static const char *const type_names[TD_BPFTRACE_TYPE_COUNT] = {
	[TD_BPFTRACE_MAP] = "map",
	[TD_BPFTRACE_HIST] = "hist",
	[TD_BPFTRACE_STATS] = "stats",
	[TD_BPFTRACE_TSERIES] = "tseries",
};

/* TD_BPFTRACE_TYPE_COUNT for a message that holds no map. */
static enum td_bpftrace_type type_named(const char *name, size_t size)
{
	enum td_bpftrace_type type = 0;
	while (type < TD_BPFTRACE_TYPE_COUNT &&
	       (strlen(type_names[type]) != size || !td_after(name, type_names[type])))
		type++;
	return type;
}

static bool is_one_stats(const json_t *value)
{
	const json_t *count = json_object_get(value, "count");
	return count && !json_is_object(count) && json_object_get(value, "average") &&
	       json_object_get(value, "total");
}

static struct td_error *add_map(struct td_bpftrace_maps *maps, enum td_bpftrace_type type, const char *name,
				json_t *map)
{
	TD_TRY(td_bpftrace_begin_print(maps, name));
	if (!json_is_object(map) || (type == TD_BPFTRACE_STATS && is_one_stats(map)))
		return td_bpftrace_add(maps, type, NULL, map);
	const char *key;
	json_t *value;
	json_object_foreach(map, key, value)
		TD_TRY(td_bpftrace_add(maps, type, key, value));
	return NULL;
}

static struct td_error *add_message(void *context, json_t *message)
{
	struct td_bpftrace_maps *maps = context;
	json_t *map, *data = json_object_get(message, "data");
	const char *type_name = json_string_value(json_object_get(message, "type")) ?: "", *name;
	if (strcmp(type_name, "lost_events") == 0)
		td_bpftrace_note_loss(maps);
	enum td_bpftrace_type type = type_named(type_name, strlen(type_name));
	const char *first = json_object_iter_key(json_object_iter(data));
	if (type == TD_BPFTRACE_TYPE_COUNT && first && *first == '@')
		return td_error_new(TD_E_UNSUPPORTED,
				    "the map %s has the type '%s', which is not map, hist, stats or tseries",
				    first, type_name);
	if (type == TD_BPFTRACE_TYPE_COUNT)
		return NULL;
	if (!json_is_object(data))
		return td_error_new(TD_E_CORRUPT, "a message of type %s has no maps in its \"data\"",
				    type_name);
	json_object_foreach(data, name, map)
		TD_TRY(td_error_wrap(add_map(maps, type, name, map), "%s", name));
	return NULL;
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(bpftrace_maps) struct td_bpftrace_maps maps = { 0 };
	TD_TRY(td_bpftrace_begin(&maps, file, counts));
	TD_TRY(td_json_each(file, text, &(struct td_json_visitor){ add_message, .context = &maps }));
	return td_bpftrace_finish(&maps);
}

static bool recognise(const char *text)
{
	for (const char *at = text; (at = strstr(at, "\"type\""));) {
		at += strlen("\"type\"");
		at += strspn(at, ": \t\n");
		if (td_after(at, "\"attached_probes\"") ||
		    (*at == '"' && type_named(at + 1, strcspn(at + 1, "\"")) != TD_BPFTRACE_TYPE_COUNT))
			return true;
	}
	return false;
}

const struct td_counter_format td_bpftrace_format = { true, recognise, parse };
