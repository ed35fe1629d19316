#include "counter/parse/perf.h"

#include <math.h>
#include <td/units.h>

enum {
	MAX_SKIPPED_LINES = 100000,
	MAX_REPEATS = 100000,
};

void td_perf_runs_free(struct td_perf_runs *runs)
{
	td_map_free(&runs->repeats);
}

bool td_perf_is_start(const char *line)
{
	return td_after(line + (*line == '"'), "# started on ");
}

bool td_perf_is_command(const char *line)
{
	const char *program = strstr(line, "perf"), *verb = program ? strstr(program, " stat ") : NULL;
	return verb && strstr(verb, " -");
}

/* In @pattern, # stands for a number. perf gives -1 for a part of the topology that it does not know. */
static bool matches(const char *text, const char *pattern)
{
	for (; *pattern; pattern++) {
		if (*pattern != '#' && *text++ != *pattern)
			return false;
		if (*pattern == '#') {
			text += *text == '-' && pattern[-1] != 'U';
			if (!td_digit_count(text))
				return false;
			text += td_digit_count(text);
		}
	}
	return !*text;
}

const char *td_perf_place_kind(const char *place)
{
	static const char *const kinds[][2] = {
		{ "CPU#", "cpu" },	     { "S#-D#-C#", "core" },
		{ "S#-C#", "core" },	     { "S#-D#-CLS#", "cluster" },
		{ "S#-D#-L#-ID#", "cache" }, { "S#-D#", "die" },
		{ "S#", "socket" },	     { "N#", "node" },
	};
	const char *dash = strrchr(place, '-');
	bool thread = dash && td_is_digits(dash + 1);
	for (size_t i = 0; !thread && i < td_countof(kinds); i++)
		if (matches(place, kinds[i][0]))
			return kinds[i][1];
	return thread ? "thread" : NULL;
}

bool td_perf_place_has_cpus(const char *kind)
{
	return kind && strcmp(kind, "cpu") != 0 && strcmp(kind, "thread") != 0;
}

size_t td_perf_status_length(const char *text)
{
	const char *end = td_after(text, "<" TD_STATUS_NOT_COUNTED ">")
				  ?: td_after(text, "<" TD_STATUS_NOT_SUPPORTED ">");
	return end ? end - text : 0;
}

struct td_error *td_perf_read_value(struct td_perf_count *count, const char *text, size_t size,
				    enum td_lone_mark lone_mark)
{
	if (size && td_perf_status_length(text) == size) {
		count->status = td_after(text + 1, TD_STATUS_NOT_COUNTED) ? TD_STATUS_NOT_COUNTED
									  : TD_STATUS_NOT_SUPPORTED;
		return NULL;
	}
	count->status = TD_STATUS_OK;
	enum td_number_reading reading = td_number_read(text, size, lone_mark, &count->value);
	if (reading == TD_NUMBER_AMBIGUOUS)
		return td_error_new(TD_E_CORRUPT,
				    "'%.*s' is ambiguous: its mark may group digits or begin a fraction; "
				    "write it without grouping, or run perf with LC_ALL=C",
				    (int)size, text);
	if (reading == TD_NOT_A_NUMBER)
		return td_error_new(TD_E_CORRUPT, "'%.*s' is not a count; import the file as perf wrote it",
				    (int)size, text);
	return NULL;
}

bool td_perf_is_common_event(const char *name)
{
	static const char *const common[] = { "task-clock",  "cpu-clock",    "context-switches",
					      "page-faults", "cache-misses", "cycles",
					      "cpu-cycles",  "instructions", "branch-misses" };
	for (size_t i = 0; i < td_countof(common); i++) {
		const char *rest = td_after(name, common[i]);
		if (rest && (!*rest || *rest == ':'))
			return true;
	}
	return false;
}

static struct td_counter_source *current_source(const struct td_perf_runs *runs)
{
	return &runs->counts->sources.at[runs->counts->sources.count - 1];
}

/* Without its text form's last lines, a run tells its length only if it counted duration_time. */
static int64_t counted_duration(const struct td_perf_runs *runs)
{
	for (size_t i = runs->first_sample; i < runs->counts->samples.count; i++) {
		const struct td_metric_sample *sample = &runs->counts->samples.at[i];
		if (td_after(runs->counts->metrics.at[sample->metric].name, "duration_time") &&
		    sample->value.type == TD_INTEGER && sample->value.integer)
			return sample->value.integer;
	}
	return TD_UNKNOWN;
}

