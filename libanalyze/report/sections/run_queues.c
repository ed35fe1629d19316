/* How many threads wanted each CPU over time, and each node where the topology is known. */
#include "model/named_sql.h"
#include "model/topology.h"
#include "report/heat_map.h"

enum {
	FULL_DEPTH_AT_LEAST = 3, // so that a CPU with one thread never looks overloaded
};

/** The queue of a CPU, or those of a node together. */
struct queue {
	int64_t id, max_depth;
	double known, unknown, empty, crowded, depth_by_time;
};

typedef TD_VEC(struct queue) queue_list;

static void add_cpu(struct queue *queue, const struct td_cpu_residency *cpu)
{
	queue->unknown += (double)cpu->unknown;
	td_vec_each(stay, &cpu->stays) {
		queue->known += (double)stay->dur;
		queue->depth_by_time += (double)stay->value * (double)stay->dur;
		queue->empty += stay->value == 0 ? (double)stay->dur : 0;
		queue->crowded += stay->value > 1 ? (double)stay->dur : 0;
		queue->max_depth = td_max(queue->max_depth, stay->value);
	}
}

static struct td_error *add_table(struct td_reporter *reporter, const char *unit, const queue_list *queues,
				  const char *command)
{
	const struct td_column columns[] = {
		{ unit },
		{ "mean_depth" },
		{ "max_depth" },
		{ "empty", TD_COLUMN_PERCENT },
		{ "waiting", TD_COLUMN_PERCENT },
		{ "unknown", TD_COLUMN_PERCENT },
	};
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(columns, td_countof(columns), reporter->history->ticks, &table));
	td_vec_each(queue, queues) {
		double percent = 100 / (queue->known + queue->unknown);
		double hundredths =
			(double)(int64_t)(100 * queue->depth_by_time / td_max(queue->known, 1) + 0.5);
		TD_TRY(td_table_add_row(table, TD_ROW(td_integer_if_known(queue->id),
						      queue->known ? td_real(hundredths / 100) : td_null(),
						      queue->known ? td_integer(queue->max_depth) : td_null(),
						      td_real(queue->empty * percent),
						      td_real(queue->crowded * percent),
						      td_real(queue->unknown * percent))));
	}
	TD_TRY(td_table_add_note(table,
				 "Depth counts the threads that ran on or waited for one CPU. Empty, waiting "
				 "(a depth of two or more) and unknown are shares of the whole window."));
	if (strcmp(unit, "node") == 0)
		TD_TRY(td_table_add_note(
			table, "The command needs --topology too, unless the import was given it."));
	struct td_document *document = reporter->document;
	td_document_add(document, (struct td_block){
					  TD_BLOCK_TABLE, td_document_string(document, "by_%s", unit),
					  strcmp(unit, "cpu") ? "By node" : "By CPU", .table = td_take(table),
					  .command = command, .collapsed = strcmp(unit, "cpu") == 0 });
	return NULL;
}

static const char *command_for(struct td_reporter *reporter, const char *query)
{
	td_scoped(buf) struct td_buf where = { 0 }, sql = { 0 };
	td_scope_where(&reporter->scope, &(struct td_scope_columns){ .cpu = "cpu" }, &where);
	td_named_sql(&sql, TD_REPORT_SQL, query, reporter->to, reporter->from, where.data);
	reporter->document->failed |= where.failed || sql.failed;
	return td_report_sql_command(reporter, td_buf_text(&sql));
}

static struct td_error *add_nodes(struct td_reporter *reporter, const struct td_residency *residency)
{
	td_scoped(vec) td_topology topology = { 0 };
	td_scoped(vec) queue_list nodes = { 0 };
	TD_TRY(td_model_topology(reporter->history->model, &topology));
	td_vec_each(cpu, &residency->cpus) {
		int64_t id = td_topology_group(&topology, TD_NODE, cpu->cpu);
		size_t at = 0;
		while (at < nodes.count && nodes.at[at].id != id)
			at++;
		if (id != TD_UNKNOWN && at == nodes.count)
			TD_TRY(td_vec_push(&nodes, (struct queue){ id }));
		if (id != TD_UNKNOWN)
			add_cpu(&nodes.at[at], cpu);
	}
	if (!nodes.count)
		return NULL;
	return add_table(reporter, "node", &nodes, command_for(reporter, "queues by node"));
}

static double deepest_column(const struct td_residency *residency)
{
	double deepest = FULL_DEPTH_AT_LEAST;
	td_vec_each(cpu, &residency->cpus)
		for (size_t i = 0; i < residency->columns.count; i++)
			if (cpu->columns[i].known)
				deepest =
					td_max(deepest, cpu->columns[i].sum / (double)cpu->columns[i].known);
	return deepest;
}

struct td_error *td_report_run_queues(struct td_reporter *reporter)
{
	struct td_document *document = reporter->document;
	if (!reporter->history->has_slices || reporter->to <= reporter->from)
		return NULL;
	td_scoped(residency) struct td_residency residency = { TD_RUNQUEUE, td_heat_map_columns(reporter) };
	td_scoped(error) struct td_error *error =
		td_residency_measure(reporter->history->model, &reporter->scope, &residency);
	if (error ? td_error_code(error) != TD_E_NOT_FOUND : !residency.has_values)
		return td_take(error);
	td_document_section(document, "run_queues", "Run queues");
	if (error) {
		td_document_text(document, "They cannot be shown: %s.", td_error_message(error));
		return NULL;
	}
	if (!reporter->history->has_wakeups)
		td_document_text(document,
				 "The trace has no wakeups, so a woken thread counts only once it runs. "
				 "Record sched_waking to see the whole queue.");
	double full = deepest_column(&residency);
	TD_TRY(td_heat_map_of_series(
		reporter, &residency, full, "Runnable threads over time",
		td_document_string(document,
				   "threads on the CPU or waiting for it: the strongest color is %.0f",
				   full)));
	td_scoped(vec) queue_list cpus = { 0 };
	td_vec_each(cpu, &residency.cpus) {
		TD_TRY(td_vec_push(&cpus, (struct queue){ cpu->cpu }));
		add_cpu(&cpus.at[cpus.count - 1], cpu);
	}
	return add_nodes(reporter, &residency)
		       ?: add_table(reporter, "cpu", &cpus, command_for(reporter, "queues by cpu"));
}
