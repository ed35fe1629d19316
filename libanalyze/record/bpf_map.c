/* A BPF map's entries as labelled samples. */
#include "counter/parse/map_json.h"
#include "record/bpf_object.h"
#include "record/btf_json.h"

#include <bpf/bpf.h>
#include <errno.h>

enum {
	MAX_PASSES = 8,
};

struct reader {
	const struct td_bpf_hook *hook;
	const char *const *label_names;
	struct td_map_sink sink;
	size_t value_count, stride; // a map that is per CPU has a value for each, aligned to 8 bytes
	bool per_cpu;
};

static bool is_per_cpu(const struct bpf_map *map)
{
	enum bpf_map_type type = bpf_map__type(map);
	return type == BPF_MAP_TYPE_PERCPU_HASH || type == BPF_MAP_TYPE_PERCPU_ARRAY ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH || type == BPF_MAP_TYPE_PERCPU_CGROUP_STORAGE;
}

/* CSIT's files call the comm "name". */
static struct td_error *pick_labels(const char *const *names, const json_t *all, json_t *picked)
{
	for (; *names; names++) {
		json_t *label = json_object_get(all, *names);
		if (!label && strcmp(*names, "name") == 0)
			label = json_object_get(all, "comm");
		if (!label)
			return td_error_new(TD_E_NOT_FOUND,
					    "its key has no member '%s', which labelnames lists", *names);
		if (json_object_set(picked, *names, label) != 0)
			return td_error_nomem();
	}
	return NULL;
}

static struct td_error *add_value(const struct reader *reader, json_t *key, const uint8_t *bytes, size_t cpu)
{
	const struct bpf_map *map = reader->hook->map;
	td_scoped(json) json_t *value = NULL, *labels = json_object(), *picked = json_object();
	TD_TRY(td_btf_json(bpf_object__btf(reader->hook->object), bpf_map__btf_value_type_id(map), bytes,
			   bpf_map__value_size(map), &value));
	TD_TRY(td_map_key_labels(labels, "key", key));
	if (reader->per_cpu)
		TD_TRY(td_label_add_integer(labels, "cpu", (int64_t)cpu));
	if (reader->label_names)
		TD_TRY(pick_labels(reader->label_names, labels, picked));
	return td_map_value_samples(&reader->sink, reader->label_names ? picked : labels, value);
}

static struct td_error *read_entries(const struct reader *reader, size_t *entries)
{
	const struct bpf_map *map = reader->hook->map;
	td_scoped(free) uint8_t *key = TD_NEED(calloc(1, bpf_map__key_size(map)));
	td_scoped(free) uint8_t *values = TD_NEED(calloc(reader->value_count, reader->stride));
	// When a program deletes the entry that the walk is at, the walk starts again.
	td_scoped(strings) struct td_strings seen = { 0 };
	*entries = 0;
	for (uint64_t step = 0; step < (uint64_t)MAX_PASSES * bpf_map__max_entries(map); step++) {
		if (bpf_map_get_next_key(bpf_map__fd(map), step ? key : NULL, key))
			return errno == ENOENT ? NULL : td_error_errno("cannot read it");
		if (td_strings_find(&seen, key, bpf_map__key_size(map)))
			continue;
		if (bpf_map_lookup_elem(bpf_map__fd(map), key, values)) {
			if (errno != ENOENT)
				return td_error_errno("cannot read it");
			continue;
		}
		TD_NEED(td_strings_add(&seen, key, bpf_map__key_size(map)));
		++*entries;
		td_scoped(json) json_t *members = NULL;
		TD_TRY(td_btf_json(bpf_object__btf(reader->hook->object), bpf_map__btf_key_type_id(map), key,
				   bpf_map__key_size(map), &members));
		for (size_t cpu = 0; cpu < reader->value_count; cpu++)
			TD_TRY(add_value(reader, members, values + cpu * reader->stride, cpu));
	}
	return NULL;
}

struct td_error *td_bpf_read(const struct td_counters *counters, const td_bpf_hooks *hooks, size_t event,
			     struct td_metric_sample sample, struct td_counts *counts, bool *full)
{
	const struct td_counter_event *definition = &counters->bundle->events[event];
	const struct bpf_map *map = hooks->at[event].map;
	td_scoped(buf) struct td_buf name = { 0 };
	struct reader reader = {
		.hook = &hooks->at[event],
		.label_names = definition->label_names,
		.sink = { counts, td_event_metric(definition, td_counters_find(counters, event), &name),
			  sample, "field" },
		.per_cpu = is_per_cpu(map),
		.value_count = is_per_cpu(map) ? td_max(libbpf_num_possible_cpus(), 0) : 1,
		.stride = (bpf_map__value_size(map) + 7) / 8 * 8,
	};
	if (!reader.value_count)
		return td_error_errno("cannot tell how many CPUs there are");
	size_t entries = 0;
	TD_TRY(td_buf_check(&name));
	TD_TRY(td_error_wrap(read_entries(&reader, &entries), "map %s", bpf_map__name(map)));
	enum bpf_map_type type = bpf_map__type(map);
	*full = entries >= bpf_map__max_entries(map) && type != BPF_MAP_TYPE_ARRAY &&
		type != BPF_MAP_TYPE_PERCPU_ARRAY;
	return NULL;
}
