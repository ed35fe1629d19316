/* Which node, socket and core each CPU belongs to. */
#pragma once

#include "model/model.h"

enum td_topology_level {
	TD_NODE,
	TD_SOCKET,
	TD_CORE,
	TD_TOPOLOGY_LEVELS,
};

/** "node", "socket" and "core". */
extern const char *const td_topology_level_names[TD_TOPOLOGY_LEVELS];

struct td_place {
	int64_t cpu, node, socket, core; // TD_UNKNOWN where it is not known
};

typedef TD_VEC(struct td_place) td_topology;

/** Append the place of each CPU, in their order. There are none if nobody gave --topology. */
struct td_error *td_model_topology(struct td_model *model, td_topology *topology);
/** The node, socket or core of @cpu, or TD_UNKNOWN. */
int64_t td_topology_group(const td_topology *topology, enum td_topology_level level, int64_t cpu);
/** TD_E_INVALID, with what to do, unless the topology tells this @level. */
struct td_error *td_topology_require(const td_topology *topology, enum td_topology_level level);

/** Store it: for this connection alone if @temporary. It must have every CPU that recorded an event. */
struct td_error *td_topology_store(sqlite3 *sqlite, const td_topology *topology, bool temporary);
