/*
 * Spans as slices. The slices of a track must nest, and spans need not, so each kind has as many lanes for
 * a thread or a CPU as that takes. Perfetto draws tracks of one name together.
 */
#include "base/arena.h"
#include "base/times.h"
#include "export/perfetto.h"

#include <inttypes.h>

enum column {
	TS,
	DUR,
	SELF_DUR,
	NAME,
	UTID,
	CPU,
	VALUE,
	IS_CUT,
	PID,
	THREAD_END_TS,
};

struct lane {
	uint64_t track;
	TD_VEC(int64_t) ends; // of its open slices, outermost first
};

typedef TD_VEC(struct lane) lanes;

struct kind_writer {
	struct td_perfetto *perfetto;
	const char *kind;
	bool follows_thread, nests;
	uint64_t group; // the parent of the tracks that are no thread's; 0 until one is needed
	struct td_map of_thread, of_cpu; // lanes
	struct td_arena arena;
	struct td_buf name;
};

static void free_lanes(struct td_map *owners)
{
	td_map_each(owner, owners) {
		td_vec_each(lane, (lanes *)owner->value)
			td_vec_free(&lane->ends);
		td_vec_free((lanes *)owner->value);
	}
	td_map_free(owners);
}

static void td_drop_kind_writer(struct kind_writer *writer)
{
	free_lanes(&writer->of_thread);
	free_lanes(&writer->of_cpu);
	td_arena_free(&writer->arena);
	td_buf_free(&writer->name);
}

static bool belongs_to_cpu(const char *kind)
{
	static const char *const kinds[] = { "irq", "softirq", "nmi", "timer", "irqsoff", "preemptoff" };
	for (size_t i = 0; i < td_countof(kinds); i++)
		if (strcmp(kinds[i], kind) == 0)
			return true;
	return false;
}

static bool is_threads(const struct kind_writer *writer, sqlite3_stmt *row)
{
	return writer->follows_thread && sqlite3_column_int64(row, PID) > 0;
}

static struct td_error *end_slices(struct td_perfetto *perfetto, struct lane *lane, int64_t until)
{
	while (lane->ends.count && lane->ends.at[lane->ends.count - 1] <= until)
		TD_TRY(td_perfetto_end_slice(perfetto, lane->ends.at[--lane->ends.count], lane->track));
	return NULL;
}

static struct td_error *add_track(struct kind_writer *writer, sqlite3_stmt *row, uint64_t *uuid)
{
	struct td_perfetto_track track = { sqlite3_column_int64(row, TS), .name = writer->kind };
	if (is_threads(writer, row)) {
		track.parent = td_perfetto_thread_track(sqlite3_column_int64(row, UTID));
		return td_perfetto_add_track(writer->perfetto, track, uuid);
	}
	if (!writer->group)
		TD_TRY(td_perfetto_add_track(writer->perfetto, track, &writer->group));
	char name[64];
	track.parent = writer->group;
	if (writer->nests) {
		track.rank = sqlite3_column_int64(row, CPU);
		snprintf(name, sizeof(name), "%.24s on CPU %" PRId64, writer->kind, track.rank);
		track.name = name;
	}
	return td_perfetto_add_track(writer->perfetto, track, uuid);
}

static struct td_error *find_lane(struct kind_writer *writer, sqlite3_stmt *row, int64_t end,
				  struct lane **found)
{
	bool of_thread = is_threads(writer, row);
	struct td_map *owners = of_thread ? &writer->of_thread : &writer->of_cpu;
	uint64_t key = writer->nests ? sqlite3_column_int64(row, of_thread ? UTID : CPU) : 0;
	lanes *owned = td_map_get(owners, key);
	if (!owned) {
		owned = td_arena_alloc(&writer->arena, sizeof(*owned));
		TD_TRY(owned ? td_map_put(owners, key, owned) : td_error_nomem());
	}
	td_vec_each(lane, owned) {
		TD_TRY(end_slices(writer->perfetto, lane, sqlite3_column_int64(row, TS)));
		*found = lane;
		if (!lane->ends.count || (writer->nests && end <= lane->ends.at[lane->ends.count - 1]))
			return NULL;
	}
	TD_TRY(td_vec_extend(owned, owned->count + 1));
	*found = &owned->at[owned->count - 1];
	return add_track(writer, row, &(*found)->track);
}

