/* From a request to the file of the page, or the handler and the connection, that answers it. */
#include "base/embedded.h"
#include "model/database/selection.h"
#include "model/host.h"
#include "view/call.h"

#include <td/units.h>

/* Requests queue at desks. Each has its own connection, so a slow question does not hold up the timeline. */
enum desk {
	DESK_TIMELINE,
	DESK_BACKGROUND, // tracks that may take long
	DESK_DETAILS,
	DESK_ANALYSIS,
	DESK_SQL,
	DESKS,
};

enum {
	VIEWED,
	HOST,
	MACHINES,
};

static const struct route {
	const char *path;
	td_view_handler *answer;
	enum desk desk;
} routes[] = {
	{ "api/about", td_view_about, DESK_TIMELINE },
	{ "api/tracks", td_view_tracks, DESK_TIMELINE },
	{ "api/slow-tracks", td_view_tracks, DESK_BACKGROUND },
	{ "api/threads", td_view_threads, DESK_DETAILS },
	{ "api/fields", td_view_fields, DESK_DETAILS },
	{ "api/pick", td_view_pick, DESK_DETAILS },
	{ "api/range", td_view_range, DESK_DETAILS },
	{ "api/events", td_view_events, DESK_DETAILS },
	{ "api/why", td_view_why, DESK_DETAILS },
	{ "api/findings", td_view_findings, DESK_ANALYSIS },
	{ "api/latency", td_view_latency, DESK_ANALYSIS },
	{ "api/sql", td_view_sql, DESK_SQL },
};

struct td_view {
	struct td_view_session *sessions[MACHINES][DESKS];
};

TD_DEFINE_DROP(view, struct td_view, td_view_close)

static struct td_error *check_host(struct td_db *guest, struct td_db *host)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(guest, &history));
	return td_history_add_host(history, host);
}

struct td_error *td_view_open(struct td_db *db, const struct td_view_options *options, struct td_view **view)
{
	struct td_view_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	const struct td_db *empty = db->first_ts == TD_UNKNOWN ? db : ours.host;
	if (empty && empty->first_ts == TD_UNKNOWN)
		return td_error_new(TD_E_NOT_FOUND, "%s: it has no events to show on a timeline",
				    empty->name);
	if (ours.host)
		TD_TRY(check_host(db, ours.host));
	td_scoped(view) struct td_view *made = TD_NEED(calloc(1, sizeof(*made)));
	for (size_t desk = 0; desk < DESKS; desk++) {
		TD_TRY(td_view_session_open(db, ours.configure, &made->sessions[VIEWED][desk]));
		if (ours.host)
			TD_TRY(td_view_session_open(ours.host, NULL, &made->sessions[HOST][desk]));
	}
	*view = td_take(made);
	return NULL;
}

void td_view_close(struct td_view *view)
{
	for (size_t machine = 0; view && machine < MACHINES; machine++)
		for (size_t desk = 0; desk < DESKS; desk++)
			td_view_session_close(view->sessions[machine][desk]);
	free(view);
}

static struct td_error *link_threads(struct td_view_session *session, const char *pids,
				     const struct td_scope *scope, struct td_buf *link)
{
	enum {
		MOST_PINNED = 32
	};
	td_scoped(vec) td_thread_list threads = { 0 };
	TD_TRY(td_model_threads(session->model, &threads));
	size_t found = 0;
	td_vec_each(thread, &threads)
		if (found < MOST_PINNED && td_ranges_hold(&scope->pids, thread->pid))
			td_buf_printf(link, "%s%lld",
				      found++	   ? ","
				      : link->size ? "&pid="
						   : "pid=",
				      (long long)thread->pid);
	return found ? NULL
		     : td_error_new(TD_E_NOT_FOUND, "%s: no thread has the pid %s", session->db->name, pids);
}

struct td_error *td_view_link(struct td_view *view, const char *at, const char *pids, char **fragment)
{
	struct td_view_session *session = view->sessions[VIEWED][DESK_DETAILS];
	const struct td_db *db = session->db;
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(session->db, &(struct td_selection){ .from = at, .pids = pids }, &scope));
	if (at && (scope.from < db->first_ts || scope.from > db->last_ts))
		return td_error_new(TD_E_NOT_FOUND, "%s: %s is outside the trace, which runs from %s to %s",
				    db->name, td_time_text(scope.from, db->ticks).text,
				    td_time_text(db->first_ts, db->ticks).text,
				    td_time_text(db->last_ts, db->ticks).text);
	td_scoped(buf) struct td_buf link = { 0 };
	if (at)
		td_buf_printf(&link, "at=%s", td_time_text(scope.from, db->ticks).text);
	if (pids) {
		pthread_mutex_lock(&session->lock);
		struct td_error *error = link_threads(session, pids, &scope, &link);
		pthread_mutex_unlock(&session->lock);
		TD_TRY(error);
	}
	TD_TRY(td_buf_check(&link));
	return (*fragment = strdup(td_buf_text(&link))) ? NULL : td_error_nomem();
}

static struct td_error *answer_with_page(const char *path, const char **media_type, struct td_buf *out)
{
	static const struct {
		const char *extension, *media_type;
	} types[] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".css", "text/css; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};
	td_scoped(buf) struct td_buf name = { 0 };
	td_buf_printf(&name, "libanalyze/view/page/%s", *path ? path : "index.html");
	TD_TRY(td_buf_check(&name));
	const char *text = td_embedded_text(name.data);
	for (size_t i = 0; text && i < td_countof(types); i++)
		if (strcmp(strrchr(name.data, '.'), types[i].extension) == 0) {
			*media_type = types[i].media_type;
			td_buf_puts(out, text);
			return NULL;
		}
	return td_error_new(TD_E_NOT_FOUND, "the viewer has no such page");
}

static struct td_error *answer_with_handler(struct td_view *view, const struct route *route,
					    const struct td_view_request *request, struct td_buf *out)
{
	const char *machine = request->parameter(request->context, "machine");
	struct td_view_session *viewed = view->sessions[VIEWED][route->desk],
			       *host = view->sessions[HOST][route->desk];
	struct td_view_session *session = machine && strcmp(machine, "host") == 0 ? host : viewed;
	if (!session)
		return td_error_new(TD_E_NOT_FOUND, "no host's trace was given; add --host");
	pthread_mutex_lock(&viewed->lock); // it covers the host's session at the same desk
	viewed->request = session->request = request;
	struct td_error *error = route->answer(&(struct td_view_call){
		session, session->db, session->model, host && session == viewed ? host->db : NULL, out });
	viewed->request = session->request = NULL;
	pthread_mutex_unlock(&viewed->lock);
	return error;
}

struct td_error *td_view_answer(struct td_view *view, const struct td_view_request *request,
				const char **media_type, char **body, size_t *body_size)
{
	struct td_view_request ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), request));
	const struct route *route = routes;
	while (route < routes + td_countof(routes) && strcmp(route->path, ours.path) != 0)
		route++;
	td_scoped(buf) struct td_buf out = { 0 };
	*media_type = "application/json";
	if (route < routes + td_countof(routes))
		TD_TRY(answer_with_handler(view, route, &ours, &out));
	else
		TD_TRY(answer_with_page(ours.path, media_type, &out));
	TD_TRY(td_buf_check(&out));
	*body_size = out.size;
	*body = td_take(out.data);
	return NULL;
}
