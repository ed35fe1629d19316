/* Events that go to Perfetto as they are: those that it makes counters of, and those that were asked for. */
#include "export/perfetto.h"
#include "model/event_stream.h"
#include "model/whole_window.h"
#include "print/fields_text.h"

enum {
	EVENTS_PER_ARENA = 1024,
};

struct event_writer {
	struct td_perfetto *perfetto;
	struct td_error *(*write)(const struct event_writer *writer, const struct td_stored_event *event);
	const td_eid_list *idle_wakings;
	bool has_slices;
};

static bool is_called(const struct td_stored_type *type, const char *name)
{
	return strcmp(type->kernel.name, name) == 0;
}

static bool is_power(const struct td_stored_type *type)
{
	return is_called(type, "cpu_frequency") || is_called(type, "cpu_idle");
}

static bool is_marker(const struct td_stored_type *type)
{
	return is_called(type, "print") || is_called(type, "tracing_mark_write");
}

static struct td_error *write_generic(struct td_perfetto *perfetto, const struct td_stored_event *event)
{
	struct td_buf *out = &perfetto->out;
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_perfetto_begin_ftrace(perfetto, event->cpu, event->ts, event->pid, PF_FTRACE_GENERIC));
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

/* TD_UNKNOWN unless Perfetto can make a counter of the event. */
static int64_t power_cpu(const struct td_stored_event *event)
{
	struct td_value state = td_stored_event_field(event, "state"),
			cpu = td_stored_event_field(event, "cpu_id");
	bool valid = state.type == TD_INTEGER && cpu.type == TD_INTEGER && cpu.integer >= 0 &&
		     cpu.integer < PF_MAX_CPUS;
	return valid ? cpu.integer : TD_UNKNOWN;
}

static struct td_error *write_power(const struct event_writer *writer, const struct td_stored_event *event)
{
	struct td_perfetto *perfetto = writer->perfetto;
	int64_t cpu = power_cpu(event);
	if (cpu == TD_UNKNOWN || !td_ranges_hold(&perfetto->job->scope.cpus, cpu))
		return NULL;
	bool is_idle = is_called(event->type, "cpu_idle");
	TD_TRY(td_perfetto_begin_ftrace(perfetto, cpu, event->ts, event->pid,
					is_idle ? PF_FTRACE_CPU_IDLE : PF_FTRACE_CPU_FREQUENCY));
	td_proto_integer(&perfetto->out, PF_POWER_STATE,
			 (uint32_t)td_stored_event_field(event, "state").integer);
	td_proto_integer(&perfetto->out, PF_POWER_CPU_ID, cpu);
	td_perfetto_end_ftrace(perfetto);
	return NULL;
}

/* A line that begins or ends a marker, of which the import has made a span. */
static bool is_span_edge(const struct td_stored_event *event)
{
	struct td_value line = td_stored_event_field(event, "buf");
	return line.type == TD_TEXT && (line.text[0] == 'B' || line.text[0] == 'E') &&
	       (line.text[1] == '|' || !line.text[1]);
}

/* Whether Perfetto makes a counter, an instant or an asynchronous slice of it. It counts others as errors. */
static bool is_systrace(const char *line)
{
	// The fields after each letter: an integer or a name.
	static const char *const forms[] = {
		"Cini", "Sini", "Fini", "Iin", "Ninn", "Ginni", "Hini", "Hinni"
	};
	for (size_t i = 0; i < td_countof(forms); i++) {
		const char *at = line + 1, *field = forms[i] + 1;
		for (; *line == *forms[i] && *field && *at == '|'; field++) {
			size_t size = strcspn(++at, "|\n"), sign = *at == '-';
			if (size == sign || (*field == 'i' && strspn(at + sign, "0123456789") != size - sign))
				break;
			at += size;
		}
		if (!*field)
			return true;
	}
	return false;
}

