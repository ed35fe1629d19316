/*
 * A stretch is known only once it is over, and a long one then changes rows far back. So each start and end
 * is kept as a step, and the rows are made from the sorted steps when the trace ends.
 */
#include "track/sched/runqueues.h"

#include "base/workers.h"
#include "model/database/quick_sink.h"
#include "track/core/core.h"
#include "track/sched/steps.h"

enum {
	QUALITIES = TD_CUT + 1,
	SHARES = 8, // of the CPUs, by their number modulo this; each is summed up by one thread
};

/** A thread counts in one CPU's queue from ts until end, which is TD_UNKNOWN for the end of the trace. */
struct queued {
	int64_t ts, end;
	uint32_t cpu;
	enum td_quality quality;
};

struct queue {
	bool covered;
	int64_t doubted_until;
	enum td_quality doubt;
};

struct runqueues {
	struct td_tracker base;
	struct td_steps *steps[SHARES];
	struct td_sink *sink;
	_Atomic unsigned next_share;
};

/* One share's steps as they are summed up. */
struct sums {
	const struct td_tracker *tracker;
	struct td_quick_sink sink;
	unsigned share, buffer;
	int64_t last_ts; // of the trace
	int64_t cpu, ts, depth, doubts[QUALITIES];
	struct row {
		int64_t id, ts, depth;
		enum td_quality quality;
	} row; // that is not written yet; its id is 0 before a CPU's first
};

static inline struct td_error *add_step(struct runqueues *self, const struct queued *stretch, int8_t change,
					uint8_t threads)
{
	int64_t ts = change > 0 ? stretch->ts : stretch->end;
	if (change < 0 && ts == TD_UNKNOWN)
		return NULL;
	return td_steps_add(self->steps[stretch->cpu % SHARES], stretch->cpu / SHARES,
			    (struct td_step){ ts, change, threads, stretch->quality });
}

static struct td_error *add_doubt(struct runqueues *self, struct queued stretch)
{
	return add_step(self, &stretch, 1, 0) ?: add_step(self, &stretch, -1, 0);
}

struct td_error *td_runqueue_leave(struct td_tracker *runqueues, struct td_thread *thread)
{
	struct queued *held = td_thread_slot(runqueues, thread), last = *held;
	*held = (struct queued){ 0 };
	return last.ts == last.end ? NULL : add_step((struct runqueues *)runqueues, &last, -1, 1);
}

/* Running and waiting alternate without changing the depth, so the end of a thread's last stretch is held
 * back. */
__attribute__((flatten)) struct td_error *td_runqueue_add(struct td_tracker *runqueues,
							  struct td_thread *thread, int64_t ts, int64_t end,
							  uint32_t cpu, enum td_quality quality)
{
	struct queued *held = td_thread_slot(runqueues, thread);
	if (!thread->pid || end == ts || (end != TD_UNKNOWN && end < ts))
		return NULL;
	if (held->ts != held->end && held->end == ts && held->cpu == cpu && held->quality == quality) {
		held->end = end;
		return NULL;
	}
	TD_TRY(td_runqueue_leave(runqueues, thread));
	*held = (struct queued){ ts, end, cpu, quality };
	return add_step((struct runqueues *)runqueues, held, 1, 1);
}

void td_runqueue_cover(struct td_tracker *runqueues, unsigned cpu, int64_t first_switch_ts,
		       enum td_quality doubt)
{
	*(struct queue *)td_cpu_slot(runqueues, cpu) = (struct queue){ true, first_switch_ts, doubt };
}

__attribute__((always_inline)) static inline struct td_error *write_row(struct sums *self, int64_t end)
{
	const struct row *row = &self->row;
	if (!row->id || !td_keeps(self->tracker, self->cpu, row->ts, end))
		return NULL;
	struct td_row_writer values = td_quick_sink_start(&self->sink, td_integer(self->cpu));
	td_row_put_integer(&values, row->ts);
	td_row_put_integer(&values, row->id);
	td_row_put(&values, td_duration_value(row->ts, end));
	td_row_put_integer(&values, row->depth);
	td_row_put(&values, td_quality_value(row->quality));
	td_row_put_integer(&values, self->buffer);
	return td_quick_sink_end(&self->sink, values, (struct td_key){ { self->cpu, row->ts, row->id } });
}

