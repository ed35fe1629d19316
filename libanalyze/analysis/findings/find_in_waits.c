/* What other CPUs and threads did during long waits: real-time threads that hog, and CPUs that idle. */
#include "analysis/causes/thread_roles.h"
#include "analysis/findings/finders.h"
#include "model/route.h"
#include "model/suspects.h"

/* The slices of one CPU that can matter, each list in time order. */
struct cpu_slices {
	int64_t cpu;
	td_slices realtime, idle;
};

struct machine {
	TD_VEC(struct cpu_slices) cpus;
	td_interrupts interrupts;
};

static void td_drop_machine(struct machine *machine)
{
	td_vec_each(cpu, &machine->cpus) {
		td_vec_free(&cpu->realtime);
		td_vec_free(&cpu->idle);
	}
	td_vec_free(&machine->cpus);
	td_vec_free(&machine->interrupts);
}

static struct td_error *add_slice(struct cpu_slices *cpu, struct td_slice slice, bool is_idle)
{
	if (is_idle)
		return td_vec_push(&cpu->idle, slice);
	return td_is_realtime(slice.priority) ? td_vec_push(&cpu->realtime, slice) : NULL;
}

static struct td_error *read_opening(struct td_history *history, struct td_cpu *from, struct cpu_slices *cpu)
{
	struct td_slice opening;
	TD_TRY(td_history_opening(history, from, &opening));
	if (opening.utid == TD_UNKNOWN || opening.cut)
		return NULL;
	struct td_who who;
	TD_TRY(td_history_who(history, opening.utid, opening.ts, &who));
	return add_slice(cpu, opening, who.is_idle);
}

static struct td_error *read_machine(struct td_history *history, int64_t from, int64_t to,
				     struct machine *machine)
{
	TD_TRY(td_vec_extend(&machine->cpus, history->cpus.count));
	bool has_realtime = false;
	for (size_t i = 0; i < history->cpus.count; i++) {
		machine->cpus.at[i].cpu = history->cpus.at[i].number;
		TD_TRY(read_opening(history, &history->cpus.at[i], &machine->cpus.at[i]));
		TD_TRY(td_history_notable_slices(history, history->cpus.at[i].number, from, to,
						 TD_SHORTEST_IDLE_WAIT, TD_SHORTEST_HOG,
						 &machine->cpus.at[i].realtime, &machine->cpus.at[i].idle));
		has_realtime |= machine->cpus.at[i].realtime.count > 0;
	}
	return has_realtime ? td_interrupts_read(history, from, to, &machine->interrupts) : NULL;
}

/* How one thread, or idleness, had a CPU during a wait. */
struct hold {
	int64_t cpu, utid, priority;
	int64_t ts, time;
};

static struct td_stretch overlap(const struct td_slice *slice, int64_t cpu, const struct td_leg *leg)
{
	return (struct td_stretch){ cpu, slice->utid, td_max(slice->ts, leg->ts),
				    td_min(slice->end, leg->end) };
}

static int64_t net_time(const td_interrupts *pieces, const struct td_stretch *held)
{
	int64_t time = td_time_sub(held->to, held->from);
	for (const struct td_interrupt *piece = NULL; (piece = td_interrupts_next(pieces, held, piece));)
		time -= td_min(piece->end, held->to) - td_max(piece->ts, held->from);
	return time;
}

/* Replace @most if a real-time thread had more of @cpu during @leg, in all and net of @interrupts. */
static struct td_error *find_hog(const struct cpu_slices *cpu, const td_interrupts *interrupts,
				 const struct td_leg *leg, struct hold *most)
{
	const td_slices *slices = &cpu->realtime;
	td_scoped(vec) TD_VEC(struct hold) holds = { 0 };
	size_t first = td_vec_bisect(slice, slices, slice->end <= leg->ts);
	for (size_t i = first; i < slices->count && slices->at[i].ts < leg->end; i++) {
		const struct td_stretch held = overlap(&slices->at[i], cpu->cpu, leg);
		struct hold next = { cpu->cpu, held.holder, slices->at[i].priority, held.from, 0 };
		struct hold *hold = &next;
		td_vec_each(earlier, &holds)
			if (earlier->utid == held.holder)
				hold = earlier;
		hold->time += net_time(interrupts, &held);
		if (hold->time > most->time)
			*most = *hold;
		if (hold == &next)
			TD_TRY(td_vec_push(&holds, next));
	}
	return NULL;
}

/* Replace @most if @cpu was idle for longer on end during @leg. */
static void find_idle(const struct cpu_slices *cpu, const struct td_leg *leg, struct hold *most)
{
	const td_slices *slices = &cpu->idle;
	size_t first = td_vec_bisect(slice, slices, slice->end <= leg->ts);
	for (size_t i = first; i < slices->count && slices->at[i].ts < leg->end; i++) {
		const struct td_stretch idle = overlap(&slices->at[i], cpu->cpu, leg);
		int64_t time = td_time_sub(idle.to, idle.from);
		if (time > most->time)
			*most = (struct hold){ .cpu = cpu->cpu, .ts = idle.from, .time = time };
	}
}

/* The longest holds of the CPU of @leg by a real-time thread, and of any other CPU by idleness. */
static struct td_error *find_holds(const struct machine *machine, const struct td_leg *leg, struct hold *hog,
				   struct hold *idle)
{
	td_vec_each(cpu, &machine->cpus) {
		if (leg->cpu == TD_UNKNOWN || cpu->cpu == leg->cpu)
			TD_TRY(find_hog(cpu, &machine->interrupts, leg, hog));
		if (cpu->cpu != leg->cpu)
			find_idle(cpu, leg, idle);
	}
	return NULL;
}