static struct td_error *write_marker(const struct event_writer *writer, const struct td_stored_event *event)
{
	struct td_perfetto *perfetto = writer->perfetto;
	struct td_value line = td_stored_event_field(event, "buf");
	if (line.type != TD_TEXT || is_span_edge(event))
		return NULL;
	if (!is_systrace(line.text))
		return write_generic(perfetto, event);
	TD_TRY(td_perfetto_begin_ftrace(perfetto, event->cpu, event->ts, event->pid, PF_FTRACE_PRINT));
	td_proto_text(&perfetto->out, PF_PRINT_BUF, line.text);
	td_perfetto_end_ftrace(perfetto);
	return NULL;
}

/* Whether another part of the export puts it in Perfetto's table of events. */
static bool is_written_elsewhere(const struct event_writer *writer, const struct td_stored_event *event)
{
	if (is_power(event->type))
		return power_cpu(event) != TD_UNKNOWN;
	if (is_marker(event->type))
		return td_stored_event_field(event, "buf").type == TD_TEXT && !is_span_edge(event);
	if (!writer->has_slices || event->buffer_id != writer->perfetto->model->main->buffer_id)
		return false;
	if (!is_called(event->type, "sched_waking"))
		return is_called(event->type, "sched_switch");
	size_t at = td_vec_bisect(idle, writer->idle_wakings, idle->eid < event->eid);
	return at == writer->idle_wakings->count || writer->idle_wakings->at[at].eid != event->eid;
}

static struct td_error *write_chosen(const struct event_writer *writer, const struct td_stored_event *event)
{
	return is_written_elsewhere(writer, event) ? NULL : write_generic(writer->perfetto, event);
}

static struct td_error *write_selected(const struct event_writer *writer, struct td_stored_types *types,
				       const struct td_scope *scope)
{
	td_scoped(event_stream) struct td_event_stream *stream = NULL;
	td_scoped(arena) struct td_arena arena = { 0 };
	TD_TRY(td_event_stream_open(writer->perfetto->db, types, scope, false, &stream));
	for (size_t count = 1;; count++) {
		struct td_stored_event event;
		TD_TRY(td_event_stream_next(stream, &arena, &event));
		if (!event.type)
			return NULL;
		TD_TRY(writer->write(writer, &event));
		if (count % EVENTS_PER_ARENA == 0)
			td_arena_free(&arena);
	}
}

static struct td_error *write_chosen_events(struct td_perfetto *perfetto, struct td_stored_types *types)
{
	td_scoped(vec) td_eid_list idle_wakings = { 0 };
	struct event_writer writer = { perfetto, write_chosen, &idle_wakings };
	TD_TRY(td_stored_types_select(perfetto->db, types, perfetto->job->options.events));
	TD_TRY(td_model_has_slices(perfetto->model, &writer.has_slices));
	td_vec_each(type, &types->all)
		if (type->selected && is_called(type, "sched_waking") && !idle_wakings.count)
			TD_TRY(td_model_idle_wakings(perfetto->model, &idle_wakings));
	return write_selected(&writer, types, &perfetto->job->scope);
}

struct td_error *td_perfetto_events(struct td_perfetto *perfetto)
{
	const struct td_export_job *job = perfetto->job;
	td_scoped(stored_types) struct td_stored_types types = { 0 };
	TD_TRY(td_stored_types_read(perfetto->db, &types));
	if (job->options.events)
		TD_TRY(write_chosen_events(perfetto, &types));
	td_vec_each(type, &types.all)
		type->selected = is_marker(type);
	TD_TRY(write_selected(&(struct event_writer){ perfetto, write_marker }, &types, &job->scope));
	td_vec_each(type, &types.all)
		type->selected = is_power(type);
	// Any thread on any CPU may record a CPU's change.
	const struct td_scope window = { job->scope.from, job->scope.to, .buffer_id = job->scope.buffer_id };
	return write_selected(&(struct event_writer){ perfetto, write_power }, &types, &window);
}
