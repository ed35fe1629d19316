/* Lasting imbalance: threads wait on some CPUs, or on one node, while other CPUs are idle. */
#include "analysis/findings/finders.h"
#include "model/cpu_series.h"
#include "model/suspects.h"
#include "model/topology.h"

#define SHORTEST_STEP (10 * TD_MILLISECONDS)
/* The load balancer looks at every level of a large machine well within this. */
#define LASTING (200 * TD_MILLISECONDS)

/* A CPU that is idle for less than this could not have taken over a thread to any gain. */
#define SHORTEST_IDLE (200 * TD_MICROSECONDS)

enum {
	MOST_STEPS = 1000,
};

/* The time of one CPU within one step. Time that lost events touch is left out. */
struct load {
	int64_t idle, crowded; // with no thread; with threads waiting
	int64_t waiting; // summed over those threads
};

struct grid {
	const struct td_finder_search *search;
	int64_t from, width;
	size_t steps;
	TD_VEC(struct load) loads; // by the CPU's index in the history, and then by step
	td_topology topology;
	size_t cpu; // the index of the one that is being read
};

static struct td_error *add_level(void *context, const struct td_cpu_level *level)
{
	const struct grid *grid = context;
	int64_t depth = level->value;
	if (level->quality == TD_CUT || (depth < 2 && (depth != 0 || level->dur < SHORTEST_IDLE)))
		return NULL;
	for (int64_t at = level->ts, time; at < level->end; at += time) {
		struct load *load =
			&grid->loads.at[grid->cpu * grid->steps + (at - grid->from) / grid->width];
		time = td_min(level->end - at, grid->width - (at - grid->from) % grid->width);
		*(depth ? &load->crowded : &load->idle) += time;
		int64_t waiting;
		if (depth && !__builtin_mul_overflow(time, depth - 1, &waiting))
			load->waiting = td_time_add(load->waiting, waiting);
	}
	return NULL;
}

static void td_drop_grid(struct grid *grid)
{
	td_vec_free(&grid->loads);
	td_vec_free(&grid->topology);
}

/* The CPUs that were crowded, or idle, in one stretch. */
struct side {
	TD_VEC(int64_t) cpus;
	int64_t time; // that threads waited there; that they were idle
};

static void td_drop_side(struct side *side)
{
	td_vec_free(&side->cpus);
}

static bool is_crowded(const struct grid *grid, const struct load *load)
{
	return load->crowded >= grid->width / 2;
}

static bool is_idle(const struct grid *grid, const struct load *load)
{
	return load->idle >= grid->width / 4 * 3;
}

static bool is_uneven(const struct grid *grid, size_t step)
{
	bool crowded = false, idle = false;
	for (size_t at = step; at < grid->loads.count; at += grid->steps) {
		crowded |= is_crowded(grid, &grid->loads.at[at]);
		idle |= is_idle(grid, &grid->loads.at[at]);
	}
	return crowded && idle;
}

static struct td_error *take_sides(const struct grid *grid, size_t first, size_t end, struct side *crowded,
				   struct side *idle)
{
	const struct td_history *history = grid->search->history;
	for (size_t cpu = 0; cpu < history->cpus.count; cpu++) {
		struct load sum = { 0 };
		for (size_t step = first; step < end; step++) {
			const struct load *load = &grid->loads.at[cpu * grid->steps + step];
			sum = (struct load){ sum.idle + load->idle, sum.crowded + load->crowded,
					     td_time_add(sum.waiting, load->waiting) };
		}
		int64_t length = (int64_t)(end - first) * grid->width, number = history->cpus.at[cpu].number;
		bool is_busy = sum.crowded >= length / 3 && sum.crowded > sum.idle;
		if (!is_busy && sum.idle < length / 3 * 2)
			continue;
		if (is_busy && !td_ranges_hold(&grid->search->scope->cpus, number))
			continue;
		struct side *side = is_busy ? crowded : idle;
		side->time = td_time_add(side->time, is_busy ? sum.waiting : sum.idle);
		TD_TRY(td_vec_push(&side->cpus, number));
	}
	return NULL;
}

/* The node that has three quarters of these CPUs; or TD_UNKNOWN. */
static int64_t node_of(const struct grid *grid, const struct side *side)
{
	int64_t leader = TD_UNKNOWN;
	size_t lead = 0, count = 0;
	td_vec_each(cpu, &side->cpus) {
		int64_t node = td_topology_group(&grid->topology, TD_NODE, *cpu);
		leader = lead ? leader : node;
		lead = node == leader ? lead + 1 : lead - 1;
	}
	td_vec_each(cpu, &side->cpus)
		count += td_topology_group(&grid->topology, TD_NODE, *cpu) == leader;
	return count * 4 >= side->cpus.count * 3 ? leader : TD_UNKNOWN;
}

/* "0-3,8" */
static void put_list(struct td_buf *out, const struct side *side)
{
	const int64_t *cpus = side->cpus.at;
	for (size_t first = 0, last; first < side->cpus.count; first = last + 1) {
		for (last = first; last + 1 < side->cpus.count && cpus[last + 1] == cpus[last] + 1;)
			last++;
		td_buf_printf(out, "%s%" PRId64, first ? "," : "", cpus[first]);
		if (last > first)
			td_buf_printf(out, "-%" PRId64, cpus[last]);
	}
}

static void put_side(struct td_buf *out, const struct side *side, int64_t node)
{
	if (node != TD_UNKNOWN)
		td_buf_printf(out, "node %" PRId64 " (", node);
	td_buf_puts(out, side->cpus.count > 1 ? "CPUs " : "CPU ");
	put_list(out, side);
	td_buf_puts(out, node != TD_UNKNOWN ? ")" : "");
}

