/*
 * Perfetto's native format is a run of packets. Its importer sorts them by time, and keeps the order of
 * those that have the same, so each part of the trace is written whole, one after another.
 *
 * A begin function leaves a message open in perfetto->out for further fields, until its end function.
 */
#pragma once

#include "base/map.h"
#include "export/formats.h"
#include "export/perfetto_fields.h"
#include "export/protobuf.h"
#include "model/threads.h"

struct td_perfetto {
	struct td_db *db;
	const struct td_export_job *job;
	struct td_model *model;
	td_thread_list threads; // by utid
	td_name_list names;
	struct td_buf out; // not yet written
	size_t packet, payload; // where the open packet and its one message began
	size_t ftrace_event, ftrace_payload;
	int64_t bundle_cpu; // of the open packet, if that holds ftrace events; otherwise TD_UNKNOWN
	uint64_t last_uuid;
};

struct td_perfetto_track {
	int64_t ts; // not before its thread begins, or it would go to an earlier one with that pid
	uint64_t parent; // 0 for none
	const char *name;
	int64_t rank; // among its siblings
	const char *unit; // not NULL for a counter
};

void td_perfetto_begin_packet(struct td_perfetto *perfetto, int64_t ts, unsigned payload_field);
struct td_error *td_perfetto_end_packet(struct td_perfetto *perfetto);

/** Ends with td_perfetto_end_packet(). */
void td_perfetto_begin_event(struct td_perfetto *perfetto, int64_t ts, uint64_t track,
			     enum pf_event_type type);
/** Give the open event a number, unless that is TD_UNKNOWN. */
void td_perfetto_annotate(struct td_perfetto *perfetto, const char *name, int64_t number);
struct td_error *td_perfetto_add_track(struct td_perfetto *perfetto, struct td_perfetto_track track,
				       uint64_t *uuid);
/** The track that td_perfetto_threads() describes. */
uint64_t td_perfetto_thread_track(int64_t utid);

struct td_error *td_perfetto_begin_ftrace(struct td_perfetto *perfetto, int64_t cpu, int64_t ts, int64_t pid,
					  unsigned payload_field);
void td_perfetto_end_ftrace(struct td_perfetto *perfetto);
/** Have Perfetto count a loss of data on @cpu. */
struct td_error *td_perfetto_flag_loss(struct td_perfetto *perfetto, int64_t cpu);
/** Close any bundle of ftrace events, and write all that was held back. */
struct td_error *td_perfetto_flush(struct td_perfetto *perfetto);

/** One whose members are all unknown, if there is none. */
const struct td_thread_row *td_perfetto_thread(const struct td_perfetto *perfetto, int64_t utid);
/** Never NULL. */
const char *td_perfetto_comm(const struct td_perfetto *perfetto, int64_t utid, int64_t ts);
bool td_perfetto_has_buffer(const struct td_perfetto *perfetto, int64_t buffer_id);
/** Whether the selection has this thread, under its name at @ts. */
bool td_perfetto_has_thread(const struct td_perfetto *perfetto, int64_t utid, int64_t ts);

/* The parts of a trace. */
struct td_error *td_perfetto_threads(struct td_perfetto *perfetto);
struct td_error *td_perfetto_losses(struct td_perfetto *perfetto);
struct td_error *td_perfetto_scheduling(struct td_perfetto *perfetto);
struct td_error *td_perfetto_spans(struct td_perfetto *perfetto);
struct td_error *td_perfetto_defined(struct td_perfetto *perfetto);
struct td_error *td_perfetto_events(struct td_perfetto *perfetto);
struct td_error *td_perfetto_counters(struct td_perfetto *perfetto);
