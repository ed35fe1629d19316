/* What other CPUs and threads did during long waits: real-time threads that hog, and CPUs that idle. */
#include "analysis/causes/cause.h"
#include "analysis/findings/finders.h"
#include "model/route.h"
#include "model/suspects.h"

/* A few tenths of a second of work, after which the shorter waits are left. */
static const int64_t MOST_STEPS = 20000000;
/* A hog's other runs are sought this far on either side. */
static const int64_t HABIT_REACH = 2 * TD_NS_PER_SECOND;
/* Even a routine hold is too long from here on. */
static const int64_t LONGEST_ROUTINE = 100 * TD_MILLISECONDS;

enum {

	ROW_STEPS = 10, // what a row from the database costs
	LEAST_RESTS = 4, // of a periodic thread
	LEAST_LIKE_RUNS = 3, // that make a long run routine
};

/* The slices of one CPU that can matter, each list in time order. */
struct cpu_slices {
	int64_t cpu;
	td_slices realtime, idle;
	TD_VEC(int64_t) net_times; // of each real-time slice, without interrupts
};

/* How one thread, or idleness, had a CPU during a wait. */
struct hold {
	int64_t cpu, utid, priority;
	int64_t ts, time;
};

struct machine {
	TD_VEC(struct cpu_slices) cpus;
	td_interrupts interrupts;
	struct td_map holds; // by utid; their times are 0 between searches
	struct td_map habits;
	struct td_arena arena;
	int64_t steps;
};

static void td_drop_machine(struct machine *machine)
{
	td_vec_each(cpu, &machine->cpus) {
		td_vec_free(&cpu->realtime);
		td_vec_free(&cpu->idle);
		td_vec_free(&cpu->net_times);
	}
	td_vec_free(&machine->cpus);
	td_vec_free(&machine->interrupts);
	td_map_free(&machine->holds);
	td_map_free(&machine->habits);
	td_arena_free(&machine->arena);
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

static struct td_stretch overlap(const struct td_slice *slice, int64_t cpu, const struct td_leg *leg)
{
	return (struct td_stretch){ cpu, slice->utid, td_max(slice->ts, leg->ts),
				    td_min(slice->end, leg->end) };
}

static int64_t net_time(struct machine *machine, const struct td_stretch *held)
{
	int64_t time = td_time_sub(held->to, held->from);
	for (const struct td_interrupt *piece = NULL;
	     (piece = td_interrupts_next(&machine->interrupts, held, piece)); machine->steps++)
		time -= td_min(piece->end, held->to) - td_max(piece->ts, held->from);
	return time;
}

static struct hold *hold_of(const struct machine *machine, const struct td_slice *slice)
{
	return td_map_get(&machine->holds, (uint64_t)slice->utid);
}

/* A thread that had the CPU for too little in all cannot be a hog, so its slices are dropped. */
static struct td_error *keep_possible_hogs(struct machine *machine, struct cpu_slices *cpu)
{
	td_vec_each(slice, &cpu->realtime) {
		struct hold *hold = hold_of(machine, slice);
		if (!hold) {
			hold = td_arena_alloc(&machine->arena, sizeof(*hold));
			TD_TRY(hold ? td_map_put(&machine->holds, (uint64_t)slice->utid, hold)
				    : td_error_nomem());
		}
		hold->time = td_time_add(hold->time, td_time_sub(slice->end, slice->ts));
	}
	size_t kept = 0;
	td_vec_each(slice, &cpu->realtime)
		if (hold_of(machine, slice)->time >= TD_SHORTEST_HOG)
			cpu->realtime.at[kept++] = *slice;
	cpu->realtime.count = kept;
	td_map_each(slot, &machine->holds)
		((struct hold *)slot->value)->time = 0;
	return NULL;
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
		TD_TRY(keep_possible_hogs(machine, &machine->cpus.at[i]));
		has_realtime |= machine->cpus.at[i].realtime.count > 0;
	}
	if (has_realtime)
		TD_TRY(td_interrupts_read(history, from, to, &machine->interrupts));
	td_vec_each(cpu, &machine->cpus)
		td_vec_each(slice, &cpu->realtime)
			TD_TRY(td_vec_push(&cpu->net_times,
					   net_time(machine, &(struct td_stretch){ cpu->cpu, slice->utid,
										   slice->ts, slice->end })));
	return NULL;
}

