#include "record/counters.h"

#include "record/groups.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>

/* What a read() of a group's leader gives. */
enum {
	READ_COUNT,
	READ_ENABLED,
	READ_RUNNING,
	READ_VALUES,
};

void td_counters_close(struct td_counters *counters)
{
	td_vec_each(counter, &counters->all)
		close(counter->fd);
	td_vec_free(&counters->all);
	td_vec_free(&counters->encodings);
	td_vec_free(&counters->scratch);
}

/* Open one counter, in the last group if it fits there. *@leader is that group's first, or SIZE_MAX. */
static struct td_error *open_counter(struct td_counters *counters, struct td_counter counter, size_t *leader)
{
	struct td_encoding *encoding = &counters->encodings.at[counter.encoding];
	const struct td_watched *place = &counters->watch->places.at[counter.place];
	enum td_open_outcome outcome = TD_EVENT_LACKING;
	TD_TRY(td_vec_reserve(&counters->all, counters->all.count + 1));
	if (*leader != SIZE_MAX)
		TD_TRY(td_event_open(encoding, counters->watch, place, counters->all.at[*leader].fd,
				     &counter.fd, &outcome));
	if (outcome == TD_EVENT_LACKING) {
		TD_TRY(td_event_open(encoding, counters->watch, place, -1, &counter.fd, &outcome));
		*leader = outcome == TD_OPENED ? counters->all.count : *leader;
	}
	encoding->reached |= outcome != TD_PLACE_GONE;
	if (outcome != TD_OPENED)
		return NULL;
	counters->all.at[counters->all.count++] = counter;
	counters->all.at[*leader].group_size++;
	return NULL;
}

/* A group cannot span two units, so the @first encoding of each opens all that are of its unit. */
static struct td_error *open_unit(struct td_counters *counters, const struct td_encoding *first, size_t place)
{
	size_t leader = SIZE_MAX;
	td_vec_each(encoding, &counters->encodings) {
		if (strcmp(encoding->pmu.name, first->pmu.name) != 0)
			continue;
		if (encoding < first)
			break;
		leader = counters->bundle->object || encoding->starts_group ? SIZE_MAX : leader;
		TD_TRY(open_counter(counters, (struct td_counter){ encoding - counters->encodings.at, place },
				    &leader));
	}
	return NULL;
}

const struct td_encoding *td_counters_find(const struct td_counters *counters, size_t event)
{
	td_vec_each(counter, &counters->all)
		if (counters->encodings.at[counter->encoding].event == event)
			return &counters->encodings.at[counter->encoding];
	return NULL;
}

static void report_shortfalls(const struct td_counters *counters, const struct td_observer *observer)
{
	bool confined = false;
	for (size_t i = 0; i < counters->bundle->event_count; i++) {
		const struct td_counter_event *event = &counters->bundle->events[i];
		bool encoded = false;
		td_vec_each(encoding, &counters->encodings) {
			encoded |= encoding->event == i;
			confined |= encoding->confined;
		}
		if (!td_counters_find(counters, i))
			td_warn(observer, "%s is not supported: %s",
				event->metric.name ?: event->spellings[0], td_event_lack(event, encoded));
	}
	if (confined)
		td_warn(observer,
			"counting only user mode, as kernel.perf_event_paranoid is over 1 and CAP_PERFMON is lacking");
}

struct td_error *td_counters_open(struct td_counters *counters, const struct td_bundle *bundle,
				  const struct td_watch *watch, const struct td_observer *observer)
{
	*counters = (struct td_counters){ bundle, watch };
	for (size_t event = 0; event < bundle->event_count; event++)
		TD_TRY(td_encode_event(TD_PMU_FOLDER, bundle, event, &counters->encodings));
	if (!bundle->object)
		TD_TRY(td_groups_plan(&counters->encodings, td_group_runs));
	td_vec_each(encoding, &counters->encodings) {
		encoding->attr.sample_period = bundle->object ? bundle->sample_period : 0;
		encoding->attr.read_format =
			PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	}
	for (size_t place = 0; place < watch->places.count; place++)
		td_vec_each(first, &counters->encodings)
			TD_TRY(open_unit(counters, first, place));
	bool reached = !counters->encodings.count;
	td_vec_each(encoding, &counters->encodings)
		reached |= encoding->reached;
	if (!reached)
		return td_error_new(TD_E_NOT_FOUND, "the process ended before it could be counted");
	report_shortfalls(counters, observer);
	return td_vec_extend(&counters->scratch, READ_VALUES + counters->encodings.count);
}

