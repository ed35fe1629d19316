/* Events that go to Perfetto as they are: those that it makes counters of, and those that were asked for. */
#include "export/perfetto.h"
#include "show/fields_text.h"

enum {
	EVENTS_PER_ARENA = 1024,
};

typedef struct td_error *event_writer(struct td_perfetto *perfetto, const struct td_stored_event *event);

static struct td_error *begin_event(struct td_perfetto *perfetto, const struct td_stored_event *event,
				    unsigned payload_field)
{
	return td_perfetto_begin_ftrace(perfetto, event->cpu, event->ts, event->pid, payload_field);
}

static struct td_error *write_generic(struct td_perfetto *perfetto, const struct td_stored_event *event)
{
	struct td_buf *out = &perfetto->out;
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(begin_event(perfetto, event, PF_FTRACE_GENERIC));
	td_proto_text(out, PF_GENERIC_NAME, event->type->kernel.name);
	for (size_t i = 0; i < event->type->columns.count; i++) {
		const struct td_stored_column *column = &event->type->columns.at[i];
		struct td_value value = event->values[i];
		size_t field = td_proto_begin(out, PF_GENERIC_FIELD);
		td_proto_text(out, PF_FIELD_NAME, column->column_name);
		if (value.type == TD_INTEGER && (value.integer >= 0 || column->encoding == TD_STORED_INT)) {
			td_proto_integer(out, PF_FIELD_INT, value.integer);
		} else {
			td_buf_truncate(&text, 0);
			td_put_field_value(&text, column, value);
			td_proto_text(out, PF_FIELD_STRING, td_buf_text(&text));
		}
		td_proto_end(out, field);
	}
	td_perfetto_end_ftrace(perfetto);
	return td_buf_check(&text);
}

static struct td_error *write_power(struct td_perfetto *perfetto, const struct td_stored_event *event)
{
	struct td_value state = td_stored_event_field(event, "state"),
			cpu = td_stored_event_field(event, "cpu_id");
	if (state.type != TD_INTEGER || cpu.type != TD_INTEGER || cpu.integer < 0 ||
	    cpu.integer >= PF_MAX_CPUS || !td_ranges_hold(&perfetto->job->scope.cpus, cpu.integer))
		return NULL;
	bool is_idle = strcmp(event->type->kernel.name, "cpu_idle") == 0;
	TD_TRY(td_perfetto_begin_ftrace(perfetto, cpu.integer, event->ts, event->pid,
					is_idle ? PF_FTRACE_CPU_IDLE : PF_FTRACE_CPU_FREQUENCY));
	td_proto_integer(&perfetto->out, PF_POWER_STATE, (uint32_t)state.integer);
	td_proto_integer(&perfetto->out, PF_POWER_CPU_ID, cpu.integer);
	td_perfetto_end_ftrace(perfetto);
	return NULL;
}

/* Perfetto makes counters and asynchronous slices of markers itself. Those that begin and end are spans. */
static struct td_error *write_marker(struct td_perfetto *perfetto, const struct td_stored_event *event)
{
	struct td_value line = td_stored_event_field(event, "buf");
	if (line.type != TD_TEXT)
		return NULL;
	if ((line.text[0] == 'B' || line.text[0] == 'E') && (line.text[1] == '|' || !line.text[1]))
		return NULL;
	TD_TRY(begin_event(perfetto, event, PF_FTRACE_PRINT));
	td_proto_text(&perfetto->out, PF_PRINT_BUF, line.text);
	td_perfetto_end_ftrace(perfetto);
	return NULL;
}

static struct td_error *write_selected(struct td_perfetto *perfetto, struct td_stored_types *types,
				       const struct td_scope *scope, event_writer *write)
{
	td_scoped(event_stream) struct td_event_stream *stream = NULL;
	td_scoped(arena) struct td_arena arena = { 0 };
	TD_TRY(td_event_stream_open(perfetto->db, types, scope, false, &stream));
	for (size_t count = 1;; count++) {
		struct td_stored_event event;
		TD_TRY(td_event_stream_next(stream, &arena, &event));
		if (!event.type)
			return NULL;
		TD_TRY(write(perfetto, &event));
		if (count % EVENTS_PER_ARENA == 0)
			td_arena_free(&arena);
	}
}

static void select_named(struct td_stored_types *types, const char *name, const char *other_name)
{
	td_vec_each(type, &types->all)
		type->selected =
			strcmp(type->kernel.name, name) == 0 || strcmp(type->kernel.name, other_name) == 0;
}

struct td_error *td_perfetto_events(struct td_perfetto *perfetto)
{
	const struct td_export_job *job = perfetto->job;
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	TD_TRY(td_stored_types_read(perfetto->db, &types));
	if (job->options.events) {
		TD_TRY(td_stored_types_select(perfetto->db, &types, job->options.events));
		TD_TRY(write_selected(perfetto, &types, &job->scope, write_generic));
	}
	select_named(&types, "print", "tracing_mark_write");
	TD_TRY(write_selected(perfetto, &types, &job->scope, write_marker));
	// Any thread on any CPU may record a CPU's change.
	select_named(&types, "cpu_frequency", "cpu_idle");
	const struct td_scope window = { job->scope.from, job->scope.to, .buffer_id = job->scope.buffer_id };
	return write_selected(perfetto, &types, &window, write_power);
}
