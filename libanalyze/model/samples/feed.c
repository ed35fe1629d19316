#include "model/samples/feed.h"

#include "base/times.h"
#include "model/model.h"

const struct td_sample td_blank_sample = {
	.ts = TD_UNKNOWN,
	.dur = TD_UNKNOWN,
	.utid = TD_UNKNOWN,
	.cpu = TD_UNKNOWN,
	.priority = TD_UNKNOWN,
	.kernel_stack_id = TD_UNKNOWN,
	.user_stack_id = TD_UNKNOWN,
	.buffer_id = TD_UNKNOWN,
};

static struct td_error *load_threads(struct td_feed *feed)
{
	TD_TRY(td_model_threads(feed->model, &feed->all_threads));
	td_vec_each(thread, &feed->all_threads)
		TD_TRY(td_map_put(&feed->threads, thread->utid, thread));

	TD_TRY(td_model_names(feed->model, &feed->names));
	td_vec_each(name, &feed->names) {
		struct td_thread_row *thread = td_map_get(&feed->threads, name->utid);
		if (thread) {
			thread->comm = name->comm;
			thread->named_from = name->ts;
		}
	}
	return NULL;
}

/* The ends are those of the file, even if the import kept only a window. */
static struct td_error *load_ends(struct td_feed *feed)
{
	td_scoped(map) struct td_map clock_ends = { 0 };
	feed->only_buffer_id = TD_UNKNOWN;
	td_vec_each(cpu, &feed->model->cpus) {
		const struct td_buffer_row *buffer = td_model_buffer(feed->model, cpu->buffer_id);
		if (!buffer || cpu->events <= 0)
			continue;
		int64_t *end = td_map_get(&clock_ends, buffer->clock_id);
		if (!end) {
			end = TD_NEED(td_arena_alloc(&feed->arena, sizeof(*end)));
			TD_TRY(td_map_put(&clock_ends, buffer->clock_id, end));
			*end = cpu->last_ts;
		}
		*end = td_max(*end, cpu->last_ts);
		TD_TRY(td_map_put(&feed->ends, cpu->buffer_id, end));
		feed->only_buffer_id = feed->ends.count == 1 ? cpu->buffer_id : TD_UNKNOWN;
	}
	return NULL;
}

static void td_drop_feed(struct td_feed *feed)
{
	td_vec_free(&feed->names);
	td_map_free(&feed->threads);
	td_map_free(&feed->ends);
	td_arena_free(&feed->arena);
	td_vec_free(&feed->all_threads);
	td_model_close(feed->model);
}

struct td_error *td_samples_visit(struct td_db *db, const struct td_latency_query *query,
				  td_sample_visitor *visit, void *context)
{
	static const struct td_scope everything = { .from = INT64_MIN,
						    .to = INT64_MAX,
						    .buffer_id = TD_UNKNOWN };
	const struct td_scope *scope = query->scope ?: &everything;
	td_scoped(feed) struct td_feed feed = {
		db,
		query,
		scope,
		visit,
		context,
		// A thread that has begun to exit has an end_ts, and can still sleep or starve.
		.ends_with_thread = !(query->kind->traits & TD_KIND_OF_SCHEDULER),
		.selects = scope->from != INT64_MIN || scope->to != INT64_MAX || scope->pids.count ||
			   scope->cpus.count || scope->comm || query->name || query->priorities ||
			   query->only_open,
	};
	TD_TRY(td_model_borrow(db, &feed.model));
	TD_TRY(load_threads(&feed));
	TD_TRY(load_ends(&feed));
	return query->kind->read(&feed);
}

int64_t td_feed_thread_end(const struct td_feed *feed, int64_t utid)
{
	const struct td_thread_row *thread = td_map_get(&feed->threads, utid);
	return thread ? thread->end_ts : TD_UNKNOWN;
}

bool td_feed_is_idle(const struct td_feed *feed, int64_t utid)
{
	const struct td_thread_row *thread = td_map_get(&feed->threads, utid);
	return thread && thread->is_idle;
}

