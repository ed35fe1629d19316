/* Counting samples into their groups. */
#include "analysis/latency/group_keys.h"
#include "analysis/latency/percentiles.h"
#include "base/text.h"
#include "base/times.h"
#include "model/model.h"
#include "model/threads.h"

/* What is known of a group only during the visit, whose texts it points at. */
struct tally {
	int64_t named_ts; // the end of the sample that gave the group its comm
	const char *comm;
	struct td_periods periods;
};

struct collector {
	struct td_grouping grouping;
	TD_VEC(struct tally) tallies; // by the index of their group
	int64_t buffer_id;
};

static void td_drop_collector(struct collector *collector)
{
	td_grouping_free(&collector->grouping);
	td_vec_each(tally, &collector->tallies)
		td_periods_free(&tally->periods);
	td_vec_free(&collector->tallies);
}

/* A thread's group has the comm of the sample that ended last. */
static struct td_error *rename_group(struct td_groups *groups, struct td_group *group, struct tally *tally,
				     const struct td_sample *sample)
{
	int64_t end = td_time_add(sample->ts, sample->dur);
	if (end < tally->named_ts)
		return NULL;
	tally->named_ts = end;
	if (tally->comm == sample->comm)
		return NULL;
	group->comm = tally->comm = sample->comm;
	return td_keep_text(&groups->texts, &group->comm);
}

static struct td_error *count_finished(struct td_group *group, const struct td_sample *sample)
{
	struct td_figures *figures = &group->figures;
	figures->min = figures->count++ ? td_min(figures->min, sample->dur) : sample->dur;
	figures->inferred += sample->quality == TD_INFERRED;
	figures->total = td_time_add(figures->total, sample->dur);
	if (sample->dur > figures->max || (sample->dur == figures->max && sample->ts < figures->max_ts)) {
		figures->max = sample->dur;
		figures->max_ts = sample->ts;
	}
	if (sample->values && sample->values->amount != TD_UNKNOWN)
		figures->sum = td_time_add(figures->sum, sample->values->amount);
	return td_vec_push(&group->durations, sample->dur);
}

static struct td_error *collect(void *context, const struct td_sample *sample)
{
	struct collector *collector = context;
	const struct td_latency_query *query = collector->grouping.query;
	struct td_groups *groups = collector->grouping.groups;
	if (query->watch)
		TD_TRY(query->watch(query->watcher, sample));
	if (sample->match == TD_LONE_END && collector->grouping.keys & TD_BY_FIELDS) {
		groups->stray_ends++;
		return NULL;
	}
	size_t index = 0;
	TD_TRY(td_grouping_find(&collector->grouping, sample, &index));
	if (index == collector->tallies.count) {
		TD_TRY(td_vec_push(&collector->tallies, (struct tally){ .named_ts = INT64_MIN }));
		collector->buffer_id = sample->buffer_id;
	}
	struct td_group *group = &groups->all.at[index];
	struct tally *tally = &collector->tallies.at[index];
	if (collector->grouping.keys & TD_BY_PID)
		TD_TRY(rename_group(groups, group, tally, sample));

	struct td_figures *figures = &group->figures;
	figures->unmatched_starts += sample->match == TD_LONE_START;
	figures->unmatched_ends += sample->match == TD_LONE_END;
	if (!td_sample_is_interval(sample))
		return NULL;
	if (sample->quality == TD_CUT) {
		figures->cut++;
		return NULL;
	}
	figures->missed += query->deadline > 0 && sample->dur > query->deadline;
	if (sample->cycle)
		TD_TRY(td_periods_add(&tally->periods, sample->cycle));
	if (sample->open) {
		figures->open++;
		figures->open_max = td_max(figures->open_max, sample->dur);
	}
	if (sample->open && !query->only_open)
		return td_samples_add(&groups->open, sample);
	if (query->worst)
		TD_TRY(td_samples_offer(&groups->worst, sample, query->worst));
	return count_finished(group, sample);
}

static void finish_figures(struct td_group *group, struct tally *tally)
{
	struct td_figures *figures = &group->figures;
	td_figures_rank(figures, group->durations.at, group->durations.count);
	if (figures->count)
		figures->mean = td_time_add(figures->total, figures->count / 2) / figures->count;
	td_periods_figure(&tally->periods, figures);
}

