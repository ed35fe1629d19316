/*
 * Merge libtracecmd's streams as the import merges ours, which gives each record its (ts, eid), and look up
 * that row. This runs in a process of its own, whose end releases everything.
 */
#include "import/verify_fields.h"

#include <inttypes.h>
#include <trace-cmd/trace-cmd.h>

enum {
	COLUMN_BUFFER = 2,
	COLUMN_CPU = 4,
};

struct stream {
	struct tracecmd_input *input;
	int buffer, cpu;
	struct tep_record *record; // NULL at its end
};

struct comparison {
	sqlite3 *sqlite;
	struct tep_handle *tep;
	struct td_verify_tally *tally;
	int64_t has_selection;
	TD_VEC(struct stream) streams;
	TD_VEC(struct td_verified_table) tables; // by type id; without a name if there is none
};

/* Where libtracecmd is known to be wrong, a difference would say nothing. */
static struct td_error *check_it_can_serve(sqlite3 *sqlite)
{
	static const struct {
		const char *condition, *reason;
	} cases[] = {
		{ "SELECT value IS NULL FROM meta WHERE key = 'long_size'", // only text does not tell it
		  "libtracecmd cannot read this file: it reads only the binary events of trace.dat files" },
		{ "SELECT value != '' FROM meta WHERE key = 'damage'",
		  "libtracecmd cannot read a damaged file: it crashes, or drops events without a word" },
		{ "SELECT value NOT NULL FROM meta WHERE key = 'clock_hz'",
		  "libtracecmd cannot convert times as --clock-hz does" },
		{ "SELECT 1 FROM td_option, cpu_stat WHERE id = 12 AND buffer_id AND events",
		  "libtracecmd does not apply a guest's time shift to instances" },
	};
	for (size_t i = 0; i < td_countof(cases); i++) {
		int64_t applies;
		TD_TRY(td_sql_integer(sqlite, &applies, "%s", cases[i].condition));
		if (applies == 1)
			return td_error_new(TD_E_UNSUPPORTED, "%s", cases[i].reason);
	}
	return NULL;
}

static struct td_error *cannot_open(sqlite3 *sqlite)
{
	int64_t is_zlib;
	TD_TRY(td_sql_integer(sqlite, &is_zlib, "SELECT value = 'zlib' FROM meta WHERE key = 'compression'"));
	return td_error_new(TD_E_UNSUPPORTED, "libtracecmd cannot read this file%s",
			    is_zlib == 1 ? "; it may have been built without zlib" : "");
}

static struct td_error *add_buffer(struct comparison *comparison, struct tracecmd_input *input,
				   const char *name)
{
	if (!input)
		return cannot_open(comparison->sqlite);
	int64_t buffer;
	TD_TRY(td_sql_integer(comparison->sqlite, &buffer, "SELECT buffer_id FROM buffer WHERE name = %Q",
			      name));
	if (buffer == TD_UNKNOWN)
		return td_error_new(TD_E_CORRUPT, "the buffer \"%s\" is missing", name);
	int64_t cpus;
	TD_TRY(td_sql_integer(comparison->sqlite, &cpus, "SELECT value FROM meta WHERE key = 'cpus'"));
	for (int cpu = 0; cpu < td_max(cpus, tep_get_cpus(comparison->tep)); cpu++) {
		struct stream stream = { input, buffer, cpu, tracecmd_read_data(input, cpu) };
		if (stream.record)
			TD_TRY(td_vec_push(&comparison->streams, stream));
	}
	return NULL;
}

static struct td_error *open_streams(struct comparison *comparison, int fd)
{
	lseek(fd, 0, SEEK_SET);
	struct tracecmd_input *top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
	comparison->tep = top ? tracecmd_get_tep(top) : NULL;
	TD_TRY(add_buffer(comparison, top, ""));
	for (int i = 0; i < tracecmd_buffer_instances(top); i++)
		TD_TRY(add_buffer(comparison, tracecmd_buffer_instance_handle(top, i),
				  tracecmd_buffer_instance_name(top, i)));
	return NULL;
}

static struct td_error *open_table(struct comparison *comparison, sqlite3_stmt *type)
{
	uint16_t id = sqlite3_column_int(type, 0);
	TD_TRY(td_vec_extend(&comparison->tables, id + 1));
	struct td_verified_table *table = &comparison->tables.at[id];
	table->name = strdup(td_sql_column_text(type, 1));
	table->tep = comparison->tep;
	table->event = tep_find_event(comparison->tep, id);
	if (!table->name)
		return td_error_nomem();
	if (table->event && strcmp(table->event->name, td_sql_column_text(type, 2)) != 0)
		return td_error_new(TD_E_CORRUPT, "libtracecmd calls event %d %s, not %s", id,
				    table->event->name, td_sql_column_text(type, 2));
	return td_error_wrap(td_verified_table_open(table, comparison->sqlite, id), "table %s", table->name);
}

