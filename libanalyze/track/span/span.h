/* What the span trackers share: an open span, its self time, and its row. docs/spans.md has the rules. */
#pragma once

#include "model/span_kinds.h"
#include "track/tracker.h"

enum {
	TD_INTERRUPT_LEVELS = 6, // the most interrupts that may be open in one thread
};

struct td_open_span {
	int64_t ts, id;
	const struct td_string *name;
	uint64_t key; // what its end must have too
	// Time that is not its own. While open, the thread's foreign clock has to be added to it.
	uint64_t foreign;
	uint32_t utid, cpu, buffer;
	int32_t depth;
	uint32_t level; // the interrupts that were open when it began
	uint32_t doubts; // the thread's, when it began
	enum td_span_kind kind;
	enum td_quality quality;
	bool self_known;
};

/** How a span ended. */
struct td_span_end {
	const struct td_record *record;
	struct td_thread *thread; // that was running then
	int64_t value; // or TD_UNKNOWN
	int64_t dur; // as the record measured it; TD_UNKNOWN to go by the times of the events
};

/** The start of a span tracker's state. */
struct td_span_tracker {
	struct td_tracker base;
	struct td_span_rows *rows;
};

/** Keeps the table, and each thread's time in interrupts. It follows the span trackers in td_trackers. */
extern const struct td_tracker_class td_span_rows_tracker;
extern const struct td_tracker_class td_unrecorded_irq_tracker;
#define TD_SPAN_KIND(kind, tracker, ...) extern const struct td_tracker_class tracker;
#include "model/span_kind_rows.h" // NOLINT(readability-redundant-declaration): kinds can share a tracker
#undef TD_SPAN_KIND

/** The start() of a span tracker, or the first thing that it does. */
struct td_error *td_span_tracker_start(struct td_tracker *tracker);

static inline struct td_span_end td_span_end_at(const struct td_visit *visit, int64_t value)
{
	return (struct td_span_end){ &visit->event->record, visit->thread, value, TD_UNKNOWN };
}

/** Begin @span at the visit's event. */
void td_span_begin(struct td_tracker *tracker, const struct td_visit *visit, enum td_span_kind kind,
		   const struct td_string *name, struct td_open_span *span);
/** Whether events were lost that could be @span's, from its start until @ts (TD_UNKNOWN: for ever). */
bool td_span_is_cut(const struct td_tracker *tracker, const struct td_open_span *span, int64_t ts);

/** Each of these four writes the row. This one is for a span whose end was seen. */
struct td_error *td_span_close(struct td_tracker *tracker, const struct td_open_span *span,
			       const struct td_span_end *end);
/** For a span that is known to be over, though its end is not in the trace: cut, with no dur. */
struct td_error *td_span_abandon(struct td_tracker *tracker, const struct td_open_span *span);
/** For a span that outlasted the trace, or its @thread, which may be NULL: no dur. */
struct td_error *td_span_leave_open(struct td_tracker *tracker, const struct td_open_span *span,
				    const struct td_thread *thread, int64_t value);
/** For a span that one event tells all of. Any of the numbers may be TD_UNKNOWN. */
struct td_error *td_span_write(struct td_tracker *tracker, const struct td_open_span *span, int64_t dur,
			       int64_t self_dur, int64_t value);

/** The dur that td_span_close() gives. */
int64_t td_span_duration(const struct td_open_span *span, const struct td_span_end *end);

/** A clock that runs while @thread is off its CPU, or in more interrupts than @level. It may wrap. */
uint64_t td_foreign_clock(const struct td_tracker *tracker, struct td_thread *thread, unsigned level,
			  int64_t ts);
/** From @record on, @thread is in @level interrupts. Unless @certain, its open spans lose their self time. */
void td_interrupt_level_set(struct td_tracker *tracker, struct td_thread *thread,
			    const struct td_record *record, unsigned level, bool certain);
/** The visit's event says that an interrupt, now over, took @dur of the thread's time. */
void td_interrupt_time_add(struct td_tracker *tracker, const struct td_visit *visit, int64_t dur);
