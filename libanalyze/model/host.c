#include "model/host.h"

#include "model/scheduling.h"
#include "model/threads.h"

struct vcpu_row {
	int64_t vcpu, pid;
};

TD_SHAPE(vcpu_shape, struct vcpu_row, TD_MEMBER(vcpu), TD_MEMBER(pid));

static struct td_error *require_guests(struct td_history *history)
{
	bool derived;
	TD_TRY(td_model_has_table(history->model, "td_guest", &derived));
	if (derived)
		return NULL;
	return td_error_new(TD_E_UNSUPPORTED,
			    "%s was imported by a release that did not read guests; import it again",
			    history->db->name);
}

static struct td_error *check_pair(struct td_history *guest, struct td_history *host)
{
	const struct td_meta *ours = &guest->meta, *theirs = &host->meta;
	const char *name = host->db->name;
	TD_TRY(require_guests(guest));
	TD_TRY(require_guests(host));
	if (!ours->peer_trace_id && theirs->peer_trace_id && ours->trace_id &&
	    strcmp(theirs->peer_trace_id, ours->trace_id) == 0)
		return td_error_new(TD_E_UNSUPPORTED,
				    "this is the host, and %s is its guest; give them the other way round",
				    name);
	if (!ours->peer_trace_id)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"its clock was not synchronised with a host's, so its times do not compare with those "
			"of %s; record both at once, with trace-cmd agent in the guest and trace-cmd record "
			"-A GUEST on the host",
			name);
	if (!theirs->trace_id || strcmp(ours->peer_trace_id, theirs->trace_id) != 0)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s is not its host: it was recorded with the host trace %s, and that file's id is %s",
			name, ours->peer_trace_id, theirs->trace_id ?: "not recorded");
	if (guest->ticks != host->ticks || guest->last_ts < host->first_ts || guest->first_ts > host->last_ts)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"its clock was not synchronised with that of %s: the two traces have no time in common",
			name);
	if (!host->has_slices)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s has no scheduling events; record the host with -e sched -e kvm",
				    name);
	return NULL;
}

/* A host that does not list this guest may still show the threads of one, by their kvm_entry events. */
static struct td_error *find_threads(struct td_history *guest, struct td_history *host)
{
	td_scoped(vec) TD_VEC(struct vcpu_row) rows = { 0 };
	TD_TRY(td_model_all(
		host->model, &vcpu_shape, &rows,
		"SELECT vcpu, pid FROM td_guest WHERE trace_id = ?1 OR trace_id IS NULL AND NOT EXISTS "
		"(SELECT 1 FROM td_guest WHERE trace_id = ?1)",
		TD_ROW(td_text(guest->meta.trace_id))));
	size_t found = 0;
	td_vec_each(row, &rows) {
		struct td_cpu *cpu = td_history_cpu(guest, row->vcpu);
		struct td_thread_row thread;
		TD_TRY(td_model_thread_with_pid(host->model, row->pid, guest->first_ts, &thread));
		if (!cpu || thread.utid == TD_UNKNOWN)
			continue;
		if (cpu->host_utid != TD_UNKNOWN && cpu->host_utid != thread.utid)
			return td_error_new(
				TD_E_UNSUPPORTED,
				"%s runs several guests, and does not tell which threads are this one's",
				host->db->name);
		cpu->host_utid = thread.utid;
		found++;
	}
	return found ? NULL
		     : td_error_new(
			       TD_E_UNSUPPORTED,
			       "%s does not tell which threads ran the guest's CPUs; record the host with -e kvm_entry",
			       host->db->name);
}

struct td_error *td_history_add_host(struct td_history *guest, struct td_db *host)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_db_blame(host, td_history_open(host, &history)));
	TD_TRY(check_pair(guest, history));
	TD_TRY(find_threads(guest, history));
	guest->host = td_take(history);
	return NULL;
}

struct td_error *td_history_absences(struct td_history *guest, int64_t cpu, int64_t from, int64_t to,
				     td_chores *absences)
{
	const struct td_cpu *vcpu = td_history_cpu(guest, cpu);
	if (!guest->host || !vcpu || vcpu->host_utid == TD_UNKNOWN)
		return NULL;
	td_scoped(vec) td_states states = { 0 };
	td_scoped(vec) td_span_list exits = { 0 };
	TD_TRY(td_history_states(guest->host, vcpu->host_utid, from, to, &states));
	td_vec_each(state, &states)
		if (!state->cut && (state->activity == TD_RUNNABLE || state->activity == TD_ASLEEP))
			TD_TRY(td_vec_push(absences,
					   (struct td_chore){ vcpu->host_utid, state->ts, state->end }));
	TD_TRY(td_model_spans(guest->host->model,
			      &(struct td_span_search){ TD_SPAN_VMEXIT, from, to, vcpu->host_utid, TD_UNKNOWN,
							TD_LONG_SPAN },
			      &exits));
	td_vec_each(span, &exits)
		if (span->quality != TD_CUT)
			TD_TRY(td_vec_push(absences,
					   (struct td_chore){ vcpu->host_utid, span->ts, span->end }));
	return NULL;
}

static struct td_error *measure(struct td_history *host, int64_t utid, int64_t from, int64_t to,
				struct td_steal *steal)
{
	td_scoped(reading) struct td_reading rows = { 0 };
	TD_TRY(td_model_read_states(host->model, utid, from, to, &rows));
	struct td_error *error = NULL;
	for (struct td_state_row row; td_reading_next(&rows, &row, &error);) {
		int64_t ts = td_max(row.ts, from), time = td_time_sub(td_min(row.end, to), ts);
		if (!row.state || row.state[0] != 'R' || strcmp(row.state, "Running") == 0 ||
		    row.quality == TD_CUT)
			continue;
		steal->count++;
		steal->total += time;
		if (time > steal->max) {
			steal->max = time;
			steal->max_ts = ts;
		}
	}
	return error;
}

struct td_error *td_steal_measure(struct td_history *guest, const struct td_scope *scope, td_steals *steals)
{
	int64_t from = td_max(scope->from, guest->first_ts), to = td_min(scope->to, guest->last_ts);
	td_vec_each(cpu, &guest->cpus) {
		if (!guest->host || cpu->host_utid == TD_UNKNOWN ||
		    !td_ranges_hold(&scope->cpus, cpu->number))
			continue;
		struct td_who thread;
		TD_TRY(td_history_who(guest->host, cpu->host_utid, from, &thread));
		struct td_steal steal = { cpu->number, thread.pid, .max = TD_UNKNOWN, .max_ts = TD_UNKNOWN };
		if (from < to)
			TD_TRY(measure(guest->host, cpu->host_utid, from, to, &steal));
		TD_TRY(td_vec_push(steals, steal));
	}
	return NULL;
}
