/* What a trace has to draw: its times, CPUs, gaps, kinds of track, threads and fields. */
#include "analysis/latency/latency.h"
#include "base/times.h"
#include "model/database/derived.h"
#include "model/scheduling.h"
#include "model/spans.h"
#include "view/call.h"

TD_DEFINE_ORDER(compare_cpus, struct td_cpu_row, td_compare(a->cpu, b->cpu));

static struct td_error *put_cpus(struct td_buf *out, const struct td_model *model)
{
	td_scoped(vec) TD_VEC(struct td_cpu_row) cpus = { 0 };
	td_vec_each(cpu, &model->cpus)
		if (td_model_on_main_clock(model, cpu->buffer_id))
			TD_TRY(td_vec_push(&cpus, *cpu));
	td_vec_sort(&cpus, compare_cpus);
	td_view_json(out, "'cpus':[");
	td_vec_each(cpu, &cpus)
		if (cpu == cpus.at || cpu[-1].cpu != cpu->cpu)
			td_view_json(out, "%jd", cpu->cpu);
	td_view_json(out, "]");
	return NULL;
}

static void put_gaps(struct td_buf *out, const struct td_model *model)
{
	td_view_json(out, "'gaps':[");
	td_vec_each(gap, &model->gaps)
		if (td_model_on_main_clock(model, gap->buffer_id))
			td_view_json(out, "{'cpu':%jd,'ts':%jd,'end':%jd,'count':%jd,'kind':%s}", gap->cpu,
				     gap->ts, gap->end, gap->count, gap->kind);
	td_view_json(out, "],'otherClocks':[");
	td_vec_each(buffer, &model->buffers)
		if (buffer->first_ts != TD_UNKNOWN && !td_model_on_main_clock(model, buffer->buffer_id))
			td_view_json(out, "%s", buffer->name);
	td_view_json(out, "]");
}

static struct td_error *put_tables(struct td_buf *out, struct td_model *model)
{
	static const char *const names[] = {
		[TD_STRETCH_SLICE] = "cpu",	     [TD_STRETCH_STATE] = "thread",
		[TD_STRETCH_IDLE] = "idle",	     [TD_STRETCH_FREQUENCY] = "frequency",
		[TD_STRETCH_RUN_QUEUE] = "runqueue",
	};
	td_view_json(out, "'has':[");
	for (size_t table = 0; table < td_countof(names); table++) {
		bool found;
		TD_TRY(td_model_has_stretches(model, table, &found));
		if (found)
			td_view_json(out, "%s", names[table]);
	}
	td_view_json(out, "],'spanKinds':[");
	for (enum td_span_kind kind = 0; kind < TD_SPAN_KIND_COUNT; kind++) {
		static const char *const owners[] = {
			[TD_OF_THREAD] = "thread", [TD_OF_CPU] = "cpu", [TD_OF_DEVICE] = "device"
		};
		struct td_span_summary summary;
		TD_TRY(td_model_span_summary(model, kind, &summary));
		td_view_json(out, "{'name':%s,'owner':%s,'count':%jd,'noun':%s}", td_span_kind_name(kind),
			     owners[td_span_kinds[kind].owner], summary.count, td_span_kinds[kind].noun);
	}
	td_buf_putc(out, ']');
	return NULL;
}

static struct td_error *put_latency_kinds(struct td_buf *out, struct td_db *db)
{
	td_view_json(out, "'latencyKinds':[");
	for (const struct td_latency_kind *kind = td_latency_kinds_of(db); kind->name; kind++) {
		td_scoped(buf) struct td_buf lacks = { 0 };
		TD_TRY(td_latency_kind_advice(db, kind, &lacks));
		if (!lacks.size)
			td_view_json(out, "{'defined':%d,'name':%s,'summary':%s}", kind->definition != NULL,
				     kind->name, kind->summary);
	}
	td_buf_putc(out, ']');
	return NULL;
}

