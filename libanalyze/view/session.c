#include "view/session.h"

#include "base/times.h"
#include "sql/functions.h"

enum {
	SQL_STEPS_BETWEEN_CHECKS = 20000,
	NS_BETWEEN_CHECKS = 5000000,
};

static int is_abandoned(void *context)
{
	struct td_view_session *session = context;
	const struct td_view_request *request = session->request;
	int64_t now = td_clock_now(CLOCK_MONOTONIC);
	if (!request || !request->abandoned || now - session->asked_at < NS_BETWEEN_CHECKS)
		return false;
	bool abandoned = request->abandoned(request->context);
	if (!abandoned)
		session->asked_at = now;
	return abandoned;
}

static bool may_go_on(void *context, uint64_t done, uint64_t total)
{
	(void)done, (void)total;
	return !is_abandoned(context);
}

TD_DEFINE_DROP(session, struct td_view_session, td_view_session_close)

struct td_error *td_view_session_open(struct td_db *db, struct td_error *(*configure)(struct td_db *db),
				      struct td_view_session **session)
{
	td_scoped(session) struct td_view_session *made = TD_NEED(calloc(1, sizeof(*made)));
	pthread_mutex_init(&made->lock, NULL);
	struct td_observer observer = { .progress = may_go_on, .context = made };
	TD_TRY(td_db_open_file(db->path, db->name, &TD_OPTIONS(td_open_options, .observer = observer),
			       &made->db));
	TD_TRY(td_sql_register_functions(made->db->sqlite, &made->db->observer, &made->db->resolver));
	if (configure)
		TD_TRY(configure(made->db));
	sqlite3_progress_handler(made->db->sqlite, SQL_STEPS_BETWEEN_CHECKS, is_abandoned, made);
	TD_TRY(td_db_blame(db, td_model_open(made->db->sqlite, &made->model)));
	*session = td_take(made);
	return NULL;
}

void td_view_session_close(struct td_view_session *session)
{
	if (!session)
		return;
	td_vec_free(&session->sample_lanes);
	td_vec_free(&session->events);
	td_map_free(&session->threads);
	td_arena_free(&session->arena);
	td_model_close(session->model);
	td_db_close(session->db);
	pthread_mutex_destroy(&session->lock);
	free(session);
}

static struct td_error *read_thread(struct td_model *model, int64_t utid, int64_t ts,
				    struct td_view_thread *thread)
{
	TD_TRY(td_model_thread_at(model, utid, ts, &thread->row));
	td_scoped(buf) struct td_buf label = { 0 };
	td_buf_puts(&label, thread->row.comm ?: "<...>");
	if (thread->row.pid != TD_UNKNOWN)
		td_buf_printf(&label, " (%lld)", (long long)thread->row.pid);
	TD_TRY(td_buf_check(&label));
	thread->label = TD_NEED(td_strings_add(&model->texts, label.data, label.size))->text;
	return NULL;
}

struct td_error *td_view_thread(struct td_view_session *session, int64_t utid, int64_t ts,
				const struct td_view_thread **thread)
{
	struct td_view_thread *known =
		TD_NEED(td_arena_item(&session->arena, &session->threads, utid, sizeof(*known)));
	*thread = known;
	const struct td_thread_row *row = &known->row;
	if (known->label && ts >= row->named_from &&
	    (row->named_until == TD_UNKNOWN || ts < row->named_until))
		return NULL;
	known->label = NULL;
	return read_thread(session->model, utid, ts, known);
}

struct td_error *td_view_event_readers(struct td_view_session *session, const td_event_readers **readers)
{
	*readers = &session->events;
	struct td_error *error =
		session->events.count ? NULL : td_model_event_readers(session->model, &session->events);
	if (error)
		session->events.count = 0;
	return error;
}