struct td_error *td_counters_switch(const struct td_counters *counters, bool on)
{
	td_vec_each(counter, &counters->all)
		if (counter->group_size &&
		    ioctl(counter->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return td_error_errno("cannot %s the counters", on ? "start" : "stop");
	return NULL;
}

/* While a thread is being started or is ending, its group is incomplete, and the kernel says ECHILD. */
static bool read_group(int fd, uint64_t *words, size_t size)
{
	const int patience = 10000;
	for (int attempt = 0; attempt < patience; attempt++) {
		ssize_t got = read(fd, words, size);
		if (got >= 0 || errno != ECHILD)
			return got == (ssize_t)size;
		usleep(100);
	}
	return false;
}

struct td_error *td_counters_read(const struct td_counters *counters, struct td_tally *tallies)
{
	uint64_t *words = counters->scratch.at;
	for (size_t at = 0; at < counters->all.count;) {
		const struct td_counter *leader = &counters->all.at[at];
		if (!read_group(leader->fd, words, (READ_VALUES + leader->group_size) * sizeof(*words)))
			return td_error_errno("cannot read the counters");
		for (size_t i = 0; i < leader->group_size; i++)
			tallies[at++] = (struct td_tally){ words[READ_VALUES + i], words[READ_ENABLED],
							   words[READ_RUNNING] };
	}
	return NULL;
}

struct td_metric_sample td_tally_sample(struct td_tally tally, bool scale, struct td_metric_sample sample)
{
	sample.value = sample.raw = td_integer((int64_t)tally.raw);
	sample.enabled = (int64_t)tally.enabled;
	sample.running = (int64_t)tally.running;
	bool multiplexed = scale && tally.running < tally.enabled;
	double share = multiplexed ? (double)tally.running / (double)tally.enabled : 1;
	sample.percent_running = td_real(100 * share);
	if (!tally.running) {
		sample.value = td_null();
		sample.status = TD_STATUS_NOT_COUNTED;
	} else if (multiplexed) {
		sample.value = td_number_of(round((double)tally.raw / share));
	}
	return sample;
}

/* Whether time enabled and not running was missed. A thread's time on another kind of core was not. */
static bool takes_turns(const struct td_counters *counters, const struct td_counter *counter)
{
	return !counters->encodings.at[counter->encoding].pmu.core ||
	       counters->watch->places.at[counter->place].cpu >= 0;
}

struct td_tally td_counter_share(const struct td_counters *counters, const struct td_counter *counter,
				 struct td_tally tally)
{
	if (!takes_turns(counters, counter))
		tally.enabled = tally.running;
	return tally;
}

static struct td_value in_unit(struct td_value count, double scale)
{
	return count.type == TD_NULL || !scale ? count : td_number_of(td_number_real(count) * scale);
}

struct td_error *td_counters_add_sample(const struct td_counters *counters, const struct td_counter *counter,
					struct td_tally tally, json_t *labels, struct td_metric_sample sample,
					struct td_counts *counts)
{
	const struct td_encoding *encoding = &counters->encodings.at[counter->encoding];
	sample =
		td_tally_sample(tally, takes_turns(counters, counter) && !encoding->reading.snapshot, sample);
	sample.value = in_unit(sample.value, encoding->reading.scale);
	sample.raw = in_unit(sample.raw, encoding->reading.scale);
	return td_event_add_sample(&counters->bundle->events[encoding->event], encoding, labels, sample,
				   counts);
}

struct td_error *td_counters_add_lacking(const struct td_counters *counters, json_t *labels,
					 struct td_metric_sample sample, struct td_counts *counts)
{
	sample.status = TD_STATUS_NOT_SUPPORTED;
	sample.value = sample.raw = td_null();
	for (size_t event = 0; event < counters->bundle->event_count; event++)
		if (!td_counters_find(counters, event))
			TD_TRY(td_event_add_sample(&counters->bundle->events[event], NULL, labels, sample,
						   counts));
	return NULL;
}
