#include "analysis/findings/holds.h"

#include "analysis/findings/finders.h"
#include "model/suspects.h"

void td_holders_free(struct td_holders *machine)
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

static struct td_error *read_opening(struct td_history *history, struct td_cpu *from,
				     struct td_cpu_slices *cpu)
{
	struct td_slice opening;
	TD_TRY(td_history_opening(history, from, &opening));
	if (opening.utid == TD_UNKNOWN || opening.cut)
		return NULL;
	struct td_who who;
	TD_TRY(td_history_who(history, opening.utid, opening.ts, &who));
	if (!who.is_idle && !td_is_realtime(opening.priority))
		return NULL;
	return td_vec_push(who.is_idle ? &cpu->idle : &cpu->realtime, opening);
}

static struct td_stretch overlap(const struct td_slice *slice, int64_t cpu, const struct td_leg *leg)
{
	return (struct td_stretch){ cpu, slice->utid, td_max(slice->ts, leg->ts),
				    td_min(slice->end, leg->end) };
}

static int64_t net_time(struct td_holders *machine, const struct td_stretch *held)
{
	int64_t time = td_time_sub(held->to, held->from);
	for (const struct td_interrupt *piece = NULL;
	     (piece = td_interrupts_next(&machine->interrupts, held, piece)); machine->steps++)
		time -= td_min(piece->end, held->to) - td_max(piece->ts, held->from);
	return time;
}

static struct td_hold *hold_of(const struct td_holders *machine, const struct td_slice *slice)
{
	return td_map_get(&machine->holds, (uint64_t)slice->utid);
}

/* A thread that had the CPU for too little in all cannot be a hog, so its slices are dropped. */
static struct td_error *keep_possible_hogs(struct td_holders *machine, struct td_cpu_slices *cpu)
{
	td_vec_each(slice, &cpu->realtime) {
		struct td_hold *hold = TD_NEED(td_arena_item(&machine->arena, &machine->holds,
							     (uint64_t)slice->utid, sizeof(*hold)));
		hold->time = td_time_add(hold->time, td_time_sub(slice->end, slice->ts));
	}
	size_t kept = 0;
	td_vec_each(slice, &cpu->realtime)
		if (hold_of(machine, slice)->time >= TD_SHORTEST_HOG)
			cpu->realtime.at[kept++] = *slice;
	cpu->realtime.count = kept;
	td_map_each(slot, &machine->holds)
		((struct td_hold *)slot->value)->time = 0;
	return NULL;
}

static struct td_error *keep_if_over_a_hog(void *context, const struct td_interrupt *interrupt)
{
	struct td_holders *machine = context;
	size_t at = td_vec_bisect(cpu, &machine->cpus, cpu->cpu < interrupt->cpu);
	if (at == machine->cpus.count)
		return NULL;
	const td_slices *slices = &machine->cpus.at[at].realtime;
	size_t next = td_vec_bisect(slice, slices, slice->end <= interrupt->ts);
	return next < slices->count && slices->at[next].ts < interrupt->end
		       ? td_vec_push(&machine->interrupts, *interrupt)
		       : NULL;
}

struct td_error *td_holders_read(struct td_history *history, int64_t from, int64_t to,
				 struct td_holders *machine)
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
		TD_TRY(td_interrupts_visit(history, from, to, keep_if_over_a_hog, machine));
	td_scoped(vec) td_interrupts whole = machine->interrupts;
	machine->interrupts = (td_interrupts){ 0 };
	TD_TRY(td_interrupts_cut(&whole, &machine->interrupts));
	td_vec_each(cpu, &machine->cpus) {
		int64_t total = 0;
		TD_TRY(td_vec_push(&cpu->net_times, total));
		td_vec_each(slice, &cpu->realtime) {
			total = td_time_add(total,
					    net_time(machine, &(struct td_stretch){ cpu->cpu, slice->utid,
										    slice->ts, slice->end }));
			TD_TRY(td_vec_push(&cpu->net_times, total));
		}
	}
	return NULL;
}

/* Replace @most if a real-time thread had more of @cpu during @leg, in all and net of interrupts. */
static void find_hog(struct td_holders *machine, const struct td_cpu_slices *cpu, const struct td_leg *leg,
		     struct td_hold *most)
{
	const td_slices *slices = &cpu->realtime;
	size_t first = td_vec_bisect(slice, slices, slice->end <= leg->ts), i = first;
	for (; i < slices->count && slices->at[i].ts < leg->end; i++) {
		const struct td_slice *slice = &slices->at[i];
		const struct td_stretch held = overlap(slice, cpu->cpu, leg);
		struct td_hold *hold = hold_of(machine, slice);
		if (!hold->time)
			*hold = (struct td_hold){ cpu->cpu, held.holder, slice->priority, held.from, 0 };
		bool whole = held.from == slice->ts && held.to == slice->end;
		hold->time += whole ? td_time_sub(cpu->net_times.at[i + 1], cpu->net_times.at[i])
				    : net_time(machine, &held);
		if (hold->time > most->time)
			*most = *hold;
	}
	machine->steps += (int64_t)(i - first);
	while (i-- > first)
		hold_of(machine, &slices->at[i])->time = 0;
}

/* Replace @most if @cpu was idle for longer on end during @leg. */
static void find_idle(const struct td_cpu_slices *cpu, const struct td_leg *leg, struct td_hold *most)
{
	const td_slices *slices = &cpu->idle;
	size_t first = td_vec_bisect(slice, slices, slice->end <= leg->ts);
	for (size_t i = first; i < slices->count && slices->at[i].ts < leg->end; i++) {
		const struct td_stretch idle = overlap(&slices->at[i], cpu->cpu, leg);
		int64_t time = td_time_sub(idle.to, idle.from);
		if (time > most->time)
			*most = (struct td_hold){ .cpu = cpu->cpu, .ts = idle.from, .time = time };
	}
}

bool td_holders_may_find(const struct td_holders *machine, int64_t from, int64_t to)
{
	td_vec_each(cpu, &machine->cpus) {
		size_t first = td_vec_bisect(slice, &cpu->idle,
					     slice->end < td_time_add(from, TD_SHORTEST_IDLE_WAIT));
		if (first < cpu->idle.count &&
		    td_time_sub(to, cpu->idle.at[first].ts) >= TD_SHORTEST_IDLE_WAIT)
			return true;
		if (td_time_sub(to, from) < TD_SHORTEST_HOG)
			continue;
		first = td_vec_bisect(slice, &cpu->realtime, slice->end <= from);
		size_t after = td_vec_bisect(slice, &cpu->realtime, slice->ts < to);
		if (td_time_sub(cpu->net_times.at[after], cpu->net_times.at[first]) >= TD_SHORTEST_HOG)
			return true;
	}
	return false;
}

void td_holders_find(struct td_holders *machine, const struct td_leg *leg, struct td_hold *hog,
		     struct td_hold *idle)
{
	td_vec_each(cpu, &machine->cpus) {
		if (leg->cpu == TD_UNKNOWN || cpu->cpu == leg->cpu)
			find_hog(machine, cpu, leg, hog);
		if (cpu->cpu != leg->cpu)
			find_idle(cpu, leg, idle);
	}
}
