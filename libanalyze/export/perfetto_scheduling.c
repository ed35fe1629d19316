/*
 * Threads, and the switches and wakeups from which Perfetto makes its CPU tracks and thread states. They
 * are made from sched_slice and sched_wait, so that they tell the same as the other tools do.
 */
#include "base/times.h"
#include "export/perfetto.h"
#include "model/whole_window.h"

enum {
	NORMAL_PRIORITY = 120,
	UNKNOWN_TIDS = 1 << 23, // above any kernel's; one for each CPU
	STATE_PREEMPTED = 0x800,
	STATE_NOT_KNOWN = 0x400, // "N", in which no thread leaves a CPU
};

/** As Linux 4.4 numbers them, which Perfetto assumes of a trace that names no kernel. */
static int64_t state_bits(const char *state)
{
	static const char letters[] = "SDTtXZxKWPN";
	if (*state == 'R')
		return state[1] == '+' ? STATE_PREEMPTED : 0;
	int64_t bits = 0;
	for (const char *at = strcmp(state, "I") == 0 ? "DN" : state; *at; at++)
		if (strchr(letters, *at))
			bits |= 1 << (strchr(letters, *at) - letters);
	return bits ?: STATE_NOT_KNOWN;
}

struct task {
	int64_t pid, priority, end_state;
	char comm[96];
};

typedef TD_VEC(struct td_gap_row) gap_list;

/** What a CPU runs, and until when. */
struct processor {
	int64_t cpu;
	struct task task;
	int64_t until; // TD_UNKNOWN if it runs on
	bool has_switched;
	size_t next_gap; // in gaps: those before it are another CPU's, or over
	const gap_list *gaps;
};

/* Perfetto would show a stretch of which nothing is known as idle, so a made-up thread fills it. */
static struct task unknown_task(int64_t cpu)
{
	return (struct task){ UNKNOWN_TIDS + cpu % PF_MAX_CPUS, NORMAL_PRIORITY, STATE_NOT_KNOWN,
			      "[unknown]" };
}

static struct td_error *switch_to(struct td_perfetto *perfetto, struct processor *processor, int64_t ts,
				  const struct task *next)
{
	struct td_buf *out = &perfetto->out;
	const struct task *prev = &processor->task;
	TD_TRY(td_perfetto_begin_ftrace(perfetto, processor->cpu, ts, prev->pid, PF_FTRACE_SCHED_SWITCH));
	td_proto_text(out, PF_TASK_COMM, prev->comm);
	td_proto_integer(out, PF_TASK_PID, prev->pid);
	td_proto_integer(out, PF_TASK_PRIO, prev->priority);
	td_proto_integer(out, PF_SWITCH_PREV_STATE, prev->end_state);
	td_proto_text(out, PF_SWITCH_NEXT_COMM, next->comm);
	td_proto_integer(out, PF_SWITCH_NEXT_PID, next->pid);
	td_proto_integer(out, PF_SWITCH_NEXT_PRIO, next->priority);
	td_perfetto_end_ftrace(perfetto);
	processor->task = *next;
	processor->until = TD_UNKNOWN;
	processor->has_switched = true;
	return NULL;
}

/** End the running slice, if it ends before @ts. */
static struct td_error *run_until(struct td_perfetto *perfetto, struct processor *processor, int64_t ts)
{
	if (processor->until == TD_UNKNOWN || processor->until >= ts)
		return NULL;
	struct task unknown = unknown_task(processor->cpu);
	return switch_to(perfetto, processor, processor->until, &unknown);
}

static struct task task_of(const struct td_perfetto *perfetto, int64_t utid, int64_t ts, int64_t priority,
			   const char *end_state)
{
	int64_t pid = td_perfetto_thread(perfetto, utid)->pid;
	struct task task = { (int32_t)td_max(pid, 0),
			     priority == TD_UNKNOWN ? NORMAL_PRIORITY : (int32_t)priority,
			     state_bits(end_state ?: "") };
	snprintf(task.comm, sizeof(task.comm), "%s",
		 task.pid ? td_perfetto_comm(perfetto, utid, ts) : "swapper");
	return task;
}

/* The first switch, and the first after a loss, tell the state of a thread whose slice we do not have. */
static struct td_error *reveal_leaving(struct td_perfetto *perfetto, struct processor *processor, int64_t ts)
{
	struct td_leaving_row leaving;
	TD_TRY(td_model_leaving(perfetto->model, processor->cpu, ts, &leaving));
	if (leaving.utid == TD_UNKNOWN)
		return NULL;
	struct task task = task_of(perfetto, leaving.utid, ts, leaving.priority, leaving.state);
	if (processor->has_switched) // Perfetto ignores a switch from a thread that it did not see come
		return switch_to(perfetto, processor, ts, &task);
	processor->task = task;
	return NULL;
}