/* A process goes by the last name of its main thread. */
static struct td_error *name_processes(struct td_model *model, struct td_groups *groups)
{
	td_scoped(vec) td_thread_list threads = { 0 };
	td_scoped(map) struct td_map names = { 0 };
	TD_TRY(td_model_threads(model, &threads));
	td_vec_each(thread, &threads)
		if (thread->pid == thread->tgid && thread->comm)
			TD_TRY(td_map_put(&names, thread->tgid,
					  (void *)(thread->tgid ? thread->comm : "<idle>")));
	td_vec_each(group, &groups->all) {
		group->comm = td_map_get(&names, group->tgid);
		TD_TRY(td_keep_text(&groups->texts, &group->comm));
	}
	return NULL;
}

int td_value_order(struct td_value a, struct td_value b)
{
	if (a.type != b.type)
		return td_compare(a.type, b.type);
	if (a.type == TD_TEXT)
		return strcmp(a.text, b.text);
	return a.type == TD_REAL ? td_compare(a.real, b.real) : td_compare(a.integer, b.integer);
}

int td_group_key_order(const struct td_group *a, const struct td_group *b)
{
	const int orders[] = {
		td_compare(a->utid, b->utid),
		td_compare(a->tgid, b->tgid),
		td_compare(a->node, b->node),
		td_compare(a->socket, b->socket),
		td_compare(a->core, b->core),
		td_compare(a->cpu, b->cpu),
		td_compare(a->priority, b->priority),
		a->utid == TD_UNKNOWN ? td_text_compare(a->comm, b->comm) : 0,
		td_text_compare(a->name, b->name),
		td_text_compare(a->stack, b->stack),
		td_text_compare(a->caller, b->caller),
	};
	int order = 0;
	for (size_t i = 0; !order && i < td_countof(orders); i++)
		order = orders[i];
	for (size_t i = 0; !order && i < TD_MAX_FIELDS; i++)
		order = td_value_order(a->fields[i], b->fields[i]);
	return order;
}

static int worst_first(const void *left, const void *right)
{
	const struct td_group *a = left, *b = right;
	int order = td_compare(b->figures.max, a->figures.max);
	order = order ?: td_compare(b->figures.open_max, a->figures.open_max);
	order = order ?: td_group_key_order(a, b);
	order = order ?: td_text_compare(a->comm, b->comm);
	return order ?: td_compare(a->ts, b->ts);
}

struct td_error *td_groups_collect(struct td_db *db, const struct td_latency_query *query, unsigned keys,
				   struct td_groups *groups)
{
	td_scoped(collector) struct collector collector = { { db, query, keys, groups },
							    .buffer_id = TD_UNKNOWN };
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_model_borrow(db, &model));
	TD_TRY(td_grouping_start(&collector.grouping, model));
	unsigned wanted = keys | (query->watch ? TD_BY_PRIORITY : 0) | (keys & TD_BY_PLACE ? TD_BY_CPU : 0);
	struct td_latency_query narrowed = *query;
	narrowed.unwanted = (query->worst ? query->unwanted : ~0U) & ~wanted;
	narrowed.callers |= (keys & TD_BY_CALLER) != 0;
	TD_TRY(td_samples_visit(db, &narrowed, collect, &collector));
	for (size_t i = 0; i < collector.tallies.count; i++)
		finish_figures(&groups->all.at[i], &collector.tallies.at[i]);
	if ((keys & (TD_BY_TGID | TD_BY_PID | TD_BY_COMM)) == TD_BY_TGID)
		TD_TRY(name_processes(model, groups));
	const struct td_buffer_row *buffer = td_model_buffer(model, collector.buffer_id);
	groups->ticks = !(query->kind->traits & TD_KIND_MEASURED) && (buffer ? buffer->ticks : db->ticks);
	td_vec_sort(&groups->all, worst_first);
	td_samples_keep_longest(&groups->worst, query->worst);
	td_samples_keep_longest(&groups->open, SIZE_MAX);
	return NULL;
}

void td_groups_free(struct td_groups *groups)
{
	td_vec_each(group, &groups->all)
		td_vec_free(&group->durations);
	td_vec_free(&groups->all);
	td_samples_free(&groups->worst);
	td_samples_free(&groups->open);
	td_strings_free(&groups->texts);
}
