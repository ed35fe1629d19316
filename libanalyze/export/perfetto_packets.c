#include "export/perfetto.h"
#include "render/printer.h"

#include <inttypes.h>

enum {
	WRITE_SIZE = 32 << 10,
	SEQUENCE_ID = 1,
};

/** It leaves the uuids below for tracks that are numbered as they come. */
#define THREAD_TRACKS (UINT64_C(1) << 31)

static void open_packet(struct td_perfetto *perfetto)
{
	perfetto->packet = td_proto_begin(&perfetto->out, PF_TRACE_PACKET);
	td_proto_integer(&perfetto->out, PF_PACKET_SEQUENCE_ID, SEQUENCE_ID);
}

static void close_packet(struct td_perfetto *perfetto)
{
	td_proto_end(&perfetto->out, perfetto->payload);
	td_proto_end(&perfetto->out, perfetto->packet);
}

static void close_bundle(struct td_perfetto *perfetto)
{
	if (perfetto->bundle_cpu != TD_UNKNOWN)
		close_packet(perfetto);
	perfetto->bundle_cpu = TD_UNKNOWN;
}

struct td_error *td_perfetto_flush(struct td_perfetto *perfetto)
{
	close_bundle(perfetto);
	return td_write_out(&perfetto->out, perfetto->job->out);
}

static struct td_error *flush_if_full(struct td_perfetto *perfetto)
{
	return perfetto->out.size >= WRITE_SIZE || perfetto->out.failed ? td_perfetto_flush(perfetto) : NULL;
}

void td_perfetto_begin_packet(struct td_perfetto *perfetto, int64_t ts, unsigned payload_field)
{
	close_bundle(perfetto);
	open_packet(perfetto);
	td_proto_integer(&perfetto->out, PF_PACKET_TIMESTAMP, td_max(ts, 0));
	perfetto->payload = td_proto_begin(&perfetto->out, payload_field);
}

struct td_error *td_perfetto_end_packet(struct td_perfetto *perfetto)
{
	close_packet(perfetto);
	return flush_if_full(perfetto);
}

void td_perfetto_begin_event(struct td_perfetto *perfetto, int64_t ts, uint64_t track,
			     enum pf_event_type type)
{
	td_perfetto_begin_packet(perfetto, ts, PF_PACKET_TRACK_EVENT);
	td_proto_integer(&perfetto->out, PF_EVENT_TYPE, type);
	td_proto_integer(&perfetto->out, PF_EVENT_TRACK_UUID, (int64_t)track);
}

void td_perfetto_annotate(struct td_perfetto *perfetto, const char *name, int64_t number)
{
	if (number == TD_UNKNOWN)
		return;
	size_t annotation = td_proto_begin(&perfetto->out, PF_EVENT_ANNOTATION);
	td_proto_text(&perfetto->out, PF_ANNOTATION_NAME, name);
	td_proto_integer(&perfetto->out, PF_ANNOTATION_INT, number);
	td_proto_end(&perfetto->out, annotation);
}

struct td_error *td_perfetto_add_track(struct td_perfetto *perfetto, struct td_perfetto_track track,
				       uint64_t *uuid)
{
	struct td_buf *out = &perfetto->out;
	*uuid = ++perfetto->last_uuid;
	td_perfetto_begin_packet(perfetto, track.ts, PF_PACKET_TRACK_DESCRIPTOR);
	td_proto_integer(out, PF_TRACK_UUID, (int64_t)*uuid);
	td_proto_text(out, PF_TRACK_NAME, track.name);
	if (track.parent) {
		td_proto_integer(out, PF_TRACK_PARENT_UUID, (int64_t)track.parent);
		td_proto_integer(out, PF_TRACK_SIBLING_ORDER_RANK, (int32_t)track.rank);
	} else {
		td_proto_integer(out, PF_TRACK_CHILD_ORDERING, PF_ORDER_BY_RANK);
	}
	if (track.unit) {
		size_t counter = td_proto_begin(out, PF_TRACK_COUNTER);
		if (*track.unit)
			td_proto_text(out, PF_COUNTER_UNIT_NAME, track.unit);
		td_proto_end(out, counter);
	}
	return td_perfetto_end_packet(perfetto);
}

uint64_t td_perfetto_thread_track(int64_t utid)
{
	return THREAD_TRACKS + (uint64_t)utid;
}

static struct td_error *enter_bundle(struct td_perfetto *perfetto, int64_t cpu)
{
	if (cpu < 0 || cpu >= PF_MAX_CPUS)
		return td_error_new(TD_E_LIMIT, "%s: Perfetto cannot show CPU %" PRId64 "; give --cpu 0-%d",
				    perfetto->db->name, cpu, PF_MAX_CPUS - 1);
	TD_TRY(flush_if_full(perfetto));
	if (cpu == perfetto->bundle_cpu)
		return NULL;
	close_bundle(perfetto);
	open_packet(perfetto);
	perfetto->payload = td_proto_begin(&perfetto->out, PF_PACKET_FTRACE_EVENTS);
	td_proto_integer(&perfetto->out, PF_BUNDLE_CPU, cpu);
	perfetto->bundle_cpu = cpu;
	return NULL;
}

struct td_error *td_perfetto_begin_ftrace(struct td_perfetto *perfetto, int64_t cpu, int64_t ts, int64_t pid,
					  unsigned payload_field)
{
	TD_TRY(enter_bundle(perfetto, cpu == TD_UNKNOWN ? 0 : cpu)); // perf need not record the CPU
	perfetto->ftrace_event = td_proto_begin(&perfetto->out, PF_BUNDLE_EVENT);
	td_proto_integer(&perfetto->out, PF_FTRACE_TIMESTAMP, ts);
	td_proto_integer(&perfetto->out, PF_FTRACE_PID, (uint32_t)td_max(pid, 0));
	perfetto->ftrace_payload = td_proto_begin(&perfetto->out, payload_field);
	return NULL;
}

void td_perfetto_end_ftrace(struct td_perfetto *perfetto)
{
	td_proto_end(&perfetto->out, perfetto->ftrace_payload);
	td_proto_end(&perfetto->out, perfetto->ftrace_event);
}

struct td_error *td_perfetto_flag_loss(struct td_perfetto *perfetto, int64_t cpu)
{
	TD_TRY(enter_bundle(perfetto, cpu));
	td_proto_integer(&perfetto->out, PF_BUNDLE_LOST_EVENTS, true);
	return NULL;
}
