/* Opening a history: which clock scheduling is on, what was recorded, and what was lost. */
#include "model/history.h"
#include "model/probe.h"

enum {
	SEARCH_EFFORT = 8, // a search costs about as much as reading this many rows
};

static const char *const event_names[TD_HISTORY_EVENTS] = {
	[TD_EVENT_SWITCH] = "sched:sched_switch",
	[TD_EVENT_WAKEUP] = "sched:sched_wakeup",
	[TD_EVENT_MIGRATE] = "sched:sched_migrate_task",
	[TD_EVENT_WAKING] = "sched:sched_waking",
	[TD_EVENT_BLOCK_QUEUE] = "block:block_bio_queue",
	[TD_EVENT_BLOCK_INSERT] = "block:block_rq_insert",
	[TD_EVENT_BLOCK_ISSUE] = "block:block_rq_issue",
	[TD_EVENT_BOOST] = "sched:sched_pi_setprio",
	[TD_EVENT_SLACK_START] = "timer:hrtimer_start",
	[TD_EVENT_TIMER_START] = "timer:hrtimer_start",
	[TD_EVENT_TIMER_EXPIRE] = "timer:hrtimer_expire_entry",
	[TD_EVENT_IDLE] = "power:cpu_idle",
	[TD_EVENT_SOFTIRQ_RAISE] = "irq:softirq_raise",
	[TD_EVENT_SYS_ENTER] = "raw_syscalls:sys_enter",
	[TD_EVENT_FUTEX] = "sys_enter_futex",
	[TD_EVENT_PAGE_FAULT] = "page_fault_user",
	[TD_EVENT_DIRTY_PAUSE] = "balance_dirty_pages",
	[TD_EVENT_DIRTY_FOLIO] = "writeback_dirty_folio",
	[TD_EVENT_DIRTY_PAGE] = "writeback_dirty_page",
	[TD_EVENT_WRITE_BACK] = "writeback_single_inode_start",
	[TD_EVENT_BLOCK_COMPLETE] = "block:block_rq_complete",
	[TD_EVENT_TIMERLAT] = "timerlat",
	[TD_EVENT_THREAD_NOISE] = "thread_noise",
	[TD_EVENT_NOISE] = "sample_threshold",
};

static struct td_error *find_tables(struct td_history *history)
{
	for (size_t event = 0; event < TD_HISTORY_EVENTS; event++) {
		td_scoped(buf) struct td_buf table = { 0 };
		TD_TRY(td_db_event_table(history->db, event_names[event], &table));
		if (table.size)
			history->tables[event] =
				TD_NEED(td_arena_copy(&history->arena, table.data, table.size));
	}
	for (enum td_span_kind kind = 0; kind < TD_SPAN_KIND_COUNT; kind++)
		TD_TRY(td_model_span_summary(history->model, kind, &history->spans[kind]));
	int64_t wakings, wakeups;
	TD_TRY(td_db_event_count(history->db, event_names[TD_EVENT_WAKING], &wakings));
	TD_TRY(td_db_event_count(history->db, event_names[TD_EVENT_WAKEUP], &wakeups));
	history->has_wakings = wakings > 0;
	history->has_wakeups = wakings > 0 || wakeups > 0;
	sqlite3 *sqlite = history->db->sqlite;
	TD_TRY(td_model_meta(history->model, &history->meta));
	history->has_fair_server = strverscmp(history->meta.kernel ?: "", "6.12") >= 0;
	TD_TRY(td_sql_holds(sqlite, &history->misses_switches,
			    "SELECT value FROM stats WHERE name = 'missing_switch'"));
	TD_TRY(td_sql_holds(sqlite, &history->names_timers,
			    "SELECT name NOT GLOB '0x*' FROM span WHERE kind = 'timer'"));
	TD_TRY(td_model_has_table(history->model, "td_timer_sleep", &history->has_timer_sleeps));
	TD_TRY(td_model_has_table(history->model, "td_stop", &history->has_stops));
	return history->has_stops ? td_sql_holds(sqlite, &history->has_stops, "SELECT 1 FROM td_stop") : NULL;
}

