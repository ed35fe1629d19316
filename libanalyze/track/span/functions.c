/* Calls that the function_graph tracer saw. Fields are bound by name, which covers every layout. */
#include "base/times.h"
#include "track/span/interrupts.h"

enum {
	FIELD_FUNCTION,
	FIELD_DEPTH,
	FIELD_CALLTIME,
	FIELD_RETTIME,
	FIELD_RETURN,
};

enum {
	MAX_ERRNO = 4095,
	LEAST_SLEEP_NS = 1000,
};

/* The key of an open call is the time that its thread had been off the CPU when it began. */
struct functions {
	struct td_span_tracker common;
	struct td_tracker *interrupts;
	td_label_cache names;
	bool has_durations;
};

static struct td_error *read_name(struct td_tracker *tracker, const struct td_visit *visit,
				  const struct td_string **name)
{
	return td_label_of_function(tracker, &((struct functions *)tracker)->names, visit, FIELD_FUNCTION,
				    name);
}

static size_t count_outside(const td_nest *nest, int32_t depth)
{
	size_t count = nest->count;
	while (count && nest->at[count - 1].depth >= depth)
		count--;
	return count;
}

/* In a text without durations, a call that calls nothing is one line. Its end is unknown, but not lost. */
static struct td_error *end_leaf(struct td_tracker *tracker, const struct td_visit *visit, int32_t depth)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	struct td_open_span *leaf = td_nest_top(nest);
	if (td_likely(visit->event->record.type->format) || ((struct functions *)tracker)->has_durations ||
	    !leaf || leaf->depth < depth || td_span_is_cut(tracker, leaf, visit->event->record.ts))
		return NULL;
	if (--nest->count)
		td_nest_top(nest)->self_known = false;
	leaf->quality = TD_INFERRED;
	return td_span_write(tracker, leaf, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN);
}

static struct td_error *on_entry(struct td_tracker *tracker, const struct td_visit *visit)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	int32_t depth = (int32_t)td_visit_number(visit, FIELD_DEPTH, (int64_t)nest->count);
	TD_TRY(end_leaf(tracker, visit, depth));
	size_t count = count_outside(nest, depth);
	// The kernel steps back its depth before it records an exit, and an interrupt can come in between.
	bool is_returning = count + 1 == nest->count && nest->at[count].depth == depth &&
			    !td_span_is_cut(tracker, &nest->at[count], visit->event->record.ts);
	if (!is_returning)
		TD_TRY(td_nest_unwind(tracker, nest, count));

	const struct td_string *name;
	TD_TRY(read_name(tracker, visit, &name));
	if (name)
		TD_TRY(td_graph_interrupt_enter(((struct functions *)tracker)->interrupts, visit, name,
						depth));
	TD_TRY(td_nest_push(tracker, visit, TD_SPAN_FUNCTION, name, (uint64_t)visit->thread->off_cpu));
	td_nest_top(nest)->depth = depth;
	return NULL;
}

/* calltime and rettime are nanoseconds, whatever the trace's clock counts. */
static int64_t measured_duration(const struct td_tracker *tracker, const struct td_visit *visit)
{
	int64_t called = td_visit_number(visit, FIELD_CALLTIME, 0),
		returned = td_visit_number(visit, FIELD_RETTIME, 0);
	if (!called || returned < called || tracker->info->buffers.at[visit->event->record.buffer].ticks)
		return TD_UNKNOWN;
	return td_time_sub(returned, called);
}

/* An int fills only half of a register. As the kernel does, take one in the range of -errno for negative. */
static int64_t return_value(const struct td_visit *visit)
{
	int64_t value = td_visit_number(visit, FIELD_RETURN, TD_UNKNOWN);
	return value > UINT32_MAX - MAX_ERRNO && value <= UINT32_MAX ? (int32_t)value : value;
}

/* calltime, where the trace is on that same clock; or TD_UNKNOWN. */
static int64_t exact_start(const struct td_tracker *tracker, const struct td_visit *visit, int64_t dur)
{
	const struct td_record *record = &visit->event->record;
	const struct td_buffer_info *buffer = &tracker->info->buffers.at[record->buffer];
	int64_t start = td_time_add(td_visit_number(visit, FIELD_CALLTIME, 0), buffer->ts_offset);
	int64_t delay = td_time_sub(record->ts, td_time_add(start, dur));
	bool is_local = record->type->format && buffer->clock && !strcmp(buffer->clock, "local");
	return is_local && delay >= 0 && delay < TD_NS_PER_SECOND ? start : TD_UNKNOWN;
}