void td_perf_end_run(struct td_perf_runs *runs, int64_t elapsed)
{
	if (runs->open && !runs->timed) {
		current_source(runs)->dur = elapsed != TD_UNKNOWN ? elapsed : counted_duration(runs);
		for (size_t i = runs->first_sample; i < runs->counts->samples.count; i++)
			runs->counts->samples.at[i].dur = current_source(runs)->dur;
	}
	runs->open = false;
}

static struct td_error *begin_run(struct td_perf_runs *runs, const struct td_perf_count *first)
{
	td_perf_end_run(runs, TD_UNKNOWN);
	TD_TRY(td_counts_add_source(runs->counts, runs->tool ?: "perf stat", runs->file->name));
	runs->open = true;
	runs->timed = first->ts != TD_UNKNOWN;
	runs->in_summary = false;
	runs->placed = first->place != NULL;
	runs->first_sample = runs->counts->samples.count;
	runs->reading = runs->interval_start = 0;
	runs->interval_end = first->ts;
	td_map_free(&runs->repeats);
	current_source(runs)->clock = runs->timed ? "relative" : NULL;
	return NULL;
}

/* Move on to the run and the interval that @count belongs to. */
static struct td_error *advance(struct td_perf_runs *runs, const struct td_perf_count *count)
{
	bool timed = count->ts != TD_UNKNOWN;
	if (!runs->open)
		TD_TRY(begin_run(runs, count));
	if (timed && (!runs->timed || runs->in_summary))
		return td_error_new(TD_E_CORRUPT, "it has a time, but the count before it has none; "
						  "import each run of perf from a file of its own");
	if (timed && count->ts < runs->interval_end)
		return td_error_new(TD_E_CORRUPT,
				    "its time is earlier than that of the count before it; sort the "
				    "lines by time, or import each run from a file of its own");
	if (runs->placed != (count->place != NULL))
		return td_error_new(TD_E_CORRUPT, "counts with and without a CPU or thread are mixed; "
						  "import each run of perf from a file of its own");
	runs->in_summary = runs->timed && !timed;
	if (timed && count->ts > runs->interval_end) {
		runs->reading++;
		runs->interval_start = runs->interval_end;
		runs->interval_end = count->ts;
		td_map_free(&runs->repeats);
	}
	return NULL;
}

static struct td_error *label_place(json_t *labels, const struct td_perf_count *count)
{
	const char *kind = td_perf_place_kind(count->place);
	if (!kind)
		return td_error_new(TD_E_CORRUPT, "'%s' is not a CPU, core, socket or thread", count->place);
	if (strcmp(kind, "cpu") == 0)
		return td_label_add(labels, kind, count->place + strlen("CPU"));
	if (strcmp(kind, "thread") != 0) {
		TD_TRY(td_label_add(labels, kind, count->place));
		return count->cpus ? td_label_add(labels, "cpus", count->cpus) : NULL;
	}
	const char *dash = strrchr(count->place, '-');
	td_scoped(free) char *comm = TD_NEED(strndup(count->place, dash - count->place));
	TD_TRY(td_label_add(labels, kind, comm));
	TD_TRY(td_label_add(labels, "pid", dash + 1));
	return count->cpu ? td_label_add(labels, "cpu", count->cpu) : NULL;
}

/* An event that perf was given twice is counted twice. Its two values must not add up. */
static struct td_error *label_repeat(struct td_perf_runs *runs, json_t *labels,
				     const struct td_perf_count *count)
{
	td_scoped(buf) struct td_buf series = { 0 };
	td_buf_printf(&series, "%s\n%s\n%s\n%s", count->event, count->place ?: "", count->cpu ?: "",
		      count->cgroup ?: "");
	TD_TRY(td_buf_check(&series));
	struct td_strings *strings = &runs->counts->strings;
	const struct td_string *key = TD_NEED(td_strings_add(strings, series.data, series.size));
	int64_t *seen = TD_NEED(td_arena_item(&strings->arena, &runs->repeats, key->id, sizeof(*seen)));
	if (++*seen > MAX_REPEATS)
		return td_error_new(TD_E_LIMIT,
				    "%s is counted more than %s times in one reading, the limit for a "
				    "counter file; split it between runs",
				    count->event, td_count_text(MAX_REPEATS).text);
	return *seen > 1 ? td_label_add_integer(labels, "repeat", *seen) : NULL;
}

/* Whether what is worked back from a percentage, which may be off by @step, is within a twentieth. */
static bool is_fine_enough(struct td_value percent, double step)
{
	return td_number_real(percent) >= 20 * step;
}

