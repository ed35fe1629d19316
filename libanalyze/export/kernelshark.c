/*
 * A session for KernelShark 2. It names the trace.dat, and places its markers by row: KernelShark has a row
 * for each event in merge order, and one just before each event that follows a loss. It crashes on a session
 * that names an instance, so only the top buffer is shown.
 */
#include "analysis/latency/latency.h"
#include "base/file.h"
#include "base/times.h"
#include "export/formats.h"
#include "model/database/source.h"
#include "model/event_stream.h"
#include "model/whole_window.h"
#include "read/trace.h"

#include <fcntl.h>
#include <jansson.h>
#include <sys/stat.h>

enum {
	FIRST_EID = 1,
	LOSS_ROW_LEAD = 10, // nanoseconds by which the row of a loss comes before the next event
	TOP_BUFFER = 0,
	BINS = 1024,
	WINDOW_WIDTH = 1280,
	GRAPH_HEIGHT = 500,
	TABLE_HEIGHT = 300,
	ROWS_ABOVE_MARKER = 3,
	ALL_VIEWS = 7, // a filter mask: the table, the graph and the event list
};

struct view {
	int64_t from, to;
	int64_t pid; // whose plot is shown, or TD_UNKNOWN
	int64_t first_row, last_row;
};

static struct td_error *find_worst(const struct td_export_job *job, struct view *view)
{
	struct td_db *db = job->db;
	struct td_scope scope = job->scope;
	scope.buffer_id = TOP_BUFFER;
	struct td_latency_query query = { .scope = &scope, .worst = 1 };
	TD_TRY(td_latency_kind_named(td_latency_kinds_of(db), job->options.kind ?: "runq", &query.kind));
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_kind_advice(db, query.kind, &advice));
	if (advice.size)
		return td_error_new(TD_E_NOT_FOUND, "%s: give a window with --from and --to alone: %s",
				    db->name, advice.data);
	td_scoped(groups) struct td_groups groups = { 0 };
	TD_TRY(td_groups_collect(db, &query, 0, &groups));
	const struct td_sample *worst = groups.worst.all.count ? groups.worst.all.at : NULL;
	// A thread that starves has no finished wait; but one that sleeps on is in no trouble.
	if (query.kind->traits & TD_KIND_WAIT && groups.open.all.count &&
	    (!worst || groups.open.all.at->dur > worst->dur))
		worst = groups.open.all.at;
	if (!worst)
		return td_error_new(TD_E_NOT_FOUND, "%s: the selection has no delay of the kind %s; widen it",
				    db->name, query.kind->name);
	*view = (struct view){ worst->ts, td_time_add(worst->ts, worst->dur), worst->pid };
	return NULL;
}

static bool has_instances(const struct td_model *model)
{
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id != TOP_BUFFER && cpu->events > 0)
			return true;
	return false;
}

/* An eid counts the events of all buffers, even those that the import left out. */
static struct td_error *count_events_before(struct td_db *db, struct td_model *model,
					    const struct td_stored_event *event, int64_t *count)
{
	*count = td_time_sub(event->eid, FIRST_EID);
	if (!has_instances(model))
		return NULL;
	if (db->selection)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s holds only a part of its trace; export from the trace.dat", db->name);
	return td_model_count_earlier_events(model, TOP_BUFFER, event->ts, event->eid, count);
}

/** The row of the view's first event, or of its last. */
static struct td_error *find_row(struct td_db *db, struct td_stored_types *types, const struct view *view,
				 bool last, int64_t *row)
{
	const struct td_scope window = { view->from, view->to, .buffer_id = TOP_BUFFER };
	td_scoped(event_stream) struct td_event_stream *stream = NULL;
	td_scoped(arena) struct td_arena arena = { 0 };
	struct td_stored_event event;
	TD_TRY(td_event_stream_open(db, types, &window, last, &stream));
	TD_TRY(td_event_stream_next(stream, &arena, &event));
	if (!event.type)
		return td_error_new(TD_E_NOT_FOUND,
				    "%s: there is no event to put a marker on; widen the window", db->name);
	int64_t events, losses;
	TD_TRY(count_events_before(db, types->model, &event, &events));
	TD_TRY(td_model_count_ended_gaps(types->model, TOP_BUFFER, td_time_add(event.ts, LOSS_ROW_LEAD),
					 &losses));
	*row = td_time_add(events, losses);
	return NULL;
}

static struct td_error *choose_view(const struct td_export_job *job, struct td_stored_types *types,
				    struct view *view)
{
	const struct td_selection *selection = &job->options.selection;
	struct td_db *db = job->db;
	if ((selection->from || selection->to) && !selection->pids && !selection->comm && !job->options.kind)
		*view = (struct view){ td_max(job->scope.from, db->first_ts),
				       td_min(job->scope.to, db->last_ts), TD_UNKNOWN };
	else
		TD_TRY(find_worst(job, view));
	TD_TRY(td_stored_types_select(db, types, NULL));
	TD_TRY(find_row(db, types, view, false, &view->first_row));
	return find_row(db, types, view, true, &view->last_row);
}

static struct td_error *list_cpus(const struct td_export_job *job, const struct td_model *model, json_t *cpus)
{
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id == TOP_BUFFER && cpu->events > 0 &&
		    td_ranges_hold(&job->scope.cpus, cpu->cpu) &&
		    json_array_append_new(cpus, json_integer(cpu->cpu)))
			return td_error_nomem();
	return NULL;
}

