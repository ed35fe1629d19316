/* Sources offer events; a bundle is a handful of events, and the columns that follow from them. */
#pragma once

#include "counter/bundle/yaml_file.h"
#include "counter/counts.h"

#include <td/counter.h>

enum td_bundle_type {
	TD_BUNDLE_THREAD = 1 << 0,
	TD_BUNDLE_SYSTEM = 1 << 1,
	TD_BUNDLE_NODE = 1 << 2,
};

/** By bit; a NULL follows the last. */
extern const char *const td_bundle_type_names[];

/** A unit in which perf prints an event, and how many counts make one. */
struct td_event_scale {
	const char *unit;
	int64_t counts;
};

struct td_counter_event {
	const char *name; // in formulas
	const char *const *spellings; // the first that this machine knows is counted; a NULL follows the last
	const char *pmu; // it is opened on each unit whose name starts so; NULL for a core's or the kernel's
	int64_t type, config; // of perf_event_attr, in place of the spellings; or TD_UNKNOWN
	bool exclude_kernel;
	const struct td_event_scale *scales;
	size_t scale_count;
	struct td_metric metric; // what a recording calls it; with no name, by its spelling
	const char *target, *table; // its BPF program and map; NULL for the object's only one
	const char *const *label_names; // the labels to keep; NULL keeps all
};

struct td_event_source {
	const char *name, *description;
	struct td_counter_event *events;
	size_t event_count;
};

struct td_bundle_column {
	const char *name, *formula;
	bool needs_region; // it uses calls or items
	bool needs_seconds;
};

struct td_bundle {
	const char *name, *description, *footer, *source;
	unsigned types; // of enum td_bundle_type
	const char
		*object; // the path of a compiled BPF object, or TD_BUILT_IN_OBJECT; NULL to read perf events
	int64_t sample_period;
	struct td_counter_event *events;
	struct td_bundle_column *columns;
	size_t event_count, column_count;
};

#define TD_BUILT_IN_OBJECT "count.bpf.o"

/** All zeros is empty. */
struct td_bundles {
	TD_VEC(struct td_event_source) sources;
	TD_VEC(struct td_bundle) bundles;
	struct td_arena arena;
};

TD_DEFINE_DROP(bundles, struct td_bundles, td_bundles_free)

/** Add the definitions in a YAML text. BPF objects are found from the folder of @path. */
struct td_error *td_bundles_parse(struct td_bundles *bundles, const char *path, const char *text,
				  size_t size);
/** The error lists the bundles. */
struct td_error *td_bundles_find(const struct td_bundles *bundles, const char *name,
				 const struct td_bundle **bundle);
/** The event that a source has under this name or spelling; or a new one, spelt so, in @arena. */
struct td_error *td_bundles_event(const struct td_bundles *bundles, const char *source, const char *spelling,
				  struct td_arena *arena, struct td_counter_event *event);

/** Read what a mapping says of which event it is: event, eventcode and umask, or type and config. */
struct td_error *td_event_read_identity(struct td_yaml *yaml, const yaml_node_t *node,
					struct td_counter_event *event);
/** Read object and sample_period, where @node has them. */
struct td_error *td_bundle_read_object(struct td_yaml *yaml, const yaml_node_t *node, const char *path,
				       struct td_bundle *bundle);
