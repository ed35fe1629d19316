#include "analysis/latency/sample_feed.h"

#include "base/times.h"

struct name {
	int64_t ts;
	const char *comm;
};

struct thread {
	int64_t pid, tgid, end_ts;
	const char *comm;
	TD_VEC(struct name) names; // by time
};

static struct td_error *keep_column(struct td_feed *feed, sqlite3_stmt *row, int column, const char **text)
{
	*text = (const char *)sqlite3_column_text(row, column);
	return td_keep_text(&feed->texts, text);
}

static struct td_error *load_threads(struct td_feed *feed)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(feed->db->sqlite, &rows, "SELECT utid, pid, tgid, end_ts, comm FROM thread"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct thread *thread = td_arena_alloc(&feed->arena, sizeof(*thread));
		if (!thread)
			return td_error_nomem();
		thread->pid = td_sql_column_integer(rows, 1);
		thread->tgid = td_sql_column_integer(rows, 2);
		thread->end_ts = td_sql_column_integer(rows, 3);
		TD_TRY(keep_column(feed, rows, 4, &thread->comm));
		TD_TRY(td_map_put(&feed->threads, td_sql_column_integer(rows, 0), thread));
	}
	return error;
}

static struct td_error *load_names(struct td_feed *feed)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(feed->db->sqlite, &rows,
			      "SELECT utid, ts, comm FROM thread_name ORDER BY utid, ts"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct thread *thread = td_map_get(&feed->threads, td_sql_column_integer(rows, 0));
		struct name name = { .ts = td_sql_column_integer(rows, 1) };
		TD_TRY(keep_column(feed, rows, 2, &name.comm));
		if (thread)
			TD_TRY(td_vec_push(&thread->names, name));
	}
	return error;
}

static struct td_error *load_ends(struct td_feed *feed)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		feed->db->sqlite, &rows,
		"SELECT buffer_id, (SELECT max(last_ts) FROM cpu_stat JOIN buffer USING (buffer_id) "
		"WHERE clock_id IS own.clock_id) FROM buffer AS own "
		"WHERE buffer_id IN (SELECT buffer_id FROM cpu_stat WHERE events)"));
	struct td_error *error = NULL;
	feed->only_buffer_id = TD_UNKNOWN;
	while (td_sql_next(rows, &error)) {
		int64_t buffer_id = td_sql_column_integer(rows, 0);
		int64_t *end = td_arena_alloc(&feed->arena, sizeof(*end));
		if (!end)
			return td_error_nomem();
		*end = td_sql_column_integer(rows, 1);
		feed->only_buffer_id = feed->ends.count ? TD_UNKNOWN : buffer_id;
		TD_TRY(td_map_put(&feed->ends, buffer_id, end));
	}
	return error;
}

struct td_error *td_feed_load(struct td_feed *feed)
{
	const struct td_scope *scope = feed->scope;
	feed->selects = scope->from != INT64_MIN || scope->to != INT64_MAX || scope->pids.count ||
			scope->cpus.count || scope->comm || feed->query->name;
	TD_TRY(load_threads(feed));
	TD_TRY(load_names(feed));
	return load_ends(feed);
}

void td_feed_free(struct td_feed *feed)
{
	td_map_each(slot, &feed->threads)
		td_vec_free(&((struct thread *)slot->value)->names);
	td_map_free(&feed->threads);
	td_map_free(&feed->ends);
	td_strings_free(&feed->texts);
	td_arena_free(&feed->arena);
}

static const char *comm_at(const struct thread *thread, int64_t ts)
{
	if (!thread->names.count)
		return thread->comm;
	size_t low = 0, high = thread->names.count;
	if (thread->names.at[high - 1].ts <= ts)
		return thread->names.at[high - 1].comm;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;
		if (thread->names.at[middle].ts <= ts)
			low = middle;
		else
			high = middle;
	}
	return thread->names.at[low].comm;
}

static int64_t time_so_far(const struct td_feed *feed, const struct td_sample *sample,
			   const struct thread *thread)
{
	const int64_t *clock_end = td_map_get(&feed->ends, sample->buffer_id);
	int64_t end = clock_end ? *clock_end : feed->db->last_ts;
	// A thread that has begun to exit has an end_ts, and can still sleep or starve.
	if (thread->end_ts != TD_UNKNOWN && feed->query->kind->source >= TD_FROM_SPANS)
		end = td_min(end, thread->end_ts);
	return end > sample->ts ? td_time_sub(end, sample->ts) : 0;
}

static bool is_selected(const struct td_feed *feed, const struct td_sample *sample)
{
	const struct td_scope *scope = feed->scope;
	const char *name = feed->query->name;
	return sample->ts <= scope->to && td_time_add(sample->ts, sample->dur) >= scope->from &&
	       td_ranges_hold(&scope->pids, sample->pid) && td_ranges_hold(&scope->cpus, sample->cpu) &&
	       (!scope->comm || (sample->comm && td_scope_has_comm(scope, sample->comm))) &&
	       (!name || (sample->name && !sqlite3_strglob(name, sample->name)));
}

struct td_error *td_feed_sample(struct td_feed *feed, struct td_sample *sample, int64_t self_dur)
{
	static const struct thread nobody = { TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN };
	const struct thread *thread = td_map_get(&feed->threads, sample->utid);
	if (!thread)
		thread = &nobody;
	sample->pid = thread->pid;
	sample->tgid = thread->tgid;
	sample->open = sample->dur == TD_UNKNOWN;
	sample->dur = sample->open ? time_so_far(feed, sample, thread) : td_max(sample->dur, 0);
	sample->comm = comm_at(thread, td_time_add(sample->ts, sample->dur));
	if (feed->selects && !is_selected(feed, sample))
		return NULL;
	if (self_dur != TD_UNKNOWN)
		sample->dur = td_max(self_dur, 0);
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
