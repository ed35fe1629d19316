/* A trace for Perfetto: what can be exported at all, and the gaps. */
#include "export/perfetto.h"

#include "show/gaps.h"

#include <inttypes.h>

struct td_error *td_perfetto_select(struct td_perfetto *perfetto, const char *select,
				    const struct td_scope_columns *columns, const char *rest,
				    sqlite3_stmt **rows)
{
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(&perfetto->job->scope, columns, &where);
	TD_TRY(td_buf_check(&where));
	return td_sql_prepare(perfetto->db->sqlite, rows, "%s%s %s", select, td_buf_text(&where), rest);
}

static struct td_error *check_clock(struct td_perfetto *perfetto)
{
	const char *name = perfetto->db->name;
	td_scoped(stmt) sqlite3_stmt *clocks = NULL;
	TD_TRY(td_perfetto_select(
		perfetto,
		"SELECT count(DISTINCT clock_id) > 1, max(ts_unit = 'ticks'), min(first_ts) < 0"
		" FROM buffer JOIN cpu_stat USING (buffer_id) WHERE events",
		&(struct td_scope_columns){ .buffer_id = "buffer_id" }, "", &clocks));
	struct td_error *error = NULL;
	if (!td_sql_next(clocks, &error))
		return error;
	if (sqlite3_column_int(clocks, 0))
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: its buffers have different clocks, and Perfetto has one timeline; choose "
			"one with --buffer (tdshow --info lists them)",
			name);
	if (sqlite3_column_int(clocks, 1))
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: its clock counts ticks, which Perfetto would show as nanoseconds; "
				    "convert them with tdimport --clock-hz",
				    name);
	if (sqlite3_column_int(clocks, 2))
		return td_error_new(TD_E_UNSUPPORTED, "%s: it has negative times, which Perfetto drops",
				    name);
	return NULL;
}

static struct td_error *write_gap(struct td_perfetto *perfetto, const struct td_stored_gap *gap,
				  uint64_t group)
{
	const struct td_db *db = perfetto->db;
	int64_t start = gap->start_ts == TD_UNKNOWN ? td_min(db->first_ts, gap->ts) : gap->start_ts;
	int64_t end = gap->end_ts == TD_UNKNOWN ? db->last_ts : gap->end_ts;
	char name[40];
	snprintf(name, sizeof(name), "Lost on CPU %" PRId64, gap->cpu);
	// Gaps of several buffers can overlap. Perfetto shows tracks of one name as one.
	uint64_t track;
	TD_TRY(td_perfetto_add_track(perfetto, (struct td_perfetto_track){ start, group, name, gap->cpu },
				     &track));
	td_scoped(buf) struct td_buf words = { 0 };
	td_put_gap(&words, gap);
	TD_TRY(td_buf_check(&words));
	td_perfetto_begin_event(perfetto, start, track, PF_SLICE_BEGIN);
	td_proto_text(&perfetto->out, PF_EVENT_NAME, words.data);
	td_proto_text(&perfetto->out, PF_EVENT_CATEGORY, "lost");
	TD_TRY(td_perfetto_end_packet(perfetto));
	TD_TRY(td_perfetto_end_slice(perfetto, td_max(start, end), track));
	return td_perfetto_flag_loss(perfetto, gap->cpu);
}

static struct td_error *write_gaps(struct td_perfetto *perfetto)
{
	td_scoped(vec) td_stored_gaps gaps = { 0 };
	TD_TRY(td_gaps_read(perfetto->db, &perfetto->job->scope, &gaps));
	uint64_t group = 0;
	if (gaps.count)
		TD_TRY(td_perfetto_add_track(perfetto, (struct td_perfetto_track){ .name = "Lost events" },
					     &group));
	td_vec_each(gap, &gaps)
		TD_TRY(write_gap(perfetto, gap, group));
	return NULL;
}

/* With a track of its own in it, even the export of an empty trace is a file that Perfetto knows. */
static struct td_error *write_title(struct td_perfetto *perfetto)
{
	uint64_t track;
	return td_perfetto_add_track(
		perfetto, (struct td_perfetto_track){ .name = basename(perfetto->db->name) }, &track);
}

struct td_error *td_write_perfetto(const struct td_export_job *job)
{
	static struct td_error *(*const steps[])(struct td_perfetto *) = {
		check_clock,	   write_title,		 td_perfetto_threads,
		write_gaps,	   td_perfetto_events,	 td_perfetto_scheduling,
		td_perfetto_spans, td_perfetto_counters, td_perfetto_flush,
	};
	struct td_perfetto perfetto = { job->db, job, .bundle_cpu = TD_UNKNOWN };
	struct td_error *error = NULL;
	for (size_t i = 0; i < td_countof(steps) && !error; i++)
		error = steps[i](&perfetto);
	td_buf_free(&perfetto.out);
	return error;
}
