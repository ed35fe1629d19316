/* The readings of perf stat, BPF maps and tdstat, as counter tracks. */
#include "base/arena.h"
#include "base/times.h"
#include "export/perfetto.h"

#include <td/units.h>

enum column {
	TS,
	DUR, // NULL but for a counter's reading
	VALUE,
	NAME,
	UNIT,
	SOURCE_ID,
};

struct counter_writer {
	struct td_perfetto *perfetto;
	uint64_t group; // 0 until a track needs it
	struct td_strings keys;
	TD_VEC(uint64_t) tracks; // by the id of a key
	struct td_buf key;
};

static void td_drop_counter_writer(struct counter_writer *writer)
{
	td_strings_free(&writer->keys);
	td_vec_free(&writer->tracks);
	td_buf_free(&writer->key);
}

/* Whether a source's times are the trace's; with no trace, any will do. */
#define IS_ON_TIMELINE                                                                          \
	"(ts NOTNULL AND (clock = 'placed' OR NOT EXISTS (SELECT 1 FROM cpu_stat WHERE events)" \
	" OR (clock = 'mono' AND 'mono' IN (SELECT b.clock FROM buffer b))))"
#define READINGS                                                                                     \
	"metric_sample m CROSS JOIN metric USING (metric_id) CROSS JOIN td_source USING (source_id)" \
	" WHERE value NOTNULL AND type IN ('counter', 'gauge')"

static struct td_error *find_track(struct counter_writer *writer, sqlite3_stmt *row, uint64_t *track)
{
	const char *name = td_sql_column_text(row, NAME);
	td_buf_truncate(&writer->key, 0);
	td_buf_printf(&writer->key, "%s %s", td_sql_column_text(row, SOURCE_ID), name);
	TD_TRY(td_buf_check(&writer->key));
	const struct td_string *key = td_strings_add(&writer->keys, writer->key.data, writer->key.size);
	TD_TRY(key ? td_vec_extend(&writer->tracks, key->id + 1) : td_error_nomem());
	if (!writer->group)
		TD_TRY(td_perfetto_add_track(
			writer->perfetto, (struct td_perfetto_track){ .name = "Counters" }, &writer->group));
	const struct td_perfetto_track counter = { 0, writer->group, name, key->id,
						   td_sql_column_text(row, UNIT) };
	if (!writer->tracks.at[key->id])
		TD_TRY(td_perfetto_add_track(writer->perfetto, counter, &writer->tracks.at[key->id]));
	*track = writer->tracks.at[key->id];
	return NULL;
}

static struct td_error *write_value(struct td_perfetto *perfetto, int64_t ts, uint64_t track, double value)
{
	td_perfetto_begin_event(perfetto, ts, track, PF_COUNTER);
	td_proto_double(&perfetto->out, PF_EVENT_DOUBLE_VALUE, value);
	return td_perfetto_end_packet(perfetto);
}

/* A track holds a value from its time onwards, while a count tells of the time before its reading. */
static struct td_error *write_reading(struct counter_writer *writer, sqlite3_stmt *row)
{
	int64_t ts = sqlite3_column_int64(row, TS), dur = sqlite3_column_int64(row, DUR);
	double value = sqlite3_column_double(row, VALUE);
	uint64_t track;
	TD_TRY(find_track(writer, row, &track));
	if (dur > 0) {
		value *= (double)TD_NS_PER_SECOND / (double)dur;
		TD_TRY(write_value(writer->perfetto, td_time_sub(ts, dur), track, value));
	}
	return write_value(writer->perfetto, ts, track, value);
}

static struct td_error *warn_of_other_clocks(struct td_db *db)
{
	int64_t count;
	TD_TRY(td_sql_integer(db->sqlite, &count,
			      "SELECT count(*) FROM " READINGS " AND " IS_ON_TIMELINE " IS NOT 1"));
	if (count > 0)
		td_warn(&db->observer,
			"%s: left out %s readings of counters that have no time on the trace's clock; "
			"tdimport --into with --at places them",
			db->name, td_count_text(count).text);
	return NULL;
}

struct td_error *td_perfetto_counters(struct td_perfetto *perfetto)
{
	static const struct td_scope_columns columns = {
		.ts = "(ts - coalesce(m.dur, 0))",
		.dur = "coalesce(m.dur, 0)",
		.pid = "CAST(json_extract(labels, '$.pid') AS INTEGER)",
		.comm = "json_extract(labels, '$.thread')",
		.cpu = "CAST(json_extract(labels, '$.cpu') AS INTEGER)",
	};
	td_scoped(counter_writer) struct counter_writer writer = { perfetto };
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_perfetto_select(
		perfetto,
		"SELECT ts, iif(type = 'counter', m.dur, NULL), value, metric.name ||"
		" iif(type = 'counter' AND m.dur > 0, ' per second', '') ||"
		" coalesce((SELECT ' ' || group_concat(l.key || '=' || l.atom, ' ') FROM json_each(labels) l), ''),"
		" unit, source_id FROM " READINGS " AND " IS_ON_TIMELINE,
		&columns, "", &rows));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(write_reading(&writer, rows));
	return error ?: warn_of_other_clocks(perfetto->db);
}
