#include "track/core/survey.h"

#include "track/core/clocks.h"

enum {
	// With one buffer, only the encoding of prev_state is looked for, and no further than this.
	SINGLE_BUFFER_RECORDS = 100000,
};

/* The events of one type in one buffer. */
struct tally {
	const struct td_event_type *type;
	unsigned buffer;
	int64_t count;
	int64_t system_count; // of all types of its system, in this buffer
	int64_t most; // of this type, in any buffer
};

struct surveyor {
	struct td_survey *survey;
	const struct td_trace_info *info;
	const struct td_event_type *switch_type;
	const struct td_field *prev_comm, *prev_pid, *prev_state, *next_pid;
	bool states_certain;
	struct td_map tallies; // by type id and buffer
	struct td_clock_check clocks;
};

static void td_drop_surveyor(struct surveyor *surveyor)
{
	td_map_free(&surveyor->tallies);
	td_clock_check_free(&surveyor->clocks);
}

static struct td_error *find_switch_type(struct surveyor *surveyor, struct td_trace *trace)
{
	td_vec_each(name, &surveyor->info->types)
		if (!strcmp(name->name, "sched_switch") && !strcmp(name->system, "sched"))
			TD_TRY(td_trace_type(trace, name->id, &surveyor->switch_type));
	const struct td_event_type *type = surveyor->switch_type;
	td_task_states_init(&surveyor->survey->states, type ? type->format : NULL);
	surveyor->states_certain = !type;
	if (type) {
		surveyor->prev_comm = td_type_field(type, "prev_comm");
		surveyor->prev_pid = td_type_field(type, "prev_pid");
		surveyor->prev_state = td_type_field(type, "prev_state");
		surveyor->next_pid = td_type_field(type, "next_pid");
	}
	return NULL;
}

static struct td_error *count(struct surveyor *surveyor, const struct td_record *record)
{
	uint64_t key = (uint64_t)record->buffer << 16 | record->type->id;
	struct tally *tally =
		TD_NEED(td_arena_item(&surveyor->survey->arena, &surveyor->tallies, key, sizeof(*tally)));
	*tally = (struct tally){ record->type, record->buffer, tally->count + 1 };
	return NULL;
}

static struct td_error *compare_buffers(struct surveyor *surveyor, const struct td_record *record)
{
	td_clock_check_record(&surveyor->clocks, record);
	if (!record->type)
		return NULL;
	if (record->type == surveyor->switch_type)
		TD_TRY(td_clock_check_switch(&surveyor->clocks, record,
					     td_field_number(surveyor->next_pid, record, TD_UNKNOWN)));
	return count(surveyor, record);
}

static void learn_states(struct surveyor *surveyor, const struct td_record *record)
{
	surveyor->states_certain = td_task_states_learn(
		&surveyor->survey->states, (uint64_t)td_field_number(surveyor->prev_state, record, 0),
		td_field_number(surveyor->prev_pid, record, -1),
		td_field_string(surveyor->prev_comm, record));
}

/* Gives how many buffers may have records, and the last of them in *@last. */
static size_t count_filled_buffers(const struct td_trace_info *info, unsigned *last)
{
	size_t filled = 0;
	for (unsigned buffer = 0; buffer < info->buffers.count; buffer++) {
		if (!info->buffers.at[buffer].is_empty) {
			filled++;
			*last = buffer;
		}
	}
	return filled;
}

static struct td_error *read_ahead(struct surveyor *surveyor, const struct td_tracking_options *options)
{
	bool several = count_filled_buffers(surveyor->info, &surveyor->survey->switch_buffer) > 1;
	size_t records = 0;
	while (several || (!surveyor->states_certain && records < SINGLE_BUFFER_RECORDS)) {
		const struct td_record *record;
		TD_TRY(td_trace_merge_next(options->trace, &record));
		if (!record)
			break;
		if (!surveyor->states_certain && record->type == surveyor->switch_type)
			learn_states(surveyor, record);
		if (several)
			TD_TRY(compare_buffers(surveyor, record));
		if (++records % SINGLE_BUFFER_RECORDS == 0) // lets the caller cancel
			TD_TRY(td_progress(options->observer, 0, surveyor->info->data_size));
	}
	return td_trace_merge_rewind(options->trace);
}

