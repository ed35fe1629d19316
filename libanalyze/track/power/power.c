/* Each event sets a value of one CPU, which holds until the next such event or until events are lost. */
#include "track/power/power.h"

#include "format/limits.h"
#include "track/core/core.h"

enum field {
	STATE,
	CPU,
};

enum quantity {
	IDLE_STATE,
	FREQUENCY,
	QUANTITIES,
};

enum {
	AWAKE = -1, // the state in the cpu_idle that ends a stay
};

struct level {
	bool is_set;
	int64_t value, since;
	int64_t rows;
};

struct series {
	struct td_sink *sink;
	unsigned buffer; // of its events
	TD_VEC(struct level) cpus; // a text trace can name CPUs that have no events of their own
};

struct power {
	struct td_tracker base;
	struct series series[QUANTITIES];
};

static struct td_error *append(struct power *self, enum quantity quantity, unsigned cpu, int64_t ts,
			       int64_t end, int64_t value)
{
	struct series *series = &self->series[quantity];
	int64_t id = ++series->cpus.at[cpu].rows;
	if (!td_keeps(&self->base, cpu, ts, end))
		return NULL;
	return td_sink_append(series->sink, TD_ROW(td_integer(cpu), td_integer(ts), td_integer(id),
						   td_duration_value(ts, end), td_integer_if_known(value),
						   td_quality_value(value == TD_UNKNOWN ? TD_CUT : TD_EXACT),
						   td_integer(series->buffer)));
}

/* A CPU records its own idle states, but any CPU may record a change of frequency. */
static int64_t first_loss(const struct power *self, enum quantity quantity, unsigned cpu, int64_t from,
			  int64_t to)
{
	const struct td_losses *losses = &self->base.tracking->losses[self->series[quantity].buffer];
	if (quantity == FREQUENCY)
		return td_lost_times_first(&losses->anywhere, from, to);
	return cpu < losses->by_cpu.count ? td_lost_times_first(&losses->by_cpu.at[cpu], from, to)
					  : TD_UNKNOWN;
}

/* Append the rows up to @end, when the value becomes @next. */
static struct td_error *end_level(struct power *self, enum quantity quantity, unsigned cpu, int64_t end,
				  int64_t next)
{
	const struct level *level = &self->series[quantity].cpus.at[cpu];
	int64_t ts = level->is_set ? level->since : td_first_ts(&self->base);
	int64_t value = level->is_set ? level->value : TD_UNKNOWN;
	// A CPU whose first event enters an idle state had been awake.
	if (!level->is_set && quantity == IDLE_STATE && next != AWAKE && next != TD_UNKNOWN)
		value = AWAKE;
	int64_t lost_ts = first_loss(self, quantity, cpu, ts, end);
	int64_t known_until = lost_ts == TD_UNKNOWN ? end : td_max(lost_ts, ts);
	if (value == TD_UNKNOWN)
		known_until = ts;
	else if (value != AWAKE && (known_until > ts || ts == end))
		TD_TRY(append(self, quantity, cpu, ts, known_until, value));
	return known_until < end ? append(self, quantity, cpu, known_until, end, TD_UNKNOWN) : NULL;
}

static struct td_error *set_level(struct power *self, enum quantity quantity, const struct td_record *record,
				  int64_t cpu, int64_t value)
{
	struct series *series = &self->series[quantity];
	if (cpu < 0 || cpu >= TD_MAX_CPUS || value < (quantity == IDLE_STATE ? AWAKE : 1))
		return NULL;
	series->buffer = record->buffer;
	TD_TRY(td_vec_extend(&series->cpus, td_max((size_t)cpu + 1, self->base.info->cpu_count)));
	struct level *level = &series->cpus.at[cpu];
	int64_t ts = td_max(record->ts, level->is_set ? level->since : td_first_ts(&self->base));
	TD_TRY(end_level(self, quantity, (unsigned)cpu, ts, value));
	*level = (struct level){ true, value, ts, level->rows };
	return NULL;
}

static struct td_error *on_change(struct td_tracker *tracker, const struct td_visit *visit)
{
	int64_t value = td_visit_number(visit, STATE, TD_UNKNOWN);
	return set_level((struct power *)tracker, visit->binding->tag, &visit->event->record,
			 td_visit_number(visit, CPU, -1), value == UINT32_MAX ? AWAKE : value);
}

/* -1 unless @line has @key and a number. */
static int64_t number_after(const char *line, const char *key)
{
	const char *at = strstr(line, key);
	char *end;
	long long number = at ? strtoll(at + strlen(key), &end, 10) : -1;
	return at && end > at + strlen(key) ? number : -1;
}

/* Arm's devlib writes each CPU's frequency to trace_marker as a recording starts and ends. */
static struct td_error *on_marker(struct td_tracker *tracker, const struct td_visit *visit)
{
	static const char prefix[] = "cpu_frequency";
	struct td_bytes text = td_visit_string(visit, 0);
	if (text.size < strlen(prefix) || memcmp(text.data, prefix, strlen(prefix)) != 0)
		return NULL;
	char line[96];
	snprintf(line, sizeof(line), "%.*s", (int)text.size, (const char *)text.data);
	const char *rest = line + strlen(prefix);
	if (*rest != ':' && !td_starts_with(rest, "_devlib:"))
		return NULL;
	return set_level((struct power *)tracker, FREQUENCY, &visit->event->record,
			 number_after(line, "cpu_id="), number_after(line, "state="));
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct power *self = (struct power *)tracker;
	TD_TRY(td_loader_sink(tracker->options->loader, "td_cpu_idle", &self->series[IDLE_STATE].sink));
	return td_loader_sink(tracker->options->loader, "td_cpu_frequency", &self->series[FREQUENCY].sink);
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct power *self = (struct power *)tracker;
	for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
		for (unsigned cpu = 0; cpu < self->series[quantity].cpus.count; cpu++)
			TD_TRY(end_level(self, quantity, cpu, td_last_ts(tracker), TD_UNKNOWN));
	return NULL;
}

static void free_power(struct td_tracker *tracker)
{
	for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
		td_vec_free(&((struct power *)tracker)->series[quantity].cpus);
}

const struct td_tracker_class td_power_tracker = {
	.size = sizeof(struct power),
	.subscriptions =
		(const struct td_subscription[]){
			TD_TIMED(NULL, "cpu_idle", on_change, IDLE_STATE, "state", "cpu_id"),
			TD_TIMED(NULL, "cpu_frequency", on_change, FREQUENCY, "state", "cpu_id"),
			TD_TIMED(NULL, "cpu_frequency_devlib", on_change, FREQUENCY, "state", "cpu_id"),
			TD_TIMED("ftrace", "print", on_marker, 0, "buf"),
			{ 0 },
		},
	.start = start,
	.finish = finish,
	.free = free_power,
};