static json_t *make_stream(const struct view *view, json_t *file, json_t *cpus)
{
	json_t *filters = json_pack("{ss si}", "type", "kshark.config.filter", "filter mask", ALL_VIEWS);
	json_t *plugins = json_pack("{ss s[[sb][sb]]}", "type", "kshark.config.plugins", "registered",
				    "sched_events", true, "missed_events", true);
	json_t *tasks = view->pid > 0 ? json_pack("[I]", (json_int_t)view->pid) : json_array();
	return json_pack("{ss si sO so so sO so}", "type", "kshark.config.stream", "stream id", 0, "data",
			 file, "filters", filters, "plugins", plugins, "CPUPlots", cpus, "TaskPlots", tasks);
}

/* Fail unless @path is the very trace.dat that @db was made from. A database could name a pipe. */
static struct td_error *check_file(struct td_db *db, const char *path)
{
	td_scoped(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return td_error_errno("%s: give its trace.dat with --trace-file; %s", db->name, path);
	char start[sizeof(TD_DAT_MAGIC) - 1];
	if (pread(fd, start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start, TD_DAT_MAGIC, sizeof(start)) != 0)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: KernelShark reads only a trace.dat, and not a packed one", path);
	bool same;
	TD_TRY(td_error_wrap(td_source_is(db->sqlite, fd, &same), "%s", path));
	if (same)
		return NULL;
	return td_error_new(TD_E_NOT_FOUND,
			    "%s is not the file that %s was made from, or has changed; export from it, "
			    "or give the right one with --trace-file",
			    path, db->name);
}

/* KernelShark refuses a file whose time is not the session's. */
static struct td_error *describe_file(const struct td_export_job *job, json_t **file)
{
	td_scoped(buf) struct td_buf path = { 0 };
	struct td_db *db = job->db;
	bool was_given_trace = strcmp(db->name, db->path) != 0;
	if (job->options.trace_file || was_given_trace)
		td_buf_puts(&path, job->options.trace_file ?: db->name);
	else
		TD_TRY(td_source_find(db->sqlite, db->path, &path));
	TD_TRY(td_buf_check(&path) ?: check_file(db, td_buf_text(&path)));
	td_scoped(free) char *absolute = realpath(path.data, NULL);
	struct stat status;
	if (!absolute || stat(absolute, &status))
		return td_error_errno("%s", path.data);
	*file = json_pack("{ss ss ss sI}", "type", "kshark.config.data", "name", "top buffer", "file",
			  absolute, "time", (json_int_t)status.st_mtime);
	return *file ? NULL
		     : td_error_new(TD_E_UNSUPPORTED,
				    "%s: a session cannot hold a path that is not UTF-8; rename it",
				    absolute);
}

static json_t *make_session(const struct view *view, json_t *stream)
{
	int64_t margin = td_max(td_time_sub(view->to, view->from) / 10, BINS);
	json_t *model = json_pack("{ss s[II] si}", "type", "kshark.config.model", "range",
				  (json_int_t)td_time_sub(view->from, margin),
				  (json_int_t)td_time_add(view->to, margin), "bins", BINS);
	json_t *markers = json_pack("{ss s{sb sI} s{sb sI} ss}", "type", "kshark.config.markers", //
				    "markA", "isSet", true, "row", (json_int_t)view->first_row, //
				    "markB", "isSet", true, "row", (json_int_t)view->last_row, //
				    "Active", "A");
	json_int_t top_row = td_max(view->first_row, ROWS_ABOVE_MARKER) - ROWS_ABOVE_MARKER;
	return json_pack("{ss s[o] so so sI s[ii] s[ii]}", "type", "kshark.config.session", "data streams",
			 stream, "Model", model, "Markers", markers, "ViewTop", top_row, "MainWindow",
			 WINDOW_WIDTH, GRAPH_HEIGHT + TABLE_HEIGHT, "Splitter", GRAPH_HEIGHT, TABLE_HEIGHT);
}

static struct td_error *check_trace(const struct td_export_job *job, const struct td_model *model)
{
	struct td_db *db = job->db;
	if (db->partial)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: the file is damaged, and KernelShark would not find the same events; "
			"use the format perfetto",
			db->name);
	if (job->scope.buffer_id > TOP_BUFFER)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: KernelShark cannot open an instance from a session; use the format perfetto",
			db->name);
	if (has_instances(model) && job->scope.buffer_id == TD_UNKNOWN)
		td_warn(&db->observer, "%s: a KernelShark session shows only the top buffer, and no instance",
			db->name);
	return NULL;
}

struct td_error *td_write_kernelshark(const struct td_export_job *job)
{
	json_auto_t *file = NULL, *cpus = json_array();
	struct view view = { 0 };
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	TD_TRY(td_stored_types_read(job->db, &types));
	TD_TRY(check_trace(job, types.model));
	TD_TRY(describe_file(job, &file));
	TD_TRY(choose_view(job, &types, &view));
	TD_TRY(list_cpus(job, types.model, cpus));
	json_auto_t *session = make_session(&view, make_stream(&view, file, cpus));
	td_scoped(free) char *text = TD_NEED(json_dumps(session, JSON_INDENT(2) | JSON_ENSURE_ASCII));
	return td_stream_write(job->out, text, strlen(text)) ?: td_stream_write(job->out, "\n", 1);
}
