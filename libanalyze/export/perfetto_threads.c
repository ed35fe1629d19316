/* Threads: their tracks, and which of them are selected. */
#include "export/perfetto.h"

#define PROCESS_TRACK_BIT (UINT64_C(1) << 40)

const struct td_thread_row *td_perfetto_thread(const struct td_perfetto *perfetto, int64_t utid)
{
	static const struct td_thread_row none = { TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN,
						   TD_UNKNOWN };
	size_t at = td_vec_bisect(thread, &perfetto->threads, thread->utid < utid);
	return at < perfetto->threads.count && perfetto->threads.at[at].utid == utid
		       ? &perfetto->threads.at[at]
		       : &none;
}

const char *td_perfetto_comm(const struct td_perfetto *perfetto, int64_t utid, int64_t ts)
{
	return td_name_at(&perfetto->names, utid, ts) ?: td_perfetto_thread(perfetto, utid)->comm ?: "";
}

bool td_perfetto_has_buffer(const struct td_perfetto *perfetto, int64_t buffer_id)
{
	return perfetto->job->scope.buffer_id == TD_UNKNOWN || perfetto->job->scope.buffer_id == buffer_id;
}

bool td_perfetto_has_thread(const struct td_perfetto *perfetto, int64_t utid, int64_t ts)
{
	const struct td_scope *scope = &perfetto->job->scope;
	return (!scope->pids.count ||
		td_ranges_hold(&scope->pids, td_perfetto_thread(perfetto, utid)->pid)) &&
	       (!scope->comm || td_scope_has_comm(scope, td_perfetto_comm(perfetto, utid, ts)));
}

static struct td_error *describe(struct td_perfetto *perfetto, const struct td_thread_row *thread, int64_t ts,
				 bool as_process)
{
	struct td_buf *out = &perfetto->out;
	uint64_t track = td_perfetto_thread_track(thread->utid);
	td_perfetto_begin_packet(perfetto, ts, PF_PACKET_TRACK_DESCRIPTOR);
	td_proto_integer(out, PF_TRACK_UUID, (int64_t)(as_process ? track | PROCESS_TRACK_BIT : track));
	size_t descriptor = td_proto_begin(out, as_process ? PF_TRACK_PROCESS : PF_TRACK_THREAD);
	td_proto_integer(out, as_process ? PF_PROCESS_PID : PF_THREAD_PID,
			 (int32_t)(thread->tgid == TD_UNKNOWN ? thread->pid : thread->tgid));
	if (!as_process)
		td_proto_integer(out, PF_THREAD_TID, (int32_t)thread->pid);
	td_proto_text(out, as_process ? PF_PROCESS_NAME : PF_THREAD_NAME, thread->comm ?: "");
	td_proto_end(out, descriptor);
	return td_perfetto_end_packet(perfetto);
}

static int64_t first_named(const td_name_list *names, int64_t utid)
{
	size_t at = td_vec_bisect(name, names, name->utid < utid);
	return at < names->count && names->at[at].utid == utid ? names->at[at].ts : 0;
}

/* Perfetto starts a new thread where a second track claims a pid, so each is described when it begins. */
struct td_error *td_perfetto_threads(struct td_perfetto *perfetto)
{
	TD_TRY(td_model_threads(perfetto->model, &perfetto->threads));
	TD_TRY(td_model_names(perfetto->model, &perfetto->names));
	td_scoped(map) struct td_map by_pid = { 0 };
	td_vec_each(thread, &perfetto->threads) {
		if (thread->pid <= 0)
			continue;
		int64_t ts = thread->start_ts;
		if (ts == TD_UNKNOWN && td_map_get(&by_pid, thread->pid))
			ts = first_named(&perfetto->names, thread->utid);
		TD_TRY(td_map_put(&by_pid, thread->pid, thread));
		if (thread->tgid == TD_UNKNOWN || thread->tgid == thread->pid)
			TD_TRY(describe(perfetto, thread, ts, true));
		TD_TRY(describe(perfetto, thread, ts, false));
	}
	return NULL;
}