/* A cut span with no end gets no length: later events showed that it ended, but not when. */
static int64_t end_of(const struct td_db *db, sqlite3_stmt *row, bool ends_with_thread)
{
	int64_t ts = sqlite3_column_int64(row, TS), dur = td_sql_column_integer(row, DUR);
	if (dur != TD_UNKNOWN)
		return td_time_add(ts, td_max(dur, 0));
	if (sqlite3_column_int(row, IS_CUT))
		return ts;
	int64_t thread_end = ends_with_thread ? td_sql_column_integer(row, THREAD_END_TS) : TD_UNKNOWN;
	return td_max(ts, thread_end == TD_UNKNOWN ? db->last_ts : thread_end);
}

static struct td_error *write_span(struct kind_writer *writer, sqlite3_stmt *row)
{
	struct td_perfetto *perfetto = writer->perfetto;
	int64_t end = end_of(perfetto->db, row, writer->follows_thread);
	if (end < perfetto->job->scope.from)
		return NULL;
	struct lane *lane;
	TD_TRY(find_lane(writer, row, end, &lane));
	td_buf_truncate(&writer->name, 0);
	td_buf_puts(&writer->name, td_sql_column_text(row, NAME));
	if (sqlite3_column_int(row, IS_CUT))
		td_buf_puts(&writer->name, " (cut)");
	else if (sqlite3_column_type(row, DUR) == SQLITE_NULL)
		td_buf_puts(&writer->name, " (unfinished)");
	td_perfetto_begin_event(perfetto, sqlite3_column_int64(row, TS), lane->track, PF_SLICE_BEGIN);
	td_proto_text(&perfetto->out, PF_EVENT_NAME, td_buf_text(&writer->name));
	td_proto_text(&perfetto->out, PF_EVENT_CATEGORY, writer->kind);
	td_perfetto_annotate(perfetto, "value", td_sql_column_integer(row, VALUE));
	if (td_sql_column_integer(row, SELF_DUR) != td_sql_column_integer(row, DUR))
		td_perfetto_annotate(perfetto, "self_dur", td_sql_column_integer(row, SELF_DUR));
	TD_TRY(td_perfetto_end_packet(perfetto));
	return td_vec_push(&lane->ends, end);
}

static struct td_error *end_all_slices(struct td_perfetto *perfetto, const struct td_map *owners)
{
	td_map_each(owner, owners)
		td_vec_each(lane, (lanes *)owner->value)
			TD_TRY(end_slices(perfetto, lane, INT64_MAX));
	return NULL;
}

static struct td_error *write_kind(struct td_perfetto *perfetto, const char *kind)
{
	static const struct td_scope_columns columns = {
		.ts = "ts",
		.dur = "dur",
		.pid = "pid",
		.comm = TD_COMM_AT_END,
		.cpu = "cpu",
		.buffer_id = "buffer_id",
	};
	bool is_block = strcmp(kind, "block") == 0;
	td_scoped(kind_writer) struct kind_writer writer = {
		perfetto, kind, .follows_thread = !is_block && !belongs_to_cpu(kind), .nests = !is_block
	};
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_perfetto_select(
		perfetto,
		"SELECT ts, dur, self_dur, name, utid, cpu, value, quality = 'cut', pid, end_ts"
		" FROM span s LEFT JOIN thread USING (utid) WHERE kind = ?1",
		&columns, "ORDER BY ts, id", &rows));
	TD_TRY(td_sql_bind(rows, TD_ROW(td_text(kind))));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(write_span(&writer, rows));
	TD_TRY(error ?: td_buf_check(&writer.name));
	return end_all_slices(perfetto, &writer.of_thread) ?: end_all_slices(perfetto, &writer.of_cpu);
}

struct td_error *td_perfetto_spans(struct td_perfetto *perfetto)
{
	td_scoped(stmt) sqlite3_stmt *kinds = NULL;
	TD_TRY(td_sql_prepare(perfetto->db->sqlite, &kinds, "SELECT kind FROM td_span_kind"));
	struct td_error *error = NULL;
	while (td_sql_next(kinds, &error))
		TD_TRY(write_kind(perfetto, td_sql_column_text(kinds, 0)));
	return error;
}