/* The sums have held from self->ts until @ts. */
__attribute__((always_inline)) static inline struct td_error *pass_time(struct sums *self, int64_t ts)
{
	ts = td_min(ts, self->last_ts);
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

static struct td_error *end_cpu(struct sums *self)
{
	if (self->cpu == TD_UNKNOWN)
		return NULL;
	TD_TRY(pass_time(self, INT64_MAX));
	return write_row(self, self->ts);
}

TD_ENCODER static struct td_error *take_steps(void *context, unsigned place, struct td_row steps)
{
	struct sums *self = context;
	unsigned cpu = place * SHARES + self->share;
	if (cpu != self->cpu) {
		if (!((const struct queue *)td_cpu_slot(self->tracker, cpu))->covered)
			return NULL;
		TD_TRY(end_cpu(self));
		self->cpu = cpu;
		self->ts = td_first_ts(self->tracker);
		self->depth = self->row.id = 0;
		memset(self->doubts, 0, sizeof(self->doubts));
	}
	struct td_step step;
	for (size_t at = 0; at < steps.size; at += sizeof(step)) {
		memcpy(&step, steps.bytes + at, sizeof(step));
		TD_TRY(pass_time(self, step.ts));
		self->depth += (int64_t)step.change * step.threads;
		self->doubts[step.quality] += step.change;
	}
	return NULL;
}

static struct td_error *sum_up(void *context)
{
	struct runqueues *self = context;
	for (unsigned share; (share = self->next_share++) < SHARES;) {
		struct sums sums = { &self->base, .share = share, .buffer = td_switch_buffer(&self->base),
				     .last_ts = td_last_ts(&self->base), .cpu = TD_UNKNOWN };
		td_quick_sink_init(&sums.sink, self->sink);
		TD_TRY(td_steps_drain(self->steps[share], take_steps, &sums) ?: end_cpu(&sums));
		td_steps_free(td_take(self->steps[share]));
	}
	return NULL;
}

/* A lost wakeup could have been for any CPU, but only a CPU's own loss hides who came and went there. */
static struct td_error *add_doubts(struct runqueues *self, unsigned cpu)
{
	const struct queue *queue = td_cpu_slot(&self->base, cpu);
	const struct td_losses *losses = &self->base.tracking->losses[td_switch_buffer(&self->base)];
	struct queued start = { td_first_ts(&self->base), queue->doubted_until, cpu, queue->doubt };
	TD_TRY(add_doubt(self, start));
	td_vec_each(lost, &losses->anywhere)
		TD_TRY(add_doubt(self, (struct queued){ lost->start, lost->end, cpu, TD_INFERRED }));
	if (cpu < losses->by_cpu.count)
		td_vec_each(lost, &losses->by_cpu.at[cpu])
			TD_TRY(add_doubt(self, (struct queued){ lost->start, lost->end, cpu, TD_CUT }));
	return NULL;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct runqueues *self = (struct runqueues *)tracker;
	for (unsigned cpu = 0; cpu < tracker->info->cpu_count; cpu++)
		if (((const struct queue *)td_cpu_slot(tracker, cpu))->covered)
			TD_TRY(add_doubts(self, cpu));
	bool shared;
	TD_TRY(td_quick_sink_share(self->sink, tracker->info->cpu_count, &shared));
	return td_workers_run(shared ? td_min(tracker->options->jobs, (unsigned)SHARES) : 1, sum_up, self);
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct runqueues *self = (struct runqueues *)tracker;
	for (unsigned share = 0; share < SHARES; share++)
		TD_TRY(td_steps_new(tracker->info->cpu_count / SHARES + 1, &self->steps[share]));
	return td_loader_sink(tracker->options->loader, "td_runqueue", &self->sink);
}

static void free_runqueues(struct td_tracker *tracker)
{
	for (unsigned share = 0; share < SHARES; share++)
		td_steps_free(((struct runqueues *)tracker)->steps[share]);
}

const struct td_tracker_class td_runqueue_tracker = {
	.size = sizeof(struct runqueues),
	.thread_size = sizeof(struct queued),
	.cpu_size = sizeof(struct queue),
	.start = start,
	.thread_end = td_runqueue_leave,
	.finish = finish,
	.free = free_runqueues,
};
