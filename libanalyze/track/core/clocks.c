#include "track/core/clocks.h"

enum {
	MAX_WITNESSES = 8,
	// A thread's last events, such as the stacks of its switch-out, come this soon after the switch.
	TRAILING_NS = 1000000,
	// Less than one in this many is taken for an accident.
	ACCIDENT_RATE = 100,
	UNASSIGNED = -1,
};

/* Buffers of one recording whose times lie further apart than this count from different origins. */
static const uint64_t far_apart_ns = 60000000000;

static const struct td_anomaly wrong_clock_name = {
	"wrong_clock_name", "Buffers whose events contradict the clock that the file names"
};

struct td_checked_buffer {
	int64_t events, first_ts, last_ts;
	int group; // the first buffer that was found to be on its clock
	int clock_id; // of the group that it leads
};

/* What a witness believes of one CPU. */
struct witnessed_cpu {
	bool known;
	int64_t pid, prev_pid, since;
	// Events of another thread. They count once the next switch shows that the belief was right.
	unsigned suspect_buffer;
	int64_t suspect_events, suspect_ts;
};

struct agreement {
	int64_t checked, contradicted;
};

/* A buffer that has switches. */
struct td_witness {
	unsigned buffer;
	struct witnessed_cpu *cpus;
	struct agreement *agreements; // by buffer
	struct td_map pids; // those that it switched in: a filter may hide the others
	int64_t switches, breaks;
};

struct td_error *td_clock_check_start(struct td_clock_check *check, const struct td_trace_info *info)
{
	check->info = info;
	check->buffers = td_arena_alloc(&check->arena, info->buffers.count * sizeof(*check->buffers));
	return check->buffers ? NULL : td_error_nomem();
}

void td_clock_check_free(struct td_clock_check *check)
{
	td_vec_each(witness, &check->witnesses)
		td_map_free(&witness->pids);
	td_vec_free(&check->witnesses);
	td_arena_free(&check->arena);
}

static void check_event(struct td_witness *witness, const struct td_record *record)
{
	struct witnessed_cpu *cpu = &witness->cpus[record->cpu];
	if (!cpu->known)
		return;
	witness->agreements[record->buffer].checked++;
	bool trailing =
		record->pid == cpu->prev_pid && (uint64_t)record->ts - (uint64_t)cpu->since < TRAILING_NS;
	if (record->pid == cpu->pid || trailing || !td_map_get(&witness->pids, (uint64_t)record->pid))
		return;
	if (!cpu->suspect_events) {
		cpu->suspect_buffer = record->buffer;
		cpu->suspect_ts = record->ts;
	}
	cpu->suspect_events += cpu->suspect_buffer == record->buffer;
}

void td_clock_check_record(struct td_clock_check *check, const struct td_record *record)
{
	td_vec_each(witness, &check->witnesses) {
		if (record->type && witness->buffer != record->buffer)
			check_event(witness, record);
		else if (!record->type && witness->buffer == record->buffer)
			witness->cpus[record->cpu].known = false;
	}
	if (!record->type)
		return;
	struct td_checked_buffer *buffer = &check->buffers[record->buffer];
	if (!buffer->events++)
		buffer->first_ts = record->ts;
	buffer->last_ts = record->ts;
}

static struct td_witness *find_witness(const struct td_clock_check *check, unsigned buffer)
{
	td_vec_each(witness, &check->witnesses)
		if (witness->buffer == buffer)
			return witness;
	return NULL;
}

static struct td_error *add_witness(struct td_clock_check *check, unsigned buffer)
{
	struct td_witness witness = {
		.buffer = buffer,
		.cpus = td_arena_alloc(&check->arena, check->info->cpu_count * sizeof(*witness.cpus)),
		.agreements = td_arena_alloc(&check->arena,
					     check->info->buffers.count * sizeof(*witness.agreements)),
	};
	return witness.cpus && witness.agreements ? td_vec_push(&check->witnesses, witness)
						  : td_error_nomem();
}

