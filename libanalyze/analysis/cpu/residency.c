#include "analysis/cpu/residency.h"

struct tally {
	struct td_residency *residency;
	struct td_cpu_residency *cpu;
	size_t column; // where the last row ended
	int64_t reached;
};

static void spread(struct tally *tally, int64_t from, int64_t to, double value)
{
	const struct td_columns *columns = &tally->residency->columns;
	for (int64_t time; (time = td_columns_take(columns, &tally->column, &from, to));) {
		tally->cpu->columns[tally->column].sum += value * (double)time;
		tally->cpu->columns[tally->column].known += time;
	}
}

/* Time that no row covers. */
static void skip_to(struct tally *tally, int64_t ts, bool awake)
{
	if (awake && ts > tally->reached) {
		tally->cpu->awake += td_time_sub(ts, tally->reached);
		spread(tally, tally->reached, ts, 0);
	}
	tally->reached = ts;
}

static struct td_error *count_level(void *context, const struct td_cpu_level *level)
{
	struct tally *tally = context;
	bool is_idle_state = tally->residency->series == TD_CPU_IDLE;
	skip_to(tally, level->ts, is_idle_state);
	tally->reached = td_time_add(level->ts, level->dur);
	if (level->value == TD_UNKNOWN || level->quality == TD_CUT || level->dur <= 0)
		return NULL;
	tally->residency->has_values = true;
	spread(tally, level->ts, tally->reached, is_idle_state ? 1 : (double)level->value);
	typeof(tally->cpu->stays) *stays = &tally->cpu->stays;
	size_t at = td_vec_bisect(stay, stays, stay->value < level->value);
	if (at == stays->count || stays->at[at].value != level->value) {
		TD_TRY(td_vec_reserve(stays, stays->count + 1));
		memmove(stays->at + at + 1, stays->at + at, (stays->count++ - at) * sizeof(*stays->at));
		stays->at[at] = (struct td_stay){ level->value };
	}
	stays->at[at].dur = td_time_add(stays->at[at].dur, level->dur);
	stays->at[at].count++;
	return NULL;
}

static struct td_error *measure_cpu(struct td_model *model, struct td_residency *residency,
				    struct td_cpu_residency *cpu)
{
	const struct td_columns *window = &residency->columns;
	struct tally tally = { residency, cpu, .reached = window->from };
	TD_TRY(td_cpu_series_each(model, residency->series, cpu->cpu, window->from, window->to, count_level,
				  &tally));
	skip_to(&tally, window->to, residency->series == TD_CPU_IDLE);
	cpu->unknown = td_time_sub(td_time_sub(window->to, window->from), cpu->awake);
	td_vec_each(stay, &cpu->stays)
		cpu->unknown = td_time_sub(cpu->unknown, stay->dur);
	return NULL;
}

struct td_error *td_residency_measure(struct td_model *model, const struct td_scope *scope,
				      struct td_residency *residency)
{
	td_vec_each(stream, &model->cpus) {
		if (stream->buffer_id != model->main->buffer_id || !td_ranges_hold(&scope->cpus, stream->cpu))
			continue;
		TD_TRY(td_vec_push(&residency->cpus, (struct td_cpu_residency){ stream->cpu }));
		TD_TRY(measure_cpu(model, residency, &residency->cpus.at[residency->cpus.count - 1]));
	}
	return NULL;
}

void td_residency_free(struct td_residency *residency)
{
	td_vec_each(cpu, &residency->cpus)
		td_vec_free(&cpu->stays);
	td_vec_free(&residency->cpus);
}