static int64_t time_so_far(const struct td_feed *feed, const struct td_sample *sample,
			   const struct td_thread_row *thread)
{
	const int64_t *clock_end = td_map_get(&feed->ends, sample->buffer_id);
	int64_t end = clock_end ? *clock_end : feed->db->last_ts;
	if (thread->end_ts != TD_UNKNOWN && feed->ends_with_thread)
		end = td_min(end, thread->end_ts);
	return end > sample->ts ? td_time_sub(end, sample->ts) : 0;
}

static bool is_selected(const struct td_feed *feed, const struct td_sample *sample)
{
	const struct td_scope *scope = feed->scope;
	const struct td_latency_query *query = feed->query;
	return td_scope_overlaps(scope, sample->ts, sample->dur) && (sample->open || !query->only_open) &&
	       td_ranges_hold(&scope->pids, sample->pid) && td_ranges_hold(&scope->cpus, sample->cpu) &&
	       (!query->priorities || td_ranges_hold(query->priorities, sample->priority)) &&
	       td_scope_has_comm(scope, sample->comm) &&
	       (!query->name || (sample->name && !sqlite3_strglob(query->name, sample->name)));
}

struct td_error *td_feed_sample(struct td_feed *feed, struct td_sample *sample, int64_t self_dur)
{
	static const struct td_thread_row nobody = {
		.pid = TD_UNKNOWN, .tgid = TD_UNKNOWN, .end_ts = TD_UNKNOWN, .named_from = TD_UNKNOWN
	};
	const struct td_thread_row *thread = td_map_get(&feed->threads, sample->utid) ?: &nobody;
	sample->pid = thread->pid;
	sample->tgid = thread->tgid;
	sample->open = sample->dur == TD_UNKNOWN;
	sample->dur = sample->open ? time_so_far(feed, sample, thread) : td_max(sample->dur, 0);
	int64_t end = td_time_add(sample->ts, sample->dur);
	sample->comm = end >= thread->named_from ? thread->comm : td_name_at(&feed->names, sample->utid, end);
	if (feed->selects && !is_selected(feed, sample))
		return NULL;
	if (self_dur != TD_UNKNOWN)
		sample->dur = td_max(self_dur, 0);
	if (feed->query->over > 0 && sample->dur <= feed->query->over)
		return NULL;
	return feed->visit(feed->context, sample);
}

struct td_error *td_feed_pick_buffer(struct td_feed *feed, const char *table, int64_t preferred,
				     int64_t *buffer_id)
{
	*buffer_id = feed->scope->buffer_id != TD_UNKNOWN ? feed->scope->buffer_id : feed->only_buffer_id;
	if (*buffer_id != TD_UNKNOWN)
		return NULL;
	return td_sql_integer(
		feed->db->sqlite, buffer_id,
		"SELECT buffer_id FROM \"%w\" GROUP BY 1 ORDER BY buffer_id = %lld DESC, count(*) DESC, 1",
		table, preferred);
}

struct td_error *td_feed_losses(const struct td_feed *feed, int64_t buffer_id, int64_t other_id,
				td_loss_list *losses)
{
	td_vec_each(gap, &feed->model->gaps) {
		if (buffer_id == TD_UNKNOWN ? !td_model_on_main_clock(feed->model, gap->buffer_id)
					    : gap->buffer_id != buffer_id && gap->buffer_id != other_id)
			continue;
		if (!losses->count || gap->ts >= losses->at[losses->count - 1].end)
			TD_TRY(td_vec_push(losses, (struct td_loss){ gap->ts, gap->end }));
		struct td_loss *last = &losses->at[losses->count - 1];
		last->end = td_max(last->end, gap->end);
	}
	return NULL;
}

bool td_losses_overlap(const td_loss_list *losses, int64_t ts, int64_t dur)
{
	size_t next = td_vec_bisect(loss, losses, loss->end <= ts);
	return next < losses->count && (dur == TD_UNKNOWN || losses->at[next].ts < td_time_add(ts, dur));
}
