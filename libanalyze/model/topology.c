#include "model/topology.h"

#include "model/database/derived.h"
#include "model/rows.h"

const char *const td_topology_level_names[TD_TOPOLOGY_LEVELS] = { "node", "socket", "core" };

TD_SHAPE(shape, struct td_place, TD_MEMBER(cpu), TD_MEMBER(node), TD_MEMBER(socket), TD_MEMBER(core));

struct td_error *td_model_topology(struct td_model *model, td_topology *topology)
{
	bool derived;
	TD_TRY(td_is_derived(model->sqlite, "td_topology", &derived));
	if (!derived)
		return NULL;
	return td_model_all(model, &shape, topology,
			    "SELECT cpu, node, socket, core FROM td_topology ORDER BY cpu", TD_NO_PARAMETERS);
}

static int64_t group_of(const struct td_place *place, enum td_topology_level level)
{
	return level == TD_NODE ? place->node : level == TD_SOCKET ? place->socket : place->core;
}

int64_t td_topology_group(const td_topology *topology, enum td_topology_level level, int64_t cpu)
{
	size_t at = td_vec_bisect(place, topology, place->cpu < cpu);
	return at < topology->count && topology->at[at].cpu == cpu ? group_of(&topology->at[at], level)
								   : TD_UNKNOWN;
}

struct td_error *td_topology_require(const td_topology *topology, enum td_topology_level level)
{
	td_vec_each(place, topology)
		if (group_of(place, level) != TD_UNKNOWN)
			return NULL;
	return td_error_new(
		TD_E_INVALID,
		"%s does not tell each CPU's %s; save the output of 'lscpu -p' on the traced machine, "
		"and give it with --topology FILE",
		topology->count ? "the topology" : "a trace", td_topology_level_names[level]);
}

struct td_error *td_topology_store(sqlite3 *sqlite, const td_topology *topology, bool temporary)
{
	const char *schema = temporary ? "temp" : "main";
	if (temporary)
		TD_TRY(td_sql_exec(sqlite,
				   "DROP TABLE IF EXISTS temp.td_topology; CREATE TEMP TABLE td_topology"
				   " (cpu INTEGER PRIMARY KEY, node INTEGER, socket INTEGER, core INTEGER)"));
	td_scoped(stmt) sqlite3_stmt *insert = NULL;
	TD_TRY(td_sql_prepare(sqlite, &insert, "REPLACE INTO %s.td_topology VALUES (?, ?, ?, ?)", schema));
	td_vec_each(place, topology)
		TD_TRY(td_sql_run(insert, TD_ROW(td_integer(place->cpu), td_integer_if_known(place->node),
						 td_integer_if_known(place->socket),
						 td_integer_if_known(place->core))));
	int64_t missing;
	TD_TRY(td_sql_integer(
		sqlite, &missing,
		"SELECT min(cpu) FROM cpu_stat WHERE events > 0 AND cpu NOT IN (SELECT cpu FROM %s.td_topology)",
		schema));
	if (missing == TD_UNKNOWN)
		return NULL;
	return td_error_new(
		TD_E_UNSUPPORTED,
		"it lacks CPU %lld, on which the trace has events; is it from the traced machine?",
		(long long)missing);
}
