#include "analysis/cpu/cpu_use.h"

#include "analysis/latency/kinds.h"
#include "analysis/latency/latency.h"

struct tally {
	struct td_cpu_use *use;
	struct td_map cpus, threads; // by number, and by utid
	size_t column; // where the last slice ended; the next is seldom far
};

static void td_drop_tally(struct tally *tally)
{
	td_map_free(&tally->cpus);
	td_map_free(&tally->threads);
}

void td_cpu_use_free(struct td_cpu_use *use)
{
	td_vec_free(&use->cpus);
	td_vec_free(&use->threads);
	td_arena_free(&use->arena);
}

static struct td_error *charge_thread(struct tally *tally, const struct td_sample *slice, int64_t time)
{
	struct td_thread_load *thread = td_map_get(&tally->threads, slice->utid);
	if (!thread) {
		thread = TD_NEED(
			td_arena_item(&tally->use->arena, &tally->threads, slice->utid, sizeof(*thread)));
		*thread = (struct td_thread_load){ slice->utid, slice->pid };
		TD_TRY(td_vec_push(&tally->use->threads, thread));
	}
	thread->time = td_time_add(thread->time, time);
	thread->slices++;
	return NULL;
}

static struct td_error *count_slice(void *context, const struct td_sample *slice)
{
	struct tally *tally = context;
	struct td_cpu_load *cpu = td_map_get(&tally->cpus, slice->cpu);
	int64_t from = td_max(slice->ts, tally->use->columns.from);
	int64_t to = td_min(td_time_add(slice->ts, slice->dur), tally->use->columns.to);
	if (!cpu || slice->quality == TD_CUT || to < from)
		return NULL;
	bool busy = slice->pid != 0;
	int64_t time = td_time_sub(to, from);
	cpu->slices += busy;
	td_load_add(&cpu->total, (struct td_load){ busy ? time : 0, time });
	for (int64_t part; (part = td_columns_take(&tally->use->columns, &tally->column, &from, to));)
		td_load_add(&cpu->columns[tally->column], (struct td_load){ busy ? part : 0, part });
	return busy ? charge_thread(tally, slice, time) : NULL;
}

/** Without this, a thread that has a CPU all through the trace would not show at all. */
static struct td_error *count_opening(struct tally *tally, struct td_history *history, struct td_cpu *cpu,
				      struct td_cpu_load *load)
{
	struct td_slice opening;
	TD_TRY(td_history_opening(history, cpu, &opening));
	if (opening.utid == TD_UNKNOWN || opening.cut)
		return NULL;
	struct td_who who;
	TD_TRY(td_history_who(history, opening.utid, opening.end, &who));
	struct td_sample slice = { .ts = opening.ts,
				   .dur = td_time_sub(opening.end, opening.ts),
				   .utid = who.utid,
				   .pid = who.pid,
				   .cpu = cpu->number };
	if (opening.end > tally->use->columns.from && slice.dur)
		TD_TRY(count_slice(tally, &slice));
	load->opening_utid = who.utid;
	load->opening_time = load->total.known;
	return NULL;
}

static struct td_error *add_cpu(struct tally *tally, struct td_history *history, struct td_cpu *cpu)
{
	struct td_cpu_load *load =
		TD_NEED(td_arena_item(&tally->use->arena, &tally->cpus, cpu->number, sizeof(*load)));
	load->number = cpu->number;
	TD_TRY(td_vec_push(&tally->use->cpus, load));
	return count_opening(tally, history, cpu, load);
}

TD_DEFINE_ORDER(busiest_first, struct td_thread_load *,
		td_compare((*b)->time, (*a)->time) ?: td_compare((*a)->utid, (*b)->utid));

struct td_error *td_cpu_use_measure(struct td_history *history, const struct td_scope *scope,
				    struct td_cpu_use *use)
{
	if (scope->buffer_id != TD_UNKNOWN && scope->buffer_id != history->buffer_id)
		return NULL;
	td_scoped(tally) struct tally tally = { use };
	td_vec_each(cpu, &history->cpus)
		if (td_ranges_hold(&scope->cpus, cpu->number))
			TD_TRY(add_cpu(&tally, history, cpu));

	const struct td_latency_kind *run;
	TD_TRY(td_latency_kind_named(td_latency_kinds_of(NULL), "run", &run));
	struct td_scope all_threads = { scope->from, scope->to, .cpus = scope->cpus,
					.buffer_id = scope->buffer_id };
	struct td_latency_query query = { run, &all_threads, .with_idle = true,
					  .unwanted = TD_BY_NAME | TD_BY_PRIORITY };
	TD_TRY(td_samples_visit(history->db, &query, count_slice, &tally));
	td_vec_sort(&use->threads, busiest_first);
	return NULL;
}