/* Replace @most if a real-time thread had more of @cpu during @leg, in all and net of interrupts. */
static void find_hog(struct machine *machine, const struct cpu_slices *cpu, const struct td_leg *leg,
		     struct hold *most)
{
	const td_slices *slices = &cpu->realtime;
	size_t first = td_vec_bisect(slice, slices, slice->end <= leg->ts), i = first;
	for (; i < slices->count && slices->at[i].ts < leg->end; i++) {
		const struct td_slice *slice = &slices->at[i];
		const struct td_stretch held = overlap(slice, cpu->cpu, leg);
		struct hold *hold = hold_of(machine, slice);
		if (!hold->time)
			*hold = (struct hold){ cpu->cpu, held.holder, slice->priority, held.from, 0 };
		bool whole = held.from == slice->ts && held.to == slice->end;
		hold->time += whole ? cpu->net_times.at[i] : net_time(machine, &held);
		if (hold->time > most->time)
			*most = *hold;
	}
	machine->steps += (int64_t)(i - first);
	while (i-- > first)
		hold_of(machine, &slices->at[i])->time = 0;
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
static void find_holds(struct machine *machine, const struct td_leg *leg, struct hold *hog, struct hold *idle)
{
	td_vec_each(cpu, &machine->cpus) {
		if (leg->cpu == TD_UNKNOWN || cpu->cpu == leg->cpu)
			find_hog(machine, cpu, leg, hog);
		if (cpu->cpu != leg->cpu)
			find_idle(cpu, leg, idle);
	}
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

static struct td_finding occurrence_in(const struct td_wait *wait, const struct td_finding_kind *kind,
				       enum td_severity severity, const struct hold *hold)
{
	struct td_finding occurrence = td_finding_of(kind, severity, hold->ts, hold->time);

	occurrence.utid = wait->utid;
	occurrence.pid = wait->pid;
	occurrence.comm = wait->comm ? wait->comm : "<...>";
	occurrence.cpu = hold->cpu;
	occurrence.delay = td_delay_from_wait(wait);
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

/* How a thread runs, near the first time that it was taken for a hog. */
struct habit {
	int64_t rests;
	int64_t longest[LEAST_LIKE_RUNS]; // of its runs from one rest to the next, the longest first
};

static struct td_error *find_habit(struct td_history *history, struct machine *machine,
				   const struct hold *hold, const struct habit **found)
{
	*found = td_map_get(&machine->habits, (uint64_t)hold->utid);
	if (*found)
		return NULL;
	struct habit *habit = td_arena_alloc(&machine->arena, sizeof(*habit));
	TD_TRY(habit ? td_map_put(&machine->habits, (uint64_t)hold->utid, habit) : td_error_nomem());
	*found = habit;
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, hold->utid, td_time_sub(hold->ts, HABIT_REACH),
				 td_time_add(hold->ts, HABIT_REACH), &states));
	int64_t run = 0;
	td_vec_each(state, &states) {
		if (state->activity == TD_RUNNING)
			run = td_time_add(run, td_time_sub(state->end, state->ts));
		if (state->activity != TD_ASLEEP || !state->name || td_is_d_state(state))
			continue;
		habit->rests++;
		for (size_t i = 0; i < LEAST_LIKE_RUNS; i++) {
			int64_t shorter = td_min(run, habit->longest[i]);
			habit->longest[i] = td_max(run, habit->longest[i]);
			run = shorter;
		}
		run = 0;
	}
	return NULL;
}

/* Periodic real-time threads preempt each other by design. */
static enum td_severity severity_of_hog(const struct td_wait *wait, const struct hold *hold,
					const struct td_who *hog, const struct habit *habit)
{
	bool periodic = habit->rests >= LEAST_RESTS;
	if (periodic && habit->longest[LEAST_LIKE_RUNS - 1] >= hold->time / 2 && hold->time < LONGEST_ROUTINE)
		return TD_SEVERITY_INFO;
	bool grave = td_is_urgent(wait->priority, wait->comm) && hold->priority <= wait->priority;
	return grave && !periodic && !td_is_kernel_thread(hog->comm) ? TD_SEVERITY_CRITICAL
								     : TD_SEVERITY_WARNING;
}

static struct td_error *report_hog(const struct td_finder_search *search, struct machine *machine,
				   const struct td_wait *wait, const struct hold *hold)
{
	struct td_who hog;
	TD_TRY(td_history_who(search->history, hold->utid, wait->end, &hog));
	const struct habit *habit;
	TD_TRY(find_habit(search->history, machine, hold, &habit));
	enum td_severity severity = severity_of_hog(wait, hold, &hog, habit);
	struct td_finding *finding, occurrence = occurrence_in(wait, &td_hog_kind, severity, hold);
	occurrence.reason = TD_REASON_CPU;
	occurrence.culprit_pid = hog.pid;
	occurrence.culprit_comm = hog.comm;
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
		occurrence = occurrence_in(wait, &td_idle_cpu_kind, TD_SEVERITY_INFO, hold);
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

static struct td_error *is_throttled(struct td_history *history, struct machine *machine,
				     const struct td_wait *wait, struct td_claim *claim)
{
	int64_t effort = td_history_effort(history);
	TD_TRY(td_was_throttled(history, wait, claim));
	machine->steps += ROW_STEPS * (td_history_effort(history) - effort);
	return NULL;
}

static struct td_error *examine(const struct td_finder_search *search, struct machine *machine,
				const struct td_wait *wait)
{
	// Most waits are cleared by looking at every CPU, before their route is read.
	struct hold hog = { 0 }, idle = { 0 };
	find_holds(machine, &(struct td_leg){ TD_UNKNOWN, wait->queued, wait->end, false }, &hog, &idle);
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
			find_holds(machine, leg, &hog, &idle);
	}
	// A throttled thread could not have run anywhere.
	struct td_claim throttled = { 0 };
	if (hog.time >= TD_SHORTEST_HOG || idle.time >= TD_SHORTEST_IDLE_WAIT)
		TD_TRY(is_throttled(search->history, machine, wait, &throttled));
	if (td_time_sub(throttled.end, throttled.ts) > td_time_sub(wait->end, wait->ts) / 2)
		return NULL;
	if (hog.time >= TD_SHORTEST_HOG)
		TD_TRY(report_hog(search, machine, wait, &hog));
	if (idle.time < TD_SHORTEST_IDLE_WAIT || td_is_bound_kernel_thread(wait->comm))
		return NULL;
	return report_idle(search, wait, &idle);
}

static bool is_long(const struct td_wait *wait)
{
	return !wait->cut && td_time_sub(wait->end, wait->queued) >= TD_SHORTEST_IDLE_WAIT;
}

static int longest_first(const void *left, const void *right)
{
	const struct td_wait *a = left, *b = right;
	return td_compare(td_time_sub(b->end, b->queued), td_time_sub(a->end, a->queued)) ?: td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid);
}