static struct td_error *open_tables(struct comparison *comparison)
{
	td_scoped(stmt) sqlite3_stmt *types = NULL;
	TD_TRY(td_sql_prepare(comparison->sqlite, &types, "SELECT id, table_name, name FROM event_type"));
	struct td_error *error = NULL;
	while (!error && td_sql_next(types, &error))
		error = open_table(comparison, types);
	return error;
}

static bool precedes(const struct stream *a, const struct stream *b)
{
	int order = td_compare((int64_t)a->record->ts, (int64_t)b->record->ts)
			    ?: td_compare(a->buffer, b->buffer);
	return (order ?: td_compare(a->cpu, b->cpu)) < 0;
}

static struct stream *earliest(const struct comparison *comparison)
{
	struct stream *first = NULL;
	td_vec_each(stream, &comparison->streams)
		if (stream->record && (!first || precedes(stream, first)))
			first = stream;
	return first;
}

static struct td_error *compare_gap(const struct comparison *comparison, const struct stream *stream)
{
	int64_t found;
	TD_TRY(td_sql_integer(comparison->sqlite, &found,
			      "SELECT count(*) FROM lost WHERE buffer_id = %d AND cpu = %d AND end_ts = %lld",
			      stream->buffer, stream->cpu, (int64_t)stream->record->ts));
	return found ? NULL : td_error_new(TD_E_CORRUPT, "the events lost before it have no row in lost");
}

static struct td_error *compare_record(struct comparison *comparison, const struct stream *stream,
				       int64_t eid)
{
	struct tep_record *record = stream->record;
	if (record->missed_events && !comparison->has_selection)
		TD_TRY(compare_gap(comparison, stream));
	size_t id = tep_read_number(comparison->tep, record->data, 2);
	struct td_verified_table *table = id < comparison->tables.count ? &comparison->tables.at[id] : NULL;
	struct td_error *error = NULL;
	if (table && table->name)
		TD_TRY(td_sql_bind(table->row, TD_ROW(td_integer(record->ts), td_integer(eid))));
	if (!table || !table->name || !td_sql_next(table->row, &error))
		return error
			       ?: comparison->has_selection ? NULL
							    : td_error_new(TD_E_CORRUPT, "it has no row");

	table->matched++;
	comparison->tally->rows++;
	if (td_sql_column_integer(table->row, COLUMN_BUFFER) != stream->buffer ||
	    td_sql_column_integer(table->row, COLUMN_CPU) != stream->cpu)
		return td_error_new(TD_E_CORRUPT, "its row in %s has another CPU or buffer", table->name);
	return td_error_wrap(td_verified_table_compare(table, record, comparison->tally), "table %s",
			     table->name);
}

static struct td_error *compare_counts(const struct comparison *comparison)
{
	int64_t count, records = comparison->tally->records;
	TD_TRY(td_sql_integer(comparison->sqlite, &count, "SELECT coalesce(sum(events), 0) FROM cpu_stat"));
	if (count != records)
		return td_error_new(TD_E_CORRUPT,
				    "cpu_stat counts %" PRId64 " events, and libtracecmd %" PRId64, count,
				    records);
	td_vec_each(table, &comparison->tables) {
		if (!table->name)
			continue;
		TD_TRY(td_sql_integer(comparison->sqlite, &count, "SELECT count(*) FROM \"%w\"",
				      table->name));
		if (count != table->matched)
			return td_error_new(TD_E_CORRUPT,
					    "table %s has %" PRId64
					    " rows, of which libtracecmd reads %" PRId64,
					    table->name, count, table->matched);
	}
	return NULL;
}

struct td_error *td_verify_records(int fd, const char *database, struct td_verify_tally *tally)
{
	struct comparison comparison = { .tally = tally };
	TD_TRY(td_sql_open(database, SQLITE_OPEN_READONLY, NULL, &comparison.sqlite));
	TD_TRY(td_sql_exec(comparison.sqlite, "PRAGMA trusted_schema = OFF; BEGIN"));
	TD_TRY(check_it_can_serve(comparison.sqlite));
	TD_TRY(td_sql_integer(comparison.sqlite, &comparison.has_selection,
			      "SELECT count(value) FROM meta WHERE key = 'selection'"));
	TD_TRY(open_streams(&comparison, fd) ?: open_tables(&comparison));
	for (struct stream *stream; (stream = earliest(&comparison));) {
		int64_t eid = ++tally->records;
		struct td_error *error = compare_record(&comparison, stream, eid);
		if (error)
			return td_error_wrap(error, "the event with eid %" PRId64 " at ts %lld on CPU %d",
					     eid, (long long)stream->record->ts, stream->cpu);
		tracecmd_free_record(stream->record);
		stream->record = tracecmd_read_data(stream->input, stream->cpu);
	}
	return compare_counts(&comparison);
}