/*
 * The kernel reads each of its two times before it records the event, so a call that kept its duration and
 * began at its entry event could reach into the next. With the option nosleep-time, it also moves calltime
 * forward by each sleep; the call then lasts from its entry until it returns.
 */
static void place_call(const struct td_tracker *tracker, const struct td_visit *visit,
		       struct td_open_span *call, struct td_span_end *end)
{
	int64_t latest = td_time_sub(end->record->ts, end->dur),
		exact = exact_start(tracker, visit, end->dur);
	int64_t start = exact != TD_UNKNOWN ? exact : latest;
	int64_t slept = visit->thread->off_cpu - (int64_t)call->key, moved = td_time_sub(start, call->ts);
	if (latest < call->ts)
		call->ts = start;
	else if (slept > 0 ? moved >= slept / 2 : exact != TD_UNKNOWN && moved > LEAST_SLEEP_NS)
		end->dur = td_time_add(end->dur, moved);
}

/* The call began before the trace did, or in a gap; or tracing_thresh keeps only exits. */
static struct td_error *write_without_entry(struct td_tracker *tracker, const struct td_visit *visit,
					    const struct td_string *name, int32_t depth,
					    const struct td_span_end *end)
{
	td_nest *nest = td_thread_slot(tracker, visit->thread);
	TD_TRY(td_nest_unwind(tracker, nest, count_outside(nest, depth)));
	if (nest->count)
		td_nest_top(nest)->self_known = false;
	if (end->dur == TD_UNKNOWN)
		return NULL;
	struct td_open_span span;
	td_span_begin(tracker, visit, TD_SPAN_FUNCTION, name, &span);
	span.ts = td_time_sub(span.ts, end->dur);
	span.depth = depth;
	span.quality = TD_INFERRED;
	return td_span_write(tracker, &span, end->dur, TD_UNKNOWN, end->value);
}

static struct td_error *on_return(struct td_tracker *tracker, const struct td_visit *visit)
{
	const td_nest *nest = td_thread_slot(tracker, visit->thread);
	int32_t depth =
		(int32_t)td_visit_number(visit, FIELD_DEPTH, nest->count ? td_nest_top(nest)->depth : 0);
	const struct td_string *name;
	TD_TRY(read_name(tracker, visit, &name));
	struct td_span_end end = td_span_end_at(visit, return_value(visit));
	end.dur = measured_duration(tracker, visit);
	((struct functions *)tracker)->has_durations |= end.dur != TD_UNKNOWN;
	TD_TRY(end_leaf(tracker, visit, depth + 1));
	TD_TRY(td_graph_interrupt_return(((struct functions *)tracker)->interrupts, visit, depth));
	for (size_t count = nest->count; count && nest->at[count - 1].depth >= depth; count--) {
		struct td_open_span *call = &nest->at[count - 1];
		if (call->depth != depth || (name && call->name != name))
			continue;
		if (end.dur != TD_UNKNOWN && !td_span_is_cut(tracker, call, end.record->ts))
			place_call(tracker, visit, call, &end);
		return td_nest_pop(tracker, count, &end);
	}
	return write_without_entry(tracker, visit, name, depth, &end);
}

/* Where no scheduler event has shown the thread's end, a call of do_exit() does: it never returns. */
static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	const td_nest *nest = td_thread_slot(tracker, thread);
	const struct td_open_span *last = td_nest_top(nest);
	td_vec_each(call, nest)
		if (thread->end_ts == TD_UNKNOWN && call->name && !strcmp(call->name->text, "do_exit") &&
		    td_same_clock(tracker, last->buffer, td_switch_buffer(tracker)))
			thread->end_ts = last->ts;
	return td_nest_thread_end(tracker, thread);
}

static struct td_error *start(struct td_tracker *tracker)
{
	((struct functions *)tracker)->interrupts = td_tracker_find(tracker, &td_interrupt_tracker);
	return td_span_tracker_start(tracker);
}

static void free_functions(struct td_tracker *tracker)
{
	td_map_free(&((struct functions *)tracker)->names);
}

const struct td_tracker_class td_function_tracker = {
	.size = sizeof(struct functions),
	.subscriptions =
		(const struct td_subscription[]){
			{ "ftrace", "funcgraph_entry", { "func", "depth" }, on_entry },
			{ "ftrace", "fgraph_retaddr_entry", { "func", "depth" }, on_entry },
			{ "ftrace",
			  "funcgraph_exit",
			  { "func", "depth", "calltime", "rettime", "retval" },
			  on_return },
			{ 0 },
		},
	.start = start,
	.free = free_functions,
	.thread_size = sizeof(td_nest),
	.thread_end = thread_end,
	.thread_free = td_nest_free,
};
