/*
 * Threads, and the switches and wakeups from which Perfetto makes its CPU tracks and thread states. They
 * are made from sched_slice and sched_wait, so that they tell the same as the other tools do.
 */
#include "base/times.h"
#include "export/perfetto.h"

enum {
	NORMAL_PRIORITY = 120,
	UNKNOWN_TIDS = 1 << 23, // above any kernel's; one for each CPU
	STATE_PREEMPTED = 0x800,
	STATE_NOT_KNOWN = 0x400, // "N", in which no thread leaves a CPU
};

#define PROCESS_TRACK_BIT (UINT64_C(1) << 40)

static struct td_error *describe_thread(struct td_perfetto *perfetto, sqlite3_stmt *row, bool as_process)
{
	enum {
		UTID,
		START_TS,
		PID,
		TGID,
		COMM
	};
	struct td_buf *out = &perfetto->out;
	uint64_t track = td_perfetto_thread_track(sqlite3_column_int64(row, UTID));
	td_perfetto_begin_packet(perfetto, sqlite3_column_int64(row, START_TS), PF_PACKET_TRACK_DESCRIPTOR);
	td_proto_integer(out, PF_TRACK_UUID, (int64_t)(as_process ? track | PROCESS_TRACK_BIT : track));
	size_t descriptor = td_proto_begin(out, as_process ? PF_TRACK_PROCESS : PF_TRACK_THREAD);
	td_proto_integer(out, as_process ? PF_PROCESS_PID : PF_THREAD_PID, sqlite3_column_int(row, TGID));
	if (!as_process)
		td_proto_integer(out, PF_THREAD_TID, sqlite3_column_int(row, PID));
	td_proto_text(out, as_process ? PF_PROCESS_NAME : PF_THREAD_NAME, td_sql_column_text(row, COMM));
	td_proto_end(out, descriptor);
	return td_perfetto_end_packet(perfetto);
}

/* Perfetto starts a new thread where a second track claims a pid, so each is described when it begins. */
struct td_error *td_perfetto_threads(struct td_perfetto *perfetto)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		perfetto->db->sqlite, &rows,
		"SELECT utid, coalesce(start_ts, (SELECT min(ts) FROM thread_name n WHERE n.utid = t.utid"
		" AND t.utid NOT IN (SELECT min(utid) FROM thread GROUP BY pid))), pid,"
		" coalesce(tgid, pid), comm, coalesce(tgid, pid) = pid FROM thread t WHERE pid > 0"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		if (sqlite3_column_int(rows, 5))
			TD_TRY(describe_thread(perfetto, rows, true));
		TD_TRY(describe_thread(perfetto, rows, false));
	}
	return error;
}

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

/** What a CPU runs, and until when. */
struct processor {
	int64_t cpu;
	struct task task;
	int64_t until; // TD_UNKNOWN if it runs on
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

enum slice_column {
	SLICE_TS,
	SLICE_DUR,
	SLICE_PID,
	SLICE_COMM,
	SLICE_PRIORITY,
	SLICE_END_STATE,
	SLICE_CUT_AT,
};

static struct td_error *write_slice(struct td_perfetto *perfetto, struct processor *processor,
				    sqlite3_stmt *row)
{
	int64_t ts = sqlite3_column_int64(row, SLICE_TS), dur = td_sql_column_integer(row, SLICE_DUR);
	int64_t cut_at = td_sql_column_integer(row, SLICE_CUT_AT);
	struct task task = { sqlite3_column_int(row, SLICE_PID), sqlite3_column_int(row, SLICE_PRIORITY),
			     state_bits(cut_at == TD_UNKNOWN ? td_sql_column_text(row, SLICE_END_STATE)
							     : "") };
	snprintf(task.comm, sizeof(task.comm), "%s",
		 task.pid ? td_sql_column_text(row, SLICE_COMM) : "swapper");
	TD_TRY(run_until(perfetto, processor, ts));
	TD_TRY(switch_to(perfetto, processor, ts, &task));
	processor->until = cut_at != TD_UNKNOWN || dur == TD_UNKNOWN ? cut_at : td_time_add(ts, dur);
	return NULL;
}

static struct td_error *write_cpu(struct td_perfetto *perfetto, int64_t cpu)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_perfetto_select(
		perfetto,
		"SELECT ts, dur, pid, " TD_COMM_AT_END ", coalesce(priority, 120),"
		" end_state, iif(quality = 'cut', coalesce((SELECT min(max(coalesce(start_ts, 0), s.ts)) FROM lost l"
		" WHERE l.cpu = s.cpu AND l.buffer_id = s.buffer_id AND coalesce(l.end_ts > s.ts, 1)), ts), NULL)"
		" FROM sched_slice s CROSS JOIN thread USING (utid) WHERE cpu = ?1"
		" AND ts >= coalesce((SELECT max(ts) FROM sched_slice WHERE cpu = ?1 AND ts < ?2), ?2)",
		&(struct td_scope_columns){ .ts = "ts", .dur = "dur", .buffer_id = "buffer_id" },
		"ORDER BY ts, id", &rows));
	TD_TRY(td_sql_bind(rows, TD_ROW(td_integer(cpu), td_integer(perfetto->job->scope.from))));
	struct processor processor = { cpu, unknown_task(cpu), TD_UNKNOWN };
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(write_slice(perfetto, &processor, rows));
	return error ?: run_until(perfetto, &processor, INT64_MAX);
}

static struct td_error *write_wakeups(struct td_perfetto *perfetto)
{
	enum {
		TS,
		WAKER_CPU,
		WAKER_PID,
		COMM,
		PID,
		PRIORITY,
		CPU
	};
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_perfetto_select(
		perfetto,
		"SELECT ts, iif(waker_cpu < 1024, waker_cpu, cpu), (SELECT pid FROM thread WHERE utid = waker_utid),"
		" comm, pid, coalesce(priority, 120), cpu FROM sched_wait WHERE kind != 'preempt' AND quality != 'cut'",
		&(struct td_scope_columns){
			.ts = "ts", .dur = "dur", .cpu = "cpu", .buffer_id = "buffer_id" },
		"", &rows));
	struct td_buf *out = &perfetto->out;
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		TD_TRY(td_perfetto_begin_ftrace(perfetto, sqlite3_column_int64(rows, WAKER_CPU),
						sqlite3_column_int64(rows, TS),
						sqlite3_column_int(rows, WAKER_PID), PF_FTRACE_SCHED_WAKING));
		td_proto_text(out, PF_TASK_COMM, td_sql_column_text(rows, COMM));
		td_proto_integer(out, PF_TASK_PID, sqlite3_column_int(rows, PID));
		td_proto_integer(out, PF_TASK_PRIO, sqlite3_column_int(rows, PRIORITY));
		td_proto_integer(out, PF_WAKING_TARGET_CPU, sqlite3_column_int(rows, CPU));
		td_perfetto_end_ftrace(perfetto);
	}
	return error;
}

struct td_error *td_perfetto_scheduling(struct td_perfetto *perfetto)
{
	td_scoped(stmt) sqlite3_stmt *cpus = NULL;
	TD_TRY(td_perfetto_select(perfetto, "SELECT DISTINCT cpu FROM cpu_stat WHERE events",
				  &(struct td_scope_columns){ .cpu = "cpu" }, "", &cpus));
	struct td_error *error = NULL;
	while (td_sql_next(cpus, &error))
		TD_TRY(write_cpu(perfetto, sqlite3_column_int64(cpus, 0)));
	return error ?: write_wakeups(perfetto);
}
