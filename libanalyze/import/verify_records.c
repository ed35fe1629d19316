/*
 * Merge libtracecmd's streams as the import merges ours, which gives each record its (ts, eid), and look up
 * that row. This runs in a process of its own, whose end releases everything.
 */
#include "base/text.h"
#include "import/verify_fields.h"
#include "model/facts.h"

#include <inttypes.h>
#include <trace-cmd/trace-cmd.h>

enum {
	OPTION_TIME_SHIFT = 12,
};

struct stream {
	struct tracecmd_input *input;
	int buffer, cpu;
	struct tep_record *record; // NULL at its end
};

struct comparison {
	struct td_stored_types types;
	struct td_meta meta;
	struct td_arena arena; // of the row that is being compared
	struct tep_handle *tep;
	struct td_verify_tally *tally;
	TD_VEC(struct stream) streams;
	TD_VEC(struct td_verified_table) tables; // by type id; without a type if there is none
};

/* Where libtracecmd is known to be wrong, a difference would say nothing. */
static struct td_error *check_it_can_serve(struct td_model *model, const struct td_meta *meta)
{
	bool is_guest, has_instances = false;
	TD_TRY(td_model_has_option(model, OPTION_TIME_SHIFT, &is_guest));
	td_vec_each(cpu, &model->cpus)
		has_instances |= cpu->buffer_id && cpu->events > 0;
	const struct {
		bool applies;
		const char *reason;
	} cases[] = {
		{ meta->long_size == TD_UNKNOWN, // only text does not tell it
		  "cannot read this file: it reads only the binary events of trace.dat files" },
		{ meta->damage, "cannot read a damaged file: it crashes, or drops events without a word" },
		{ meta->clock_hz, "cannot convert times as --clock-hz does" },
		{ is_guest && has_instances, "does not apply a guest's time shift to instances" },
	};
	for (size_t i = 0; i < td_countof(cases); i++)
		if (cases[i].applies)
			return td_error_new(TD_E_UNSUPPORTED, "libtracecmd %s", cases[i].reason);
	return NULL;
}

static struct td_error *add_buffer(struct comparison *comparison, struct tracecmd_input *input,
				   const char *name)
{
	if (!input)
		return td_error_new(TD_E_UNSUPPORTED, "libtracecmd cannot read this file%s",
				    td_text_compare(comparison->meta.compression, "zlib")
					    ? ""
					    : "; it may have been built without zlib");
	int64_t buffer = TD_UNKNOWN;
	td_vec_each(each, &comparison->types.model->buffers)
		if (buffer == TD_UNKNOWN && !td_text_compare(each->name, name))
			buffer = each->buffer_id;
	if (buffer == TD_UNKNOWN)
		return td_error_new(TD_E_CORRUPT, "the buffer \"%s\" is missing", name);
	for (int cpu = 0; cpu < td_max(comparison->meta.cpus, tep_get_cpus(comparison->tep)); cpu++) {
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

static struct td_error *open_table(struct comparison *comparison, struct td_stored_type *type)
{
	uint16_t id = type->kernel.id;
	TD_TRY(td_vec_extend(&comparison->tables, id + 1));
	struct td_verified_table *table = &comparison->tables.at[id];
	*table = (struct td_verified_table){ comparison->types.model, type, comparison->tep,
					     tep_find_event(comparison->tep, id) };
	if (table->event && strcmp(table->event->name, type->kernel.name) != 0)
		return td_error_new(TD_E_CORRUPT, "libtracecmd calls event %d %s, not %s", id,
				    table->event->name, type->kernel.name);
	return td_error_wrap(td_verified_table_open(table), "table %s", type->table);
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
	td_vec_each(gap, &comparison->types.model->gaps)
		if (gap->buffer_id == stream->buffer && gap->cpu == stream->cpu &&
		    gap->end == (int64_t)stream->record->ts)
			return NULL;
	return td_error_new(TD_E_CORRUPT, "the events lost before it have no row in lost");
}

static struct td_error *compare_record(struct comparison *comparison, const struct stream *stream,
				       int64_t eid)
{
	struct tep_record *record = stream->record;
	if (record->missed_events && !comparison->meta.selection)
		TD_TRY(compare_gap(comparison, stream));
	size_t id = tep_read_number(comparison->tep, record->data, 2);
	struct td_verified_table *table = id < comparison->tables.count ? &comparison->tables.at[id] : NULL;
	struct td_stored_event event = { 0 };
	td_arena_free(&comparison->arena);
	if (table && table->type)
		TD_TRY(td_stored_event_of(table->model->sqlite, table->type, record->ts, eid,
					  &comparison->arena, &event));
	if (!event.type)
		return comparison->meta.selection ? NULL : td_error_new(TD_E_CORRUPT, "it has no row");
	table->matched++;
	comparison->tally->rows++;
	if (event.buffer_id != stream->buffer || event.lacks_cpu || event.cpu != stream->cpu)
		return td_error_new(TD_E_CORRUPT, "its row in %s has another CPU or buffer",
				    table->type->table);
	return td_error_wrap(td_verified_table_compare(table, &event, record, comparison->tally), "table %s",
			     table->type->table);
}

static struct td_error *compare_counts(const struct comparison *comparison)
{
	int64_t count = td_model_events_read(comparison->types.model), records = comparison->tally->records;
	if (count != records)
		return td_error_new(TD_E_CORRUPT,
				    "cpu_stat counts %" PRId64 " events, and libtracecmd %" PRId64, count,
				    records);
	td_vec_each(table, &comparison->tables) {
		if (!table->type)
			continue;
		TD_TRY(td_stored_event_count(table->model->sqlite, table->type, &count));
		if (count != table->matched)
			return td_error_new(TD_E_CORRUPT,
					    "table %s has %" PRId64
					    " rows, of which libtracecmd reads %" PRId64,
					    table->type->table, count, table->matched);
	}
	return NULL;
}

struct td_error *td_verify_records(int fd, const char *database, struct td_verify_tally *tally)
{
	struct comparison comparison = { .tally = tally };
	sqlite3 *sqlite = NULL;
	TD_TRY(td_sql_open(database, SQLITE_OPEN_READONLY, NULL, &sqlite));
	TD_TRY(td_sql_exec(sqlite, "PRAGMA trusted_schema = OFF; BEGIN"));
	TD_TRY(td_stored_types_open(sqlite, &comparison.types));
	TD_TRY(td_model_meta(comparison.types.model, &comparison.meta));
	TD_TRY(check_it_can_serve(comparison.types.model, &comparison.meta));
	TD_TRY(open_streams(&comparison, fd));
	td_vec_each(type, &comparison.types.all)
		TD_TRY(open_table(&comparison, type));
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
