#include "record/recording.h"

#include "base/times.h"
#include "record/meter.h"
#include "record/process.h"

#include <sys/wait.h>

enum {
	LONGEST_SLEEP_NS = 100000000, // between two questions to the observer
	TASK_COMM_SIZE = 16,
};

struct recording {
	const struct td_record_options *options;
	struct td_counts *counts;
	struct td_process process;
	TD_VEC(struct td_meter) meters;
	int64_t start_ts, last_ts, readings;
};

static void td_drop_recording(struct recording *recording)
{
	td_vec_each(meter, &recording->meters)
		td_meter_close(meter);
	td_vec_free(&recording->meters);
	td_process_close(&recording->process);
}

struct td_error *td_recording_add_source(struct td_counts *counts, const struct td_bundle *bundle,
					 const char *name)
{
	TD_TRY(td_counts_add_source(counts, "tdstat", name));
	struct td_counter_source *source = &counts->sources.at[counts->sources.count - 1];
	source->bundle = bundle->name;
	source->clock = "mono";
	return NULL;
}

static struct td_error *choose_places(const struct recording *recording, const struct td_bundle *bundle,
				      struct td_watch *watch)
{
	const struct td_record_options *options = recording->options;
	// A BPF program tells threads apart by itself.
	bool threads = !bundle->object && (options->per_thread || !(bundle->types & TD_BUNDLE_SYSTEM));
	if (options->system_wide && !threads)
		return td_watch_cpus(watch);
	if (!(bundle->types & TD_BUNDLE_THREAD))
		return td_error_new(TD_E_INVALID, "the bundle %s cannot count threads; %s", bundle->name,
				    bundle->types & TD_BUNDLE_SYSTEM
					    ? "record it with -a, and without --per-thread"
					    : "it is for the regions of td/record.h");
	watch->inherit = true;
	if (options->system_wide)
		return td_watch_all_threads(watch);
	if (!options->pid) {
		watch->from_exec = true;
		return td_watch_thread(watch, recording->process.pid);
	}
	TD_TRY(td_watch_process(watch, options->pid));
	return watch->places.count ? NULL
				   : td_error_new(TD_E_NOT_FOUND, "there is no process %d", options->pid);
}

static struct td_error *open_meter(struct recording *recording, const struct td_bundle *bundle,
				   struct td_meter *meter)
{
	const struct td_record_options *options = recording->options;
	td_scoped(buf) struct td_buf name = { 0 };
	if (options->system_wide)
		td_buf_puts(&name, "the whole system");
	else if (options->pid)
		td_buf_printf(&name, "process %d", options->pid);
	else
		for (char *const *word = options->command; *word; word++)
			td_buf_printf(&name, "%s%s", name.size ? " " : "", *word);
	TD_TRY(td_buf_check(&name));
	TD_TRY(choose_places(recording, bundle, &meter->watch));
	TD_TRY(td_meter_open(meter, bundle, &options->observer));
	meter->source = recording->counts->sources.count;
	TD_TRY(td_recording_add_source(recording->counts, bundle, td_buf_text(&name)));
	if (meter->watch.inherit && !bundle->object)
		recording->counts->sources.at[meter->source].note =
			"A thread's counts include the threads and processes that it started meanwhile.";
	return NULL;
}

static struct td_error *start(struct recording *recording)
{
	char *const *command = recording->options->command;
	recording->start_ts = recording->last_ts = td_clock_now(CLOCK_MONOTONIC);
	td_vec_each(meter, &recording->meters)
		if (!meter->watch.from_exec)
			TD_TRY(td_counters_switch(&meter->counters, true));
	if (!command)
		return NULL;
	TD_TRY(td_process_release(&recording->process, command));
	// The kernel names it a moment after exec closes the gate, so /proc may still show our own name.
	td_vec_each(meter, &recording->meters)
		td_vec_each(place, &meter->watch.places)
			if (place->pid == recording->process.pid)
				snprintf(place->comm, TASK_COMM_SIZE, "%s", basename(command[0]));
	return NULL;
}

/* The last reading stops the counters, so that maps stand still while they are read. */
static struct td_error *take_reading(struct recording *recording, bool last)
{
	struct td_metric_sample sample = td_metric_sample_of(0, td_null());
	sample.reading = recording->readings++;
	sample.ts = td_clock_now(CLOCK_MONOTONIC);
	sample.dur = sample.ts - recording->last_ts;
	recording->last_ts = sample.ts;
	td_vec_each(meter, &recording->meters)
		TD_TRY(td_meter_latch(meter));
	td_vec_each(meter, &recording->meters)
		TD_TRY(last ? td_counters_switch(&meter->counters, false) : NULL);
	td_vec_each(meter, &recording->meters) {
		TD_TRY(td_meter_read(meter, sample, recording->counts));
		struct td_counter_source *source = &recording->counts->sources.at[meter->source];
		source->dur = sample.ts - recording->start_ts;
		source->end_date = td_clock_now(CLOCK_REALTIME);
	}
	return NULL;
}

static struct td_error *count_until_end(struct recording *recording, bool *interrupted)
{
	const struct td_record_options *options = recording->options;
	int64_t end = options->duration ? td_time_add(recording->start_ts, options->duration) : INT64_MAX;
	int64_t due = options->interval ? td_time_add(recording->start_ts, options->interval) : INT64_MAX;
	for (;;) {
		int64_t wait = td_min(end, due) - td_clock_now(CLOCK_MONOTONIC);
		td_process_wait(&recording->process, td_max(td_min(wait, LONGEST_SLEEP_NS), 0));
		td_scoped(error) struct td_error *cancelled = td_progress(&options->observer, 0, 0);
		int64_t now = td_clock_now(CLOCK_MONOTONIC);
		*interrupted = cancelled != NULL;
		if (*interrupted || recording->process.ended || now >= end)
			return take_reading(recording, true);
		if (now >= due) {
			TD_TRY(take_reading(recording, false));
			due = td_time_add(now, options->interval - (now - due) % options->interval);
		}
	}
}

static void report_end(const struct recording *recording, bool interrupted)
{
	const struct td_record_options *options = recording->options;
	int status = recording->process.status;
	if (status && !interrupted)
		td_warn(&options->observer,
			WIFEXITED(status) ? "%s exited with status %d" : "%s was ended by signal %d",
			options->command[0], WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	td_vec_each(meter, &recording->meters) {
		static const char full[] = "A BPF map was full, so some keys were not counted.";
		if (meter->full) {
			recording->counts->sources.at[meter->source].note = full;
			td_warn(&options->observer, "%s", full);
		}
	}
}

struct td_error *td_recording_run(const struct td_bundle *bundles, size_t count,
				  const struct td_record_options *options, struct td_counts *counts,
				  bool *interrupted)
{
	td_scoped(recording) struct recording recording = { options, counts, TD_PROCESS_INIT };
	if (options->command)
		TD_TRY(td_process_fork(&recording.process, options->command));
	else if (options->pid)
		td_process_follow(&recording.process, options->pid);
	TD_TRY(td_vec_extend(&recording.meters, count));
	for (size_t i = 0; i < count; i++)
		TD_TRY(open_meter(&recording, &bundles[i], &recording.meters.at[i]));
	TD_TRY(start(&recording));
	TD_TRY(count_until_end(&recording, interrupted));
	report_end(&recording, *interrupted);
	return NULL;
}