struct td_error *td_view_about(const struct td_view_call *call)
{
	struct td_buf *out = call->out;
	struct td_model *model = call->model;
	int64_t first_ts = INT64_MAX, last_ts = -INT64_MAX;
	td_vec_each(buffer, &model->buffers)
		if (buffer->first_ts != TD_UNKNOWN && td_model_on_main_clock(model, buffer->buffer_id)) {
			first_ts = td_min(first_ts, buffer->first_ts);
			last_ts = td_max(last_ts, buffer->last_ts);
		}
	if (first_ts > last_ts)
		first_ts = call->db->first_ts, last_ts = call->db->last_ts;
	td_view_json(out,
		     "{'first':%jd,'last':%jd,'ticks':%d,'hasHost':%d,'partial':%d,'name':%s,'outdated':%d",
		     first_ts, last_ts, model->main->ticks, call->host != NULL, call->db->partial,
		     call->db->name, call->db->derivation < TD_DERIVATION);
	int64_t events = 0;
	const td_event_readers *readers;
	TD_TRY(td_view_event_readers(call->session, &readers));
	td_vec_each(reader, readers)
		events = td_time_add(events, reader->count);
	td_view_json(out, "'events':%jd", events);
	TD_TRY(put_cpus(out, model));
	put_gaps(out, model);
	TD_TRY(put_tables(out, model));
	TD_TRY(put_latency_kinds(out, call->db));
	td_buf_putc(out, '}');
	return NULL;
}

typedef TD_VEC(int64_t) run_times;

/* The list is ordered by this, so a CPU's slices are read only as far as that needs. */
static struct td_error *add_run_times(struct td_model *model, int64_t cpu, size_t utids, run_times *times)
{
	enum {
		PARTS = 64,
		ROWS_IN_ALL = 1 << 17
	};
	const struct td_buffer_row *main = model->main;
	int64_t part = td_time_sub(main->last_ts, main->first_ts) / PARTS + 1;
	size_t most = td_max(ROWS_IN_ALL / PARTS / model->cpus.count, 1);
	td_scoped(reading) struct td_reading slices = { 0 };
	struct td_error *error = NULL;
	for (int64_t i = 0, from = main->first_ts; i < PARTS && !error; i++, from = td_time_add(from, part)) {
		int64_t to = td_time_add(from, part);
		TD_TRY(td_model_read_slices(model, cpu, from, to, &slices));
		struct td_slice_row slice;
		for (size_t read = 0; read < most && td_reading_next(&slices, &slice, &error); read++)
			if ((uint64_t)slice.utid < utids)
				times->at[slice.utid] +=
					td_time_sub(td_min(slice.end, to), td_max(slice.ts, from));
	}
	return error;
}

/* Each thread is an array: comm, utid, pid, tgid, start, whether it is idle, and a sample of its CPU time. */
struct td_error *td_view_threads(const struct td_view_call *call)
{
	struct td_model *model = call->model;
	td_scoped(vec) td_thread_list threads = { 0 };
	TD_TRY(td_model_threads(model, &threads));
	td_scoped(reading) struct td_reading lock = { 0 };
	TD_TRY(td_model_hold(model, &lock));
	td_scoped(vec) run_times times = { 0 };
	TD_TRY(td_vec_extend(&times, threads.count + 1));
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id == model->main->buffer_id)
			TD_TRY(add_run_times(model, cpu->cpu, times.count, &times));
	struct td_buf *out = call->out;
	td_buf_putc(out, '[');
	td_vec_each(thread, &threads)
		td_view_json(out, "[%s,%jd,%jd,%jd,%jd,%jd,%jd]", thread->comm ?: "<...>", thread->utid,
			     thread->pid, thread->tgid, thread->start_ts, (int64_t)thread->is_idle,
			     (uint64_t)thread->utid < times.count ? times.at[thread->utid] : 0);
	td_buf_putc(out, ']');
	return NULL;
}

struct td_error *td_view_fields(const struct td_view_call *call)
{
	td_scoped(vec) td_field_list fields = { 0 };
	TD_TRY(td_model_numeric_fields(call->model, &fields));
	td_buf_putc(call->out, '[');
	td_vec_each(field, &fields)
		td_view_json(call->out, "[%s,%s]", field->event, field->field);
	td_buf_putc(call->out, ']');
	return NULL;
}
