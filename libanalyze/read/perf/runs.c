/*
 * Each CPU's records as runs. A run usually stays where it is in the file. Records that were compressed, or
 * that come in very many short runs, as perf inject writes them, are gathered in a scratch file.
 */
#include "base/file.h"
#include "format/limits.h"
#include "read/perf/perf.h"

#include <inttypes.h>

enum {
	RUN_SIZE = 64 << 10,
	RUNS_IN_FILE = 1 << 17, // beyond one for each RUN_SIZE / 4 bytes
};

struct td_error *td_perf_count_cpus(struct td_perf *perf, uint64_t count)
{
	if (count > TD_MAX_CPUS)
		return td_error_new(TD_E_LIMIT, "%" PRIu64 " CPUs are more than the limit of %d", count,
				    TD_MAX_CPUS);
	while (perf->cpus.count < count)
		TD_TRY(td_vec_push(&perf->cpus, (struct td_perf_cpu){ .last_ts = TD_UNKNOWN }));
	return NULL;
}

static struct td_error *count_run(struct td_perf *perf)
{
	if (++perf->run_count <= TD_PERF_MAX_RUNS)
		return NULL;
	return td_error_new(TD_E_LIMIT, "more than the limit of %d gaps and steps back in time",
			    TD_PERF_MAX_RUNS);
}

static struct td_error *end_run(struct td_perf *perf, struct td_perf_cpu *cpu)
{
	cpu->is_open = false;
	if (!cpu->copied.size)
		return NULL;
	if (perf->scratch < 0)
		TD_TRY(td_scratch_open(td_temporary_folder(), &perf->scratch));
	cpu->runs.at[cpu->runs.count - 1].offset = perf->scratch_size;
	TD_TRY(td_error_wrap(
		td_write_at(perf->scratch, cpu->copied.data, cpu->copied.size, perf->scratch_size),
		"a scratch file in %s", td_temporary_folder()));
	perf->scratch_size += cpu->copied.size;
	td_buf_truncate(&cpu->copied, 0);
	return NULL;
}

static bool are_runs_short(const struct td_perf *perf)
{
	return perf->run_count >= RUNS_IN_FILE + perf->order / (RUN_SIZE / 4);
}

static struct td_error *start_run(struct td_perf *perf, struct td_perf_cpu *cpu, uint64_t offset)
{
	TD_TRY(end_run(perf, cpu));
	TD_TRY(count_run(perf));
	bool stays = offset != TD_PERF_UNPACKED && !are_runs_short(perf);
	cpu->is_open = true;
	return td_vec_push(&cpu->runs,
			   (struct td_perf_run){ perf->now, perf->order, .offset = offset,
						 .kind = stays ? TD_RUN_IN_FILE : TD_RUN_COPIED });
}

static bool can_grow(const struct td_perf *perf, size_t number, uint64_t offset, bool is_timed)
{
	const struct td_perf_cpu *cpu = &perf->cpus.at[number];
	if (!cpu->is_open || (is_timed ? perf->now < cpu->last_ts : perf->now != cpu->last_ts))
		return false;
	const struct td_perf_run *run = &cpu->runs.at[cpu->runs.count - 1];
	if (run->kind == TD_RUN_COPIED)
		return run->size < RUN_SIZE && (perf->last_cpu == (int64_t)number || are_runs_short(perf));
	return perf->last_cpu == (int64_t)number && offset - run->offset < RUN_SIZE;
}

size_t td_perf_room_in_run(const struct td_perf *perf, uint64_t offset)
{
	if (perf->last_cpu == TD_UNKNOWN || !can_grow(perf, perf->last_cpu, offset, true))
		return 0;
	const struct td_perf_cpu *cpu = &perf->cpus.at[perf->last_cpu];
	const struct td_perf_run *run = &cpu->runs.at[cpu->runs.count - 1];
	return run->kind == TD_RUN_IN_FILE ? RUN_SIZE - (offset - run->offset) : 0;
}

void td_perf_lengthen_run(struct td_perf *perf, uint64_t end)
{
	struct td_perf_cpu *cpu = &perf->cpus.at[perf->last_cpu];
	struct td_perf_run *run = &cpu->runs.at[cpu->runs.count - 1];
	cpu->last_ts = perf->now;
	cpu->latest_ts = td_max(cpu->latest_ts, perf->now);
	run->size = end - run->offset;
}

struct td_error *td_perf_add_to_run(struct td_perf *perf, size_t number, const struct td_perf_record *record,
				    uint64_t offset, bool is_timed)
{
	struct td_perf_cpu *cpu = &perf->cpus.at[number];
	if (td_unlikely(!can_grow(perf, number, offset, is_timed)))
		TD_TRY(start_run(perf, cpu, offset));
	struct td_perf_run *run = &cpu->runs.at[cpu->runs.count - 1];
	perf->last_cpu = (int64_t)number;
	td_perf_lengthen_run(perf,
			     (run->kind == TD_RUN_IN_FILE ? offset : run->offset + run->size) + record->size);
	if (run->kind == TD_RUN_IN_FILE)
		return NULL;
	td_buf_add(&cpu->copied, record->data, record->size);
	return td_buf_check(&cpu->copied);
}

struct td_error *td_perf_add_gap(struct td_perf *perf, int64_t cpu, int64_t ts, enum td_gap_kind kind,
				 int64_t lost)
{
	struct td_perf_run gap = { ts, perf->order, .lost = lost, .kind = TD_RUN_GAP, .gap_kind = kind };
	TD_TRY(count_run(perf));
	if (cpu == TD_UNKNOWN)
		return td_vec_push(&perf->gaps, gap);
	TD_TRY(end_run(perf, &perf->cpus.at[cpu]));
	return td_vec_push(&perf->cpus.at[cpu].runs, gap);
}

TD_DEFINE_ORDER(compare_runs, struct td_perf_run, td_compare(a->ts, b->ts) ?: td_compare(a->order, b->order));

/** Any CPU that recorded may have had them. Their count goes to the first. */
static struct td_error *spread_gaps(struct td_perf *perf, struct td_perf_cpu *cpu)
{
	td_vec_each(gap, &perf->gaps) {
		if (!cpu->runs.count && gap->gap_kind != TD_GAP_DAMAGED)
			continue;
		TD_TRY(count_run(perf));
		TD_TRY(td_vec_push(&cpu->runs, *gap));
		gap->lost = gap->lost == TD_UNKNOWN ? TD_UNKNOWN : 0;
	}
	return NULL;
}

struct td_error *td_perf_finish_runs(struct td_perf *perf)
{
	bool has_unplaced_loss = false;
	td_vec_each(gap, &perf->gaps)
		has_unplaced_loss |= gap->lost != TD_UNKNOWN;
	td_vec_each(cpu, &perf->cpus) {
		// The kernel tells of a loss with the next record, so only perf's totals have the last one.
		if (cpu->lost_by_totals > cpu->lost && !has_unplaced_loss)
			TD_TRY(td_perf_add_gap(perf, cpu - perf->cpus.at, INT64_MAX, TD_GAP_DROPPED,
					       cpu->lost_by_totals - cpu->lost));
		TD_TRY(end_run(perf, cpu));
		td_buf_free(&cpu->copied);
		TD_TRY(spread_gaps(perf, cpu));
		td_vec_sort(&cpu->runs, compare_runs);
		td_vec_each(run, &cpu->runs)
			perf->source.size += run->size;
	}
	return NULL;
}