/* A throttled thread counts as waiting, though no other CPU could run it. */
static bool is_throttling(const struct td_findings *findings, const struct side *crowded, int64_t ts,
			  int64_t end)
{
	size_t explained = 0;
	td_vec_each(cpu, &crowded->cpus) {
		bool throttled = false;
		td_vec_each(finding, &findings->list)
			throttled |= finding->kind == &td_throttling_kind && finding->cpu == *cpu &&
				     finding->ts < end && td_time_add(finding->ts, finding->dur) > ts;
		explained += throttled;
	}
	return explained == crowded->cpus.count;
}

static struct td_error *report(const struct grid *grid, size_t first, size_t last)
{
	const struct td_finder_search *search = grid->search;
	const struct td_history *history = search->history;
	td_scoped(side) struct side crowded = { 0 };
	td_scoped(side) struct side idle = { 0 };
	TD_TRY(take_sides(grid, first, last + 1, &crowded, &idle));
	int64_t ts = grid->from + (int64_t)first * grid->width,
		dur = (int64_t)(last + 1 - first) * grid->width;
	if (!idle.cpus.count || is_throttling(search->findings, &crowded, ts, ts + dur))
		return NULL;
	int64_t busy_node = node_of(grid, &crowded), idle_node = node_of(grid, &idle);
	bool of_nodes = busy_node != TD_UNKNOWN && idle_node != TD_UNKNOWN && busy_node != idle_node;
	bool weighty = crowded.cpus.count > 1 || crowded.time >= TD_NS_PER_SECOND;
	struct td_finding *finding,
		occurrence = td_finding_of(&td_imbalance_kind,
					   weighty ? TD_SEVERITY_WARNING : TD_SEVERITY_INFO, ts, dur);
	occurrence.cpu = crowded.cpus.count == 1 ? crowded.cpus.at[0] : TD_UNKNOWN;
	occurrence.harm = td_imbalance_kind.weight * (double)td_min(crowded.time, idle.time);
	TD_TRY(td_findings_count(search->findings, &occurrence, of_nodes ? "nodes" : "cpus", &finding));
	if (!finding)
		return NULL;

	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, "For %s, threads waited on ", td_dur_of(history, dur));
	put_side(&words.text, &crowded, of_nodes ? busy_node : TD_UNKNOWN);
	td_buf_puts(&words.text, " while ");
	put_side(&words.text, &idle, of_nodes ? idle_node : TD_UNKNOWN);
	td_buf_printf(&words.text, " %s mostly idle.", idle.cpus.count > 1 && !of_nodes ? "were" : "was");
	td_buf_printf(
		&words.evidence,
		"From %s to %s, they waited for %s in all, and those other CPUs were idle for %s in all. "
		"Affinity, a cpuset or isolated CPUs may be the reason, which the trace does not record.",
		td_time_of(history, ts), td_time_of(history, ts + dur), td_dur_of(history, crowded.time),
		td_dur_of(history, idle.time));
	td_put_tdwhy(&words.command, history);
	td_buf_puts(&words.command, " --waits --cpu ");
	put_list(&words.command, &crowded);
	td_buf_printf(&words.command, " --from %s --to %s", td_time_of(history, ts),
		      td_time_of(history, ts + dur));
	return td_finding_tell(search->findings, finding, &words);
}

static struct td_error *read_grid(struct grid *grid)
{
	struct td_history *history = grid->search->history;
	TD_TRY(td_model_topology(history->model, &grid->topology));
	TD_TRY(td_vec_extend(&grid->loads, history->cpus.count * grid->steps));
	int64_t to = td_time_add(grid->from, grid->width * (int64_t)grid->steps);
	for (grid->cpu = 0; grid->cpu < history->cpus.count; grid->cpu++)
		TD_TRY(td_cpu_series_each(history->model, TD_RUNQUEUE, history->cpus.at[grid->cpu].number,
					  grid->from, to, add_level, grid));
	return NULL;
}

static struct td_error *find_imbalance(const struct td_finder_search *search)
{
	struct td_history *history = search->history;
	int64_t from = td_max(search->scope->from, history->first_ts);
	int64_t span = td_time_sub(td_min(search->scope->to, history->last_ts), from);
	if (span < LASTING || history->cpus.count < 2 || !history->has_slices ||
	    td_scope_names_threads(search->scope))
		return NULL;
	bool derived;
	TD_TRY(td_model_has_table(history->model, "td_runqueue", &derived));
	if (!derived)
		return td_findings_note(search->findings,
					"This database has no run queues, so imbalance was not "
					"looked for, nor frozen threads; import the trace again.");
	int64_t width = td_max(SHORTEST_STEP, span / MOST_STEPS);
	td_scoped(grid) struct grid grid = { search, from, width, (size_t)(span / width) };
	TD_TRY(read_grid(&grid));
	// One even step between uneven ones does not end a stretch.
	for (size_t first = 0, last; first < grid.steps; first = last + 1) {
		last = first;
		if (!is_uneven(&grid, first))
			continue;
		for (size_t next = first + 1; next < grid.steps && next <= last + 2; next++)
			last = is_uneven(&grid, next) ? next : last;
		if ((int64_t)(last + 1 - first) * width >= LASTING)
			TD_TRY(report(&grid, first, last));
	}
	return NULL;
}

const struct td_finding_kind td_imbalance_kind = { "load_imbalance", "Run queues out of balance", 0.25,
						   find_imbalance };