struct td_error *td_clock_check_switch(struct td_clock_check *check, const struct td_record *record,
				       int64_t next_pid)
{
	if (!find_witness(check, record->buffer) && check->witnesses.count < MAX_WITNESSES)
		TD_TRY(add_witness(check, record->buffer));
	struct td_witness *witness = find_witness(check, record->buffer);
	if (!witness)
		return NULL;
	struct witnessed_cpu *cpu = &witness->cpus[record->cpu];
	witness->switches++;
	if (cpu->known && cpu->pid != record->pid)
		witness->breaks++;
	else if (cpu->known && cpu->suspect_ts != record->ts) // equal times merge in either order
		witness->agreements[cpu->suspect_buffer].contradicted += cpu->suspect_events;
	*cpu = (struct witnessed_cpu){
		.known = true, .pid = next_pid, .prev_pid = record->pid, .since = record->ts
	};
	return td_map_put(&witness->pids, (uint64_t)next_pid, witness->cpus);
}

static bool testifies_against(const struct td_clock_check *check, unsigned buffer, unsigned other)
{
	const struct td_checked_buffer *early = &check->buffers[buffer];
	const struct td_checked_buffer *late = &check->buffers[other];
	if (early->events && late->events && early->last_ts < late->first_ts &&
	    (uint64_t)late->first_ts - (uint64_t)early->last_ts > far_apart_ns)
		return true;
	const struct td_witness *witness = find_witness(check, buffer);
	if (!witness || witness->breaks * ACCIDENT_RATE > witness->switches)
		return false;
	const struct agreement *agreement = &witness->agreements[other];
	return agreement->contradicted > 1 && agreement->contradicted * ACCIDENT_RATE >= agreement->checked;
}

static bool same_name(const struct td_buffer_info *a, const struct td_buffer_info *b)
{
	return a->ticks == b->ticks && (!a->clock || !b->clock || !strcmp(a->clock, b->clock));
}

/* Join the first group that fits, in the order in which they were founded; or found a new one. */
static void assign_group(struct td_clock_check *check, unsigned buffer, unsigned switch_buffer,
			 const struct td_tracking_options *options)
{
	const struct td_buffer_info *infos = check->info->buffers.at;
	const struct td_buffer_info *contradicted = NULL;
	for (unsigned turn = 0; turn <= buffer; turn++) {
		unsigned leader = turn ? turn - 1 : switch_buffer;
		if (check->buffers[leader].group != (int)leader || !same_name(&infos[leader], &infos[buffer]))
			continue;
		if (!testifies_against(check, leader, buffer) && !testifies_against(check, buffer, leader)) {
			check->buffers[buffer].group = (int)leader;
			return;
		}
		contradicted = contradicted ? contradicted : &infos[leader];
	}
	check->buffers[buffer].group = (int)buffer;
	if (!contradicted)
		return;
	td_stats_add(options->stats, &wrong_clock_name, 1);
	td_warn(options->observer,
		"the file gives buffers \"%s\" and \"%s\" the same clock, but their events contradict that; "
		"their times are not compared",
		*contradicted->name ? contradicted->name : "top", buffer ? infos[buffer].name : "top");
}

void td_clock_check_judge(struct td_clock_check *check, unsigned switch_buffer,
			  const struct td_tracking_options *options, unsigned *clock_ids)
{
	size_t count = check->info->buffers.count;
	for (unsigned buffer = 0; buffer < count; buffer++)
		check->buffers[buffer].group = check->buffers[buffer].clock_id = UNASSIGNED;
	check->buffers[switch_buffer].group = (int)switch_buffer;

	int next_id = 0;
	for (unsigned buffer = 0; buffer < count; buffer++) {
		if (buffer != switch_buffer)
			assign_group(check, buffer, switch_buffer, options);
		struct td_checked_buffer *leader = &check->buffers[check->buffers[buffer].group];
		if (leader->clock_id == UNASSIGNED)
			leader->clock_id = next_id++;
		clock_ids[buffer] = (unsigned)leader->clock_id;
	}
}