static struct td_error *find_in_waits(const struct td_finder_search *search)
{
	td_scoped(vec) td_waits waits = { 0 };
	int64_t from = INT64_MAX, to = INT64_MIN;
	td_vec_each(wait, search->waits) {
		if (is_long(wait)) {
			from = td_min(from, wait->ts);
			to = td_max(to, wait->end);
			TD_TRY(td_vec_push(&waits, *wait));
		}
	}
	if (!waits.count)
		return NULL;
	td_vec_sort(&waits, longest_first);
	td_scoped(machine) struct machine machine = { 0 };
	TD_TRY(read_machine(search->history, from, to, &machine));
	machine.steps = 0;
	td_vec_each(wait, &waits) {
		if (machine.steps > MOST_STEPS)
			return td_findings_note(
				search->findings,
				"Waits of %s or less were not all searched for hogs and idle CPUs; select a thread or a window to search them.",
				td_dur_of(search->history, td_time_sub(wait->end, wait->queued)));
		TD_TRY(examine(search, &machine, wait));
	}
	return NULL;
}

const struct td_finding_kind td_hog_kind = { "rt_hog",	    "Real-time hog", 1,
					     find_in_waits, find_in_waits,   .minor = true };
const struct td_finding_kind td_idle_cpu_kind = { "idle_cpu", "Waiting beside an idle CPU", 0.5,
						  .minor = true };
