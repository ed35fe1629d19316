#include "record/event_open.h"

#include "counter/bundle/spelling.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static bool raise_file_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static int open_once(const struct perf_event_attr *attr, const struct td_watched *place, int leader)
{
	int fd =
		(int)syscall(SYS_perf_event_open, attr, place->pid, place->cpu, leader, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0 || errno != EMFILE)
		return fd;
	if (raise_file_limit())
		return open_once(attr, place, leader);
	errno = EMFILE;
	return -1;
}

/* These happen only in the kernel, so that without it their count would be a false 0. */
static bool needs_kernel(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		       attr->config == PERF_COUNT_SW_CPU_MIGRATIONS;
	return attr->type == PERF_TYPE_TRACEPOINT || attr->exclude_user;
}

static struct td_error *refusal(const struct td_encoding *encoding, const struct td_watched *place,
				bool kernel_needed, int cause)
{
	char setting[16];
	if (!td_read_line(setting, sizeof(setting), "/proc/sys/kernel/perf_event_paranoid"))
		return td_error_new(TD_E_IO, "cannot count %s: this kernel has no perf events",
				    encoding->spelling);
	int needed = place->pid < 0 ? 0 : kernel_needed ? 1 : 2;
	if (strtol(setting, NULL, 10) > needed)
		return td_error_new(TD_E_IO,
				    "the kernel refuses to count %s%s, as kernel.perf_event_paranoid is %s; "
				    "set that to %d or less, or run with CAP_PERFMON",
				    encoding->spelling, place->pid < 0 ? " for a whole CPU" : "", setting,
				    needed);
	return td_error_new(
		TD_E_IO,
		"the kernel refuses to count %s (%s), though kernel.perf_event_paranoid is %s: another "
		"user's process needs CAP_PERFMON or CAP_SYS_PTRACE, and a container's seccomp filter "
		"may forbid perf_event_open",
		encoding->spelling, strerror(cause), setting);
}

static bool is_refusal(int cause)
{
	return cause == EACCES || cause == EPERM || cause == ENOSYS;
}

/* A unit names the CPUs that it can be opened on. */
static struct td_error *is_at(const struct td_pmu *pmu, const struct td_watched *place, bool *there)
{
	td_scoped(vec) td_ranges cpus = { 0 };
	TD_TRY(td_ranges_parse(*pmu->cpus ? pmu->cpus : NULL, "CPUs", &cpus));
	*there = place->cpu < 0 || td_ranges_hold(&cpus, place->cpu);
	return NULL;
}

struct td_error *td_event_open(struct td_encoding *encoding, const struct td_watch *watch,
			       const struct td_watched *place, int leader, int *fd,
			       enum td_open_outcome *outcome)
{
	bool there;
	*fd = -1;
	*outcome = TD_PLACE_GONE;
	TD_TRY(is_at(&encoding->pmu, place, &there));
	if (!there)
		return NULL;
	struct perf_event_attr attr = encoding->attr;
	attr.inherit = watch->inherit;
	attr.disabled = leader < 0;
	attr.enable_on_exec = leader < 0 && watch->from_exec;
	*fd = open_once(&attr, place, leader);
	if (*fd < 0 && is_refusal(errno) && !attr.exclude_kernel && !needs_kernel(&attr)) {
		attr.exclude_kernel = attr.exclude_hv = true;
		*fd = open_once(&attr, place, leader);
		if (*fd < 0 && errno == EINVAL && leader < 0) // its unit cannot tell the modes apart
			return refusal(encoding, place, true, EACCES);
		if (*fd >= 0)
			encoding->attr.exclude_kernel = encoding->attr.exclude_hv = encoding->confined = true;
	}
	int cause = *fd < 0 ? errno : 0;
	if (is_refusal(cause))
		return refusal(encoding, place, needs_kernel(&attr), cause);
	if (cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == EBUSY)
		return td_error_new(TD_E_IO, "cannot count %s: %s%s", encoding->spelling, strerror(cause),
				    cause == EMFILE ? "; raise ulimit -n, or count fewer events" : "");
	*outcome = !cause ? TD_OPENED : cause == ESRCH ? TD_PLACE_GONE : TD_EVENT_LACKING;
	return NULL;
}

const char *td_event_lack(const struct td_counter_event *event, bool encoded)
{
	td_scoped(vec) td_pmus cores = { 0 };
	td_error_free(td_pmus_find(TD_PMU_FOLDER, "cpu", &cores));
	if (event->pmu)
		return "this machine has no such unit or event";
	if (!cores.count)
		return encoded ? "this machine has no hardware counters"
			       : "no such event, on a machine with no hardware counters";
	return encoded ? "this processor cannot count it" : "no such event on this processor";
}

struct td_metric td_event_metric(const struct td_counter_event *event, const struct td_encoding *encoding,
				 struct td_buf *name)
{
	struct td_metric metric = event->metric;
	if (encoding && *encoding->reading.unit && !metric.unit)
		metric.unit = encoding->reading.unit;
	if (encoding && encoding->reading.snapshot && strcmp(metric.type, "counter") == 0)
		metric.type = "gauge";
	if (metric.name)
		return metric;
	const char *spelling = encoding ? encoding->spelling : event->spellings[0];
	struct td_spelling parts = td_spelling_split(spelling);
	bool unsaid = encoding && encoding->attr.exclude_kernel && !*parts.mode;
	spelling = *parts.alias ? parts.alias : spelling;
	td_buf_printf(name, "%s%s", spelling, !unsaid ? "" : strchr(spelling, '/') ? "u" : ":u");
	metric.name = td_buf_text(name);
	return metric;
}

struct td_error *td_event_add_sample(const struct td_counter_event *event, const struct td_encoding *encoding,
				     json_t *labels, struct td_metric_sample sample, struct td_counts *counts)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_scoped(json) json_t *all = json_copy(labels);
	struct td_metric metric = td_event_metric(event, encoding, &name);
	TD_TRY(td_buf_check(&name));
	for (const char *const *label = event->label_names; label && *label; label++)
		if (strcmp(*label, "name") == 0) // CSIT's label for the event
			TD_TRY(td_label_add(all, "name", event->name));
	if (strcmp(metric.type, "info") == 0 && sample.value.type == TD_INTEGER) {
		TD_TRY(td_label_add_integer(all, "value", sample.value.integer));
		sample.value = td_integer(1);
	}
	return td_counts_add(counts, metric, all, sample);
}

struct td_error *td_place_labels(json_t *labels, const struct td_watched *place, const struct td_pmu *pmu)
{
	if (place->cpu >= 0) {
		TD_TRY(td_label_add_integer(labels, "cpu", place->cpu));
	} else {
		TD_TRY(td_label_add(labels, "thread", place->comm));
		TD_TRY(td_label_add_integer(labels, "pid", place->pid));
	}
	return *pmu->name ? td_label_add(labels, "pmu", pmu->name) : NULL;
}