/* Up to when a cut slice that starts at @ts surely ran. Slices come in order. */
static int64_t cut_at(struct processor *processor, int64_t ts)
{
	for (; processor->next_gap < processor->gaps->count; processor->next_gap++) {
		const struct td_gap_row *gap = &processor->gaps->at[processor->next_gap];
		if (gap->cpu != processor->cpu)
			break;
		if (gap->end > ts)
			return td_max(gap->ts, ts);
	}
	return ts;
}

static struct td_error *write_slice(struct td_perfetto *perfetto, struct processor *processor,
				    const struct td_slice_row *slice)
{
	bool cut = slice->quality == TD_CUT;
	struct task task =
		task_of(perfetto, slice->utid, slice->end, slice->priority, cut ? NULL : slice->end_state);
	TD_TRY(run_until(perfetto, processor, slice->ts));
	if (processor->task.pid >= UNKNOWN_TIDS)
		TD_TRY(reveal_leaving(perfetto, processor, slice->ts));
	TD_TRY(switch_to(perfetto, processor, slice->ts, &task));
	processor->until = cut			      ? cut_at(processor, slice->ts)
			   : slice->dur == TD_UNKNOWN ? TD_UNKNOWN
						      : slice->end;
	return NULL;
}

static struct td_error *write_cpu(struct td_perfetto *perfetto, int64_t cpu, const gap_list *gaps)
{
	const struct td_scope *scope = &perfetto->job->scope;
	td_scoped(reading) struct td_reading slices = { 0 };
	TD_TRY(td_model_read_slices(perfetto->model, cpu, td_time_sub(scope->from, 1),
				    td_time_add(scope->to, 1), &slices));
	struct processor processor = { cpu, unknown_task(cpu), TD_UNKNOWN,
				       .next_gap = td_vec_bisect(gap, gaps, gap->cpu < cpu), .gaps = gaps };
	struct td_error *error = NULL;
	for (struct td_slice_row slice; td_reading_next(&slices, &slice, &error);)
		TD_TRY(write_slice(perfetto, &processor, &slice));
	return error ?: run_until(perfetto, &processor, INT64_MAX);
}

static struct td_error *write_wakeup(struct td_perfetto *perfetto, const struct td_wakeup_row *wakeup)
{
	struct td_buf *out = &perfetto->out;
	bool has_waker_cpu = wakeup->waker_cpu >= 0 && wakeup->waker_cpu < PF_MAX_CPUS;
	// Perfetto orders equal times by CPU, and ignores a wakeup that comes before the thread has left its
	// own.
	int64_t ts = td_time_add(wakeup->ts, wakeup->at_switch_out && wakeup->dur);
	TD_TRY(td_perfetto_begin_ftrace(perfetto, has_waker_cpu ? wakeup->waker_cpu : wakeup->cpu, ts,
					td_perfetto_thread(perfetto, wakeup->waker_utid)->pid,
					PF_FTRACE_SCHED_WAKING));
	td_proto_text(out, PF_TASK_COMM, wakeup->comm ?: "");
	td_proto_integer(out, PF_TASK_PID, (int32_t)wakeup->pid);
	td_proto_integer(out, PF_TASK_PRIO,
			 wakeup->priority == TD_UNKNOWN ? NORMAL_PRIORITY : (int32_t)wakeup->priority);
	td_proto_integer(out, PF_WAKING_TARGET_CPU, (int32_t)wakeup->cpu);
	td_perfetto_end_ftrace(perfetto);
	return NULL;
}

static struct td_error *write_wakeups(struct td_perfetto *perfetto)
{
	const struct td_scope *scope = &perfetto->job->scope;
	td_scoped(reading) struct td_reading wakeups = { 0 };
	TD_TRY(td_model_read_wakeups(perfetto->model, scope->from, scope->to, &wakeups));
	struct td_error *error = NULL;
	for (struct td_wakeup_row wakeup; td_reading_next(&wakeups, &wakeup, &error);)
		if (td_ranges_hold(&scope->cpus, wakeup.cpu))
			TD_TRY(write_wakeup(perfetto, &wakeup));
	return error;
}

TD_DEFINE_ORDER(compare_gaps, struct td_gap_row, td_compare(a->cpu, b->cpu) ?: td_compare(a->ts, b->ts));

struct td_error *td_perfetto_scheduling(struct td_perfetto *perfetto)
{
	const struct td_model *model = perfetto->model;
	int64_t buffer_id = model->main->buffer_id;
	if (!td_perfetto_has_buffer(perfetto, buffer_id))
		return NULL;
	td_scoped(vec) gap_list gaps = { 0 };
	td_vec_each(gap, &model->gaps)
		TD_TRY(gap->buffer_id == buffer_id ? td_vec_push(&gaps, *gap) : NULL);
	td_vec_sort(&gaps, compare_gaps);
	td_vec_each(cpu, &model->cpus)
		if (cpu->buffer_id == buffer_id && td_ranges_hold(&perfetto->job->scope.cpus, cpu->cpu))
			TD_TRY(write_cpu(perfetto, cpu->cpu, &gaps));
	return write_wakeups(perfetto);
}