/* perf prints the scaled value, the time running and its share; the rest is worked back from those. */
static void set_share(struct td_metric_sample *sample, struct td_value percent_running)
{
	double share = td_number_real(percent_running) / 100;
	sample->percent_running = percent_running;
	if (share == 1) {
		sample->enabled = sample->running;
		return;
	}
	sample->raw = td_null();
	if (!is_fine_enough(percent_running, 0.005))
		return;
	if (sample->value.type != TD_NULL) {
		double raw = td_number_real(sample->value) * share;
		sample->raw = td_number_of(sample->value.type == TD_INTEGER ? round(raw) : raw);
	}
	struct td_value enabled = td_number_of(round((double)sample->running / share));
	if (sample->running != TD_UNKNOWN && enabled.type == TD_INTEGER)
		sample->enabled = enabled.integer;
}

static struct td_error *check_name(const char *what, const char *name)
{
	for (const char *c = name; c && *c; c++)
		if (*c < ' ' || *c > '~')
			return td_error_new(
				TD_E_CORRUPT,
				"the %s '%s' is not plain ASCII, as perf's are; import the file as perf wrote it",
				what, name);
	return NULL;
}

struct td_error *td_perf_add(struct td_perf_runs *runs, const struct td_perf_count *count)
{
	TD_TRY(check_name("event", count->event) ?: check_name("unit", count->unit));
	TD_TRY(advance(runs, count));
	if (runs->in_summary) // it repeats the sum of the intervals
		return NULL;
	td_scoped(json) json_t *labels = json_object();
	if (count->place)
		TD_TRY(label_place(labels, count));
	if (count->cgroup && *count->cgroup)
		TD_TRY(td_label_add(labels, "cgroup", count->cgroup));
	TD_TRY(label_repeat(runs, labels, count));

	struct td_metric_sample sample = td_metric_sample_of(runs->counts->sources.count - 1, count->value);
	sample.status = count->status;
	sample.running = count->running;
	sample.percent_error = count->percent_error;
	if (count->percent_running.type != TD_NULL)
		set_share(&sample, count->percent_running);
	if (runs->timed) {
		sample.reading = runs->reading;
		sample.ts = current_source(runs)->dur = count->ts;
		sample.dur = count->ts - runs->interval_start;
	}
	struct td_metric metric = { count->event, "counter",
				    count->unit && *count->unit ? count->unit : NULL };
	return td_counts_add(runs->counts, metric, labels, sample);
}

void td_perf_amend(struct td_perf_runs *runs, struct td_value percent_running, struct td_value percent_error)
{
	if (!runs->open || runs->in_summary)
		return;
	struct td_metric_sample *last = &runs->counts->samples.at[runs->counts->samples.count - 1];
	if (percent_running.type != TD_NULL)
		set_share(last, percent_running);
	if (percent_error.type != TD_NULL)
		last->percent_error = percent_error;
}

struct td_error *td_perf_skip(struct td_perf_runs *runs, size_t line)
{
	if (!runs->skipped++)
		runs->first_skipped = line;
	if (runs->skipped <= MAX_SKIPPED_LINES)
		return NULL;
	return td_error_new(TD_E_LIMIT,
			    "more than %s lines have no count, the limit for a counter file; keep "
			    "the command's output apart with perf stat -o FILE",
			    td_count_text(MAX_SKIPPED_LINES).text);
}

/* 1.00 may stand for 1.99, unless its run has a percentage with a fraction too. */
static void forget_cut_shares(struct td_counts *counts)
{
	for (size_t first = 0, end = 0; first < counts->samples.count; first = end) {
		struct td_metric_sample *samples = counts->samples.at;
		bool whole = true;
		for (; end < counts->samples.count && samples[end].source == samples[first].source; end++)
			whole &= fmod(td_number_real(samples[end].percent_running), 1) == 0;
		for (size_t i = first; whole && i < end; i++) {
			if (samples[i].percent_running.type == TD_NULL ||
			    is_fine_enough(samples[i].percent_running, 1))
				continue;
			samples[i].raw = td_null();
			samples[i].enabled = TD_UNKNOWN;
		}
	}
}

struct td_error *td_perf_finish(struct td_perf_runs *runs)
{
	td_perf_end_run(runs, TD_UNKNOWN);
	if (runs->may_cut_percentages)
		forget_cut_shares(runs->counts);
	if (!runs->counts->samples.count)
		return td_error_new(TD_E_UNSUPPORTED, "this output of perf stat has no counts; if it was run "
						      "with --metric-only, run it without");
	if (runs->skipped)
		td_warn(runs->file->observer, "skipped %zu line%s with no count, from line %zu",
			runs->skipped, runs->skipped == 1 ? "" : "s", runs->first_skipped);
	return NULL;
}
