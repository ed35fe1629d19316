/*
 * A stretch is known only once it is over, and a long one then changes rows far back. So each start and end
 * is kept as a step, and the rows are made from the sorted steps when the trace ends.
 */
#include "track/sched/runqueues.h"

#include "track/core/core.h"
#include "track/sched/steps.h"

enum {
	QUALITIES = TD_CUT + 1,
};

struct queue {
	bool covered;
	int64_t doubted_until;
	enum td_quality doubt;
};

struct runqueues {
	struct td_tracker base;
	struct td_steps *steps;
	struct td_sink *sink;
	// While the steps are summed up:
	int64_t cpu, ts, depth, doubts[QUALITIES];
	struct row {
		int64_t id, ts, depth;
		enum td_quality quality;
	} row; // that is not written yet; its id is 0 before a CPU's first
};

static struct td_error *add_step(struct runqueues *self, const struct td_queued *stretch, int8_t change,
				 uint8_t threads)
{
	int64_t ts = change > 0 ? stretch->ts : stretch->end;
	if (change < 0 && ts == TD_UNKNOWN)
		return NULL;
	return td_steps_add(self->steps, stretch->cpu,
			    (struct td_step){ ts, change, threads, stretch->quality });
}

static struct td_error *add_doubt(struct runqueues *self, struct td_queued stretch)
{
	return add_step(self, &stretch, 1, 0) ?: add_step(self, &stretch, -1, 0);
}

struct td_error *td_runqueue_leave(struct td_tracker *runqueues, struct td_thread *thread)
{
	struct td_queued *held = td_thread_slot(runqueues, thread), last = *held;
	*held = (struct td_queued){ 0 };
	return last.ts == last.end ? NULL : add_step((struct runqueues *)runqueues, &last, -1, 1);
}

/* Running and waiting alternate without changing the depth, so the end of a thread's last stretch is held
 * back. */
struct td_error *td_runqueue_add(struct td_tracker *runqueues, struct td_thread *thread,
				 struct td_queued stretch)
{
	struct td_queued *held = td_thread_slot(runqueues, thread);
	if (!thread->pid || stretch.end == stretch.ts ||
	    (stretch.end != TD_UNKNOWN && stretch.end < stretch.ts))
		return NULL;
	if (held->ts != held->end && held->end == stretch.ts && held->cpu == stretch.cpu &&
	    held->quality == stretch.quality) {
		held->end = stretch.end;
		return NULL;
	}
	TD_TRY(td_runqueue_leave(runqueues, thread));
	*held = stretch;
	return add_step((struct runqueues *)runqueues, held, 1, 1);
}

void td_runqueue_cover(struct td_tracker *runqueues, unsigned cpu, int64_t first_switch_ts,
		       enum td_quality doubt)
{
	*(struct queue *)td_cpu_slot(runqueues, cpu) = (struct queue){ true, first_switch_ts, doubt };
}

static struct td_error *write_row(struct runqueues *self, int64_t end)
{
	const struct row *row = &self->row;
	if (!row->id || !td_keeps(&self->base, self->cpu, row->ts, end))
		return NULL;
	return td_sink_append(self->sink, TD_ROW(td_integer(self->cpu), td_integer(row->ts),
						 td_integer(row->id), td_duration_value(row->ts, end),
						 td_integer(row->depth), td_quality_value(row->quality),
						 td_integer(td_switch_buffer(&self->base))));
}

/* The sums have held from self->ts until @ts. */
static struct td_error *pass_time(struct runqueues *self, int64_t ts)
{
	ts = td_min(ts, td_last_ts(&self->base));
	if (ts <= self->ts)
		return NULL;
	struct row row = { self->row.id + 1, self->ts, self->depth, TD_CUT };
	while (row.quality != TD_EXACT && !self->doubts[row.quality])
		row.quality--;
	self->ts = ts;
	if (self->row.id && row.depth == self->row.depth && row.quality == self->row.quality)
		return NULL;
	TD_TRY(write_row(self, row.ts));
	self->row = row;
	return NULL;
}

static struct td_error *end_cpu(struct runqueues *self)
{
	if (self->cpu == TD_UNKNOWN)
		return NULL;
	TD_TRY(pass_time(self, INT64_MAX));
	return write_row(self, self->ts);
}

static struct td_error *take_step(void *context, unsigned cpu, const struct td_step *step)
{
	struct runqueues *self = context;
	if (cpu != self->cpu) {
		if (!((const struct queue *)td_cpu_slot(&self->base, cpu))->covered)
			return NULL;
		TD_TRY(end_cpu(self));
		self->cpu = cpu;
		self->ts = td_first_ts(&self->base);
		self->depth = self->row.id = 0;
		memset(self->doubts, 0, sizeof(self->doubts));
	}
	TD_TRY(pass_time(self, step->ts));
	self->depth += (int64_t)step->change * step->threads;
	self->doubts[step->quality] += step->change;
	return NULL;
}

/* A lost wakeup could have been for any CPU, but only a CPU's own loss hides who came and went there. */
static struct td_error *add_doubts(struct runqueues *self, unsigned cpu)
{
	const struct queue *queue = td_cpu_slot(&self->base, cpu);
	const struct td_losses *losses = &self->base.tracking->losses[td_switch_buffer(&self->base)];
	struct td_queued start = { td_first_ts(&self->base), queue->doubted_until, cpu, queue->doubt };
	TD_TRY(add_doubt(self, start));
	td_vec_each(lost, &losses->anywhere)
		TD_TRY(add_doubt(self, (struct td_queued){ lost->start, lost->end, cpu, TD_INFERRED }));
	if (cpu < losses->by_cpu.count)
		td_vec_each(lost, &losses->by_cpu.at[cpu])
			TD_TRY(add_doubt(self, (struct td_queued){ lost->start, lost->end, cpu, TD_CUT }));
	return NULL;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct runqueues *self = (struct runqueues *)tracker;
	for (unsigned cpu = 0; cpu < tracker->info->cpu_count; cpu++)
		if (((const struct queue *)td_cpu_slot(tracker, cpu))->covered)
			TD_TRY(add_doubts(self, cpu));
	self->cpu = TD_UNKNOWN;
	TD_TRY(td_steps_drain(self->steps, take_step, self));
	td_steps_free(td_take(self->steps));
	return end_cpu(self);
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct runqueues *self = (struct runqueues *)tracker;
	TD_TRY(td_steps_new(tracker->info->cpu_count, &self->steps));
	return td_loader_sink(tracker->options->loader, "td_runqueue", &self->sink);
}

static void free_runqueues(struct td_tracker *tracker)
{
	td_steps_free(((struct runqueues *)tracker)->steps);
}

const struct td_tracker_class td_runqueue_tracker = {
	.size = sizeof(struct runqueues),
	.thread_size = sizeof(struct td_queued),
	.cpu_size = sizeof(struct queue),
	.start = start,
	.thread_end = td_runqueue_leave,
	.finish = finish,
	.free = free_runqueues,
};
