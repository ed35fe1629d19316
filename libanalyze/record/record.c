/* td_record() and td_record_programs(): from options to a database. */
#include "base/decode.h"
#include "counter/bundle/programs.h"
#include "counter/destination.h"
#include "model/model.h"
#include "record/recording.h"

enum {
	SHORTEST_INTERVAL_NS = 1000000,
};

static struct td_error *check_options(struct td_record_options *options)
{
	if (options->command && !*options->command)
		options->command = NULL;
	if (!options->output == !options->into)
		return td_error_new(TD_E_INVALID, "give -o for a new database or --into for one that exists");
	if (options->pid < 0 || (options->pid && options->system_wide))
		return td_error_new(TD_E_INVALID,
				    "watch one process with --pid, or the whole system with -a");
	if (!options->command && !options->pid && !options->system_wide)
		return td_error_new(TD_E_INVALID, "say what to count: -- COMMAND, --pid P or -a");
	if (options->duration < 0 || (options->interval && options->interval < SHORTEST_INTERVAL_NS))
		return td_error_new(TD_E_INVALID,
				    "an interval must be at least 1ms, and a duration positive");
	return NULL;
}

static struct td_error *open_destination(const struct td_record_options *options, const char *input,
					 struct td_destination *destination)
{
	if (options->output)
		return td_destination_create(destination, options->output, input, options->force);
	TD_TRY(td_destination_extend(destination, options->into));
	td_scoped(model) struct td_model *model = NULL;
	TD_TRY(td_error_wrap(td_model_open(destination->db->sqlite, &model), "%s", options->into));
	if (model->main->clock && strcmp(model->main->clock, "mono") != 0)
		td_warn(&options->observer,
			"%s: its clock is %s, so the counters' times will not line up with its "
			"events; record the trace with -C mono",
			options->into, model->main->clock);
	return NULL;
}

/* A bundle with no name and no columns. */
static struct td_error *bundle_events(const struct td_bundles *bundles, const char *const *events,
				      struct td_arena *arena, struct td_bundle *bundle)
{
	*bundle = (struct td_bundle){ .types = TD_BUNDLE_THREAD | TD_BUNDLE_SYSTEM };
	while (events[bundle->event_count])
		bundle->event_count++;
	bundle->events = TD_NEED(td_arena_alloc(arena, bundle->event_count * sizeof(*bundle->events)));
	for (size_t i = 0; events[i]; i++) {
		TD_TRY(td_bundles_event(bundles, NULL, events[i], arena, &bundle->events[i]));
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcmp(bundle->events[earlier].spellings[0], bundle->events[i].spellings[0]) == 0)
				return td_error_new(TD_E_INVALID, "the event %s is given twice", events[i]);
	}
	return NULL;
}

struct td_error *td_record(const struct td_bundles *bundles, const char *const *names,
			   const char *const *events, const struct td_record_options *given)
{
	struct td_record_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	TD_TRY(check_options(&options));
	td_scoped(arena) struct td_arena arena = { 0 };
	td_scoped(vec) TD_VEC(struct td_bundle) chosen = { 0 };
	for (; names && *names; names++) {
		const struct td_bundle *bundle;
		TD_TRY(td_bundles_find(bundles, *names, &bundle));
		TD_TRY(td_vec_push(&chosen, *bundle));
	}
	if (events && *events) {
		struct td_bundle bundle;
		TD_TRY(bundle_events(bundles, events, &arena, &bundle));
		TD_TRY(td_vec_push(&chosen, bundle));
	}
	if (!chosen.count)
		return td_error_new(
			TD_E_INVALID,
			"name a bundle with --bundle or an event with --event; tdstat list shows them");
	td_scoped(destination) struct td_destination destination = { 0 };
	td_scoped(counts) struct td_counts counts = { 0 };
	bool interrupted, added;
	TD_TRY(open_destination(&options, NULL, &destination));
	TD_TRY(td_recording_run(chosen.at, chosen.count, &options, &counts, &interrupted));
	return td_destination_commit(&destination, &counts, &added);
}

struct td_error *td_record_programs(const char *path, const struct td_record_options *given)
{
	struct td_record_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	td_scoped(buf) struct td_buf text = { 0 };
	td_scoped(programs) struct td_programs programs = { 0 };
	TD_TRY(td_decode_path(path, TD_YAML_LIMIT, &text));
	TD_TRY(td_error_wrap(
		td_programs_parse(&programs, path, td_buf_text(&text), text.size, &options.observer), "%s",
		path));
	if (options.interval)
		return td_error_new(TD_E_INVALID,
				    "each program of a file is read once, at its end; -I is for record");
	bool has_command = options.command && *options.command;
	options.system_wide |= !has_command && !options.pid;
	options.per_thread = true;
	options.duration = options.duration || has_command ? options.duration : programs.duration;
	TD_TRY(check_options(&options));

	td_scoped(destination) struct td_destination destination = { 0 };
	td_scoped(counts) struct td_counts counts = { 0 };
	bool interrupted = false, added;
	TD_TRY(open_destination(&options, path, &destination));
	for (size_t i = 0; i < programs.all.count && !interrupted; i++)
		TD_TRY(td_error_wrap(
			td_recording_run(&programs.all.at[i], 1, &options, &counts, &interrupted),
			"%s: program %zu", path, i + 1));
	return td_destination_commit(&destination, &counts, &added);
}