/* While a thread's own CPU has yet to leave idle, another idle one would have been no better a choice. */
static struct td_error *skip_idle_start(struct td_history *history, struct td_leg *leg)
{
	td_scoped(vec) td_slices first = { 0 };
	TD_TRY(td_history_slices(history, leg->cpu, leg->ts, td_time_add(leg->ts, 1), &first));
	struct td_who holder = { 0 };
	if (first.count)
		TD_TRY(td_history_who(history, first.at[0].utid, leg->ts, &holder));
	if (holder.is_idle)
		leg->ts = first.at[0].end;
	return NULL;
}

static struct td_finding occurrence_in(const struct td_wait *wait, enum td_finding_kind kind,
				       enum td_severity severity, const struct hold *hold)
{
	struct td_finding occurrence = td_finding_of(kind, severity, hold->ts, hold->time);

	occurrence.utid = wait->utid;
	occurrence.pid = wait->pid;
	occurrence.comm = wait->comm ? wait->comm : "<...>";
	occurrence.cpu = hold->cpu;
	return occurrence;
}

static struct td_error *tell_wait(const struct td_finder_search *search, const struct td_wait *wait,
				  struct td_finding *finding, struct td_words *words)
{
	const struct td_history *history = search->history;
	td_buf_printf(&words->evidence, TD_WHO ", priority ", td_who_of(finding));
	td_put_priority(&words->evidence, wait->priority);
	td_buf_printf(&words->evidence, ", was runnable for %s, from %s to %s.",
		      td_dur_of(history, wait->end - wait->ts), td_time_of(history, wait->ts),
		      wait->open ? "the end of the trace" : td_time_of(history, wait->end));
	td_put_why_command(&words->command, history, wait->pid, wait->ts);
	return td_finding_tell(search->findings, finding, words);
}

static struct td_error *report_hog(const struct td_finder_search *search, const struct td_wait *wait,
				   const struct hold *hold)
{
	struct td_who hog;
	TD_TRY(td_history_who(search->history, hold->utid, wait->end, &hog));
	enum td_severity severity =
		td_is_urgent(wait->priority, wait->comm) ? TD_SEVERITY_CRITICAL : TD_SEVERITY_WARNING;
	struct td_finding *finding, occurrence = occurrence_in(wait, TD_FINDING_RT_HOG, severity, hold);
	TD_TRY(td_findings_count(search->findings, &occurrence, hog.comm, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text, TD_WHO ", priority ", td_who_of(&hog));
	td_put_priority(&words.text, hold->priority);
	td_buf_printf(&words.text, ", held CPU %" PRId64 " for %s while " TD_WHO " waited for it.", hold->cpu,
		      td_dur_of(search->history, hold->time), td_who_of(finding));
	return tell_wait(search, wait, finding, &words);
}

static struct td_error *report_idle(const struct td_finder_search *search, const struct td_wait *wait,
				    const struct hold *hold)
{
	struct td_finding *finding,
		occurrence = occurrence_in(wait, TD_FINDING_IDLE_CPU, TD_SEVERITY_INFO, hold);
	TD_TRY(td_findings_count(search->findings, &occurrence, occurrence.comm, &finding));
	if (!finding)
		return NULL;
	td_scoped(words) struct td_words words = { 0 };
	td_buf_printf(&words.text,
		      TD_WHO " waited for a CPU while CPU %" PRId64
			     " was idle for %s. Its affinity may be the "
			     "reason, which the trace does not record.",
		      td_who_of(finding), hold->cpu, td_dur_of(search->history, hold->time));
	return tell_wait(search, wait, finding, &words);
}

static struct td_error *examine(const struct td_finder_search *search, const struct machine *machine,
				const struct td_wait *wait)
{
	// Most waits are cleared by looking at every CPU, before their route is read.
	struct hold hog = { 0 }, idle = { 0 };
	TD_TRY(find_holds(machine, &(struct td_leg){ TD_UNKNOWN, wait->queued, wait->end, false }, &hog,
			  &idle));
	bool idles = idle.time >= TD_SHORTEST_IDLE_WAIT;
	if (hog.time < TD_SHORTEST_HOG && !idles)
		return NULL;
	hog = idle = (struct hold){ 0 };
	td_scoped(vec) td_route route = { 0 };
	TD_TRY(td_history_route(search->history, wait, &route));
	td_vec_each(leg, &route) {
		leg->ts = td_max(leg->ts, wait->queued);
		if (leg->cpu != TD_UNKNOWN && idles)
			TD_TRY(skip_idle_start(search->history, leg));
		if (leg->cpu != TD_UNKNOWN && leg->ts < leg->end)
			TD_TRY(find_holds(machine, leg, &hog, &idle));
	}
	if (hog.time >= TD_SHORTEST_HOG)
		TD_TRY(report_hog(search, wait, &hog));
	if (idle.time < TD_SHORTEST_IDLE_WAIT || td_is_bound_kernel_thread(wait->comm))
		return NULL;
	return report_idle(search, wait, &idle);
}

static bool is_long(const struct td_wait *wait)
{
	return !wait->cut && td_time_sub(wait->end, wait->queued) >= TD_SHORTEST_IDLE_WAIT;
}

struct td_error *td_find_in_waits(const struct td_finder_search *search, const td_waits *waits)
{
	int64_t from = INT64_MAX, to = INT64_MIN;
	td_vec_each(wait, waits) {
		if (is_long(wait)) {
			from = td_min(from, wait->ts);
			to = td_max(to, wait->end);
		}
	}
	if (from > to)
		return NULL;
	td_scoped(machine) struct machine machine = { 0 };
	TD_TRY(read_machine(search->history, from, to, &machine));
	td_vec_each(wait, waits)
		if (is_long(wait))
			TD_TRY(examine(search, &machine, wait));
	return NULL;
}
