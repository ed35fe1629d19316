/*
 * What a timeline draws, read from late to early. In that direction one seek lands on the row that covers a
 * time, so a reader can skip what is too small to see by starting again from an earlier time.
 */
#pragma once

#include "model/rows.h"
#include "model/span_kinds.h"

/** Tables in which the rows of one CPU or thread never overlap. */
enum td_stretch_table {
	TD_STRETCH_SLICE, // of a CPU; the value is the utid
	TD_STRETCH_STATE, // of a thread; the name is the state, and the value the CPU
	TD_STRETCH_IDLE, // of a CPU, like those below
	TD_STRETCH_FREQUENCY,
	TD_STRETCH_RUN_QUEUE,
	TD_STRETCH_SAMPLE, // of one lane of the samples that td_model_keep_sample() kept; the value is the
			   // utid
};

struct td_timeline_row {
	int64_t ts, dur; // dur is TD_UNKNOWN for an instant, and where the end was not seen
	double value; // NAN if unknown
	const char *name;
	enum td_quality quality;
	int64_t utid, cpu, depth, buffer_id, eid; // where they apply
};

/** Compute the table if a database of an earlier release lacks it; TD_E_NOT_FOUND if that cannot be done. */
struct td_error *td_model_provide_stretches(struct td_model *model, enum td_stretch_table table);
/** Whether the database has the table, with rows in it. */
struct td_error *td_model_has_stretches(struct td_model *model, enum td_stretch_table table, bool *found);

/** Each of these reads the rows that start before @before, the latest first. */
struct td_error *td_model_stretches_before(struct td_model *model, enum td_stretch_table table, int64_t owner,
					   int64_t before, struct td_reading *reading);
struct td_error *td_model_spans_before(struct td_model *model, enum td_span_kind kind, int64_t before,
				       struct td_reading *reading);

/** The events of one kind, as instants. */
struct td_event_reader {
	const char *name; // the event's
	int64_t count;
	const char *table, *sql;
};

typedef TD_VEC(struct td_event_reader) td_event_readers;

/** Append a reader for each kind of event that occurs, the most frequent first. */
struct td_error *td_model_event_readers(struct td_model *model, td_event_readers *readers);
/** A reader that gives the numeric @field of @event as the value, and the field @key, unless NULL, as the
 * name. */
struct td_error *td_model_field_reader(struct td_model *model, const char *event, const char *field,
				       const char *key, struct td_event_reader *reader);
struct td_error *td_model_events_before(struct td_model *model, const struct td_event_reader *reader,
					int64_t before, struct td_reading *reading);

struct td_field_row {
	const char *event, *field;
};

typedef TD_VEC(struct td_field_row) td_field_list;

/** Append the integer fields of the events that occur. */
struct td_error *td_model_numeric_fields(struct td_model *model, td_field_list *fields);

/** The stacks that were recorded with an event; TD_UNKNOWN for each that it lacks. */
struct td_event_stacks {
	int64_t kernel_stack_id, user_stack_id;
};

struct td_error *td_model_event_stacks(struct td_model *model, int64_t ts, int64_t eid,
				       struct td_event_stacks *stacks);

/*
 * Intervals that may overlap, kept in a temporary table: add them to a @set in any order, and then deal them
 * out to lanes, each of which TD_STRETCH_SAMPLE reads as the owner @set * TD_SAMPLE_LANES + lane.
 */
enum {
	TD_SAMPLE_LANES = 32, // beyond so many at a time, intervals overlap in the lanes
};

struct td_error *td_model_start_samples(struct td_model *model);
struct td_error *td_model_keep_sample(struct td_model *model, const struct td_timeline_row *sample);
struct td_error *td_model_deal_samples(struct td_model *model, int64_t set, size_t *lanes);