/* Without switches, timerlat's samples are all that there is to explain, so their clock is the one. */
static struct td_error *choose_buffer(struct td_history *history)
{
	struct td_model *model = history->model;
	int64_t buffer_id;
	TD_TRY(td_sql_integer(model->sqlite, &buffer_id, "SELECT buffer_id FROM sched_slice LIMIT 1"));
	history->has_slices = buffer_id != TD_UNKNOWN;
	if (!history->has_slices && history->tables[TD_EVENT_TIMERLAT])
		TD_TRY(td_sql_integer(model->sqlite, &buffer_id, "SELECT buffer_id FROM \"%w\" LIMIT 1",
				      history->tables[TD_EVENT_TIMERLAT]));
	model->main = td_model_buffer(model, buffer_id) ?: model->main;
	return NULL;
}

static struct td_error *describe_buffer(struct td_history *history)
{
	struct td_model *model = history->model;
	history->buffer_id = model->main->buffer_id;
	history->ticks = model->main->ticks;
	if (model->main->first_ts != TD_UNKNOWN) {
		history->first_ts = model->main->first_ts;
		history->last_ts = model->main->last_ts;
	}
	td_scoped(buf) struct td_buf sharing = { 0 };
	td_vec_each(buffer, &model->buffers) {
		if (buffer->clock_id != model->main->clock_id)
			history->buffer = model->main->name;
		else
			td_sql_append(&sharing, ", %lld", buffer->buffer_id);
	}
	TD_TRY(td_buf_check(&sharing));
	history->on_clock =
		td_model_sql(model, "buffer_id IN (%lld%s)", history->buffer_id, td_buf_text(&sharing));
	const struct td_slice unknown = { .utid = TD_UNKNOWN, .priority = TD_UNKNOWN };
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id == history->buffer_id)
			TD_TRY(td_vec_push(&history->cpus, (struct td_cpu){ cpu->cpu, cpu->first_ts, unknown,
									    false, TD_UNKNOWN }));
	td_vec_each(gap, &model->gaps)
		if (gap->buffer_id == history->buffer_id)
			TD_TRY(td_vec_push(&history->losses, *gap));
	return NULL;
}

struct td_error *td_history_open(struct td_db *db, struct td_history **history)
{
	td_scoped(history) struct td_history *new = TD_NEED(calloc(1, sizeof(*new)));
	new->db = db;
	TD_TRY(td_model_open(db->sqlite, &new->model));
	new->model->observer = &db->observer;
	TD_TRY(td_model_hold(new->model, &new->lock));
	TD_TRY(find_tables(new));
	TD_TRY(choose_buffer(new));
	TD_TRY(describe_buffer(new));
	*history = td_take(new);
	return NULL;
}

void td_history_close(struct td_history *history)
{
	if (!history)
		return;
	td_history_close(history->host);
	td_reading_end(&history->lock);
	td_model_close(history->model);
	td_map_free(&history->names);
	td_arena_free(&history->arena);
	td_vec_free(&history->reclaims);
	td_vec_free(&history->policy_calls);
	td_vec_free(&history->refills);
	td_vec_free(&history->boosts);
	td_vec_free(&history->cpus);
	td_vec_free(&history->losses);
	free(history);
}

struct td_cpu *td_history_cpu(const struct td_history *history, int64_t number)
{
	size_t at = td_vec_bisect(cpu, &history->cpus, cpu->number < number);
	return at < history->cpus.count && history->cpus.at[at].number == number ? &history->cpus.at[at]
										 : NULL;
}

int64_t td_history_effort(const struct td_history *history)
{
	return history->model->rows_read + SEARCH_EFFORT * history->model->searches;
}