static void sum_tallies(struct surveyor *surveyor)
{
	td_map_each(slot, &surveyor->tallies) {
		struct tally *tally = slot->value;
		td_map_each(other_slot, &surveyor->tallies) {
			const struct tally *other = other_slot->value;
			if (other->type == tally->type)
				tally->most = td_max(tally->most, other->count);
			if (other->buffer == tally->buffer &&
			    !strcmp(other->type->system, tally->type->system))
				tally->system_count += other->count;
		}
	}
}

/* Ranking by the whole system keeps the two halves of a pair, such as entry and exit, in one buffer. */
static bool is_better_source(const struct td_survey *survey, const struct tally *tally,
			     const struct tally *best)
{
	if (!best)
		return true;
	int order = td_compare(2 * tally->count > tally->most, 2 * best->count > best->most);
	if (!order)
		order = td_compare(survey->on_switch_clock[tally->buffer],
				   survey->on_switch_clock[best->buffer]);
	if (!order)
		order = td_compare(tally->system_count, best->system_count);
	return order ? order > 0 : tally->buffer < best->buffer;
}

/* With no switches, the buffer that says most about threads; failing that, the busiest. */
static unsigned choose_switch_buffer(const struct surveyor *surveyor)
{
	const struct tally *best = NULL;
	int best_rank = 0;
	td_map_each(slot, &surveyor->tallies) {
		const struct tally *tally = slot->value;
		int rank = !strcmp(tally->type->system, "sched");
		rank += tally->type == surveyor->switch_type;
		if (rank > best_rank ||
		    (rank == best_rank && is_better_source(surveyor->survey, tally, best))) {
			best = tally;
			best_rank = rank;
		}
	}
	return best ? best->buffer : surveyor->survey->switch_buffer;
}

static struct td_error *choose_sources(struct surveyor *surveyor)
{
	struct td_survey *survey = surveyor->survey;
	td_map_each(slot, &surveyor->tallies) {
		struct tally *tally = slot->value;
		if (is_better_source(survey, tally, td_map_get(&survey->sources, tally->type->id)))
			TD_TRY(td_map_put(&survey->sources, tally->type->id, tally));
	}
	return NULL;
}

static void warn_of_unpaired_wakeups(const struct td_survey *survey,
				     const struct td_tracking_options *options)
{
	td_map_each(slot, &survey->sources) {
		const struct tally *source = slot->value;
		const char *name = source->type->name;
		if (!survey->on_switch_clock[source->buffer] &&
		    (!strcmp(name, "sched_waking") || !strcmp(name, "sched_wakeup")))
			td_warn(options->observer,
				"%s is on another clock than sched_switch, so it starts no waits; "
				"record both with the same -C",
				name);
	}
}

struct td_error *td_survey_take(struct td_survey *survey, const struct td_tracking_options *options)
{
	td_scoped(surveyor) struct surveyor surveyor = { .survey = survey,
							 .info = td_trace_info(options->trace) };
	size_t buffers = surveyor.info->buffers.count;
	survey->clock_ids = td_arena_alloc(&survey->arena, buffers * sizeof(*survey->clock_ids));
	survey->on_switch_clock = td_arena_alloc(&survey->arena, buffers * sizeof(*survey->on_switch_clock));
	if (!survey->clock_ids || !survey->on_switch_clock)
		return td_error_nomem();
	TD_TRY(td_clock_check_start(&surveyor.clocks, surveyor.info));
	TD_TRY(find_switch_type(&surveyor, options->trace));
	TD_TRY(read_ahead(&surveyor, options));

	sum_tallies(&surveyor);
	survey->switch_buffer = choose_switch_buffer(&surveyor);
	td_clock_check_judge(&surveyor.clocks, survey->switch_buffer, options, survey->clock_ids);
	for (size_t buffer = 0; buffer < buffers; buffer++)
		survey->on_switch_clock[buffer] =
			survey->clock_ids[buffer] == survey->clock_ids[survey->switch_buffer];
	TD_TRY(choose_sources(&surveyor));
	warn_of_unpaired_wakeups(survey, options);
	return NULL;
}

void td_survey_free(struct td_survey *survey)
{
	td_map_free(&survey->sources);
	td_arena_free(&survey->arena);
}

unsigned td_survey_source(const struct td_survey *survey, const struct td_record *record)
{
	const struct tally *source = td_map_get(&survey->sources, record->type->id);
	return source ? source->buffer : record->buffer;
}
