#include "record/groups.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

enum {
	MAX_MEMBERS = 64,
};

/* The kernel puts a group on the processor, if it can, before the call that enables it returns. */
bool td_group_runs(const struct perf_event_attr *events, size_t count)
{
	int fds[MAX_MEMBERS];
	size_t opened = 0;
	for (; opened < td_min(count, MAX_MEMBERS); opened++) {
		struct perf_event_attr attr = events[opened];
		attr.disabled = !opened;
		attr.exclude_user = false;
		attr.exclude_kernel = attr.exclude_hv = true; // which any caller may count
		attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
		fds[opened] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, opened ? fds[0] : -1,
					   PERF_FLAG_FD_CLOEXEC);
		if (fds[opened] < 0)
			break;
	}
	struct {
		uint64_t count, running;
	} reading = { 0 };
	bool ran = count && opened == count && ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
		   read(fds[0], &reading, sizeof(reading)) == sizeof(reading) && reading.running;
	while (opened)
		close(fds[--opened]);
	return ran;
}

static bool needs_core_counter(const struct td_encoding *encoding)
{
	return encoding->attr.type != PERF_TYPE_SOFTWARE && encoding->attr.type != PERF_TYPE_TRACEPOINT &&
	       (encoding->pmu.core || !*encoding->pmu.name);
}

/* The CPUs that the calling thread had, which it gets back. */
struct affinity {
	cpu_set_t cpus;
	bool known, changed;
};

static void td_drop_affinity(struct affinity *affinity)
{
	if (affinity->changed)
		sched_setaffinity(0, sizeof(affinity->cpus), &affinity->cpus);
}

/* With several kinds of core, a group runs only while its thread is on its own kind. */
static struct td_error *move_to(const struct td_pmu *pmu, struct affinity *affinity)
{
	if (!*pmu->cpus || !affinity->known)
		return NULL;
	td_scoped(vec) td_ranges ranges = { 0 };
	TD_TRY(td_ranges_parse(pmu->cpus, "CPUs", &ranges));
	cpu_set_t cpus;
	CPU_ZERO(&cpus);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (td_ranges_hold(&ranges, cpu) && CPU_ISSET(cpu, &affinity->cpus))
			CPU_SET(cpu, &cpus);
	affinity->changed |= sched_setaffinity(0, sizeof(cpus), &cpus) == 0;
	return NULL;
}

static struct td_error *plan_unit(td_encodings *encodings, const struct td_encoding *first,
				  td_group_trial *runs)
{
	td_scoped(vec) TD_VEC(struct perf_event_attr) group = { 0 };
	td_vec_each(encoding, encodings) {
		if (!needs_core_counter(encoding) || strcmp(encoding->pmu.name, first->pmu.name) != 0)
			continue;
		if (encoding < first) // the unit has been planned
			break;
		TD_TRY(td_vec_push(&group, encoding->attr));
		if (runs(group.at, group.count))
			continue;
		// Of one that does not run alone either, such as one that the processor lacks, this tells
		// nothing.
		encoding->starts_group = group.count > 1 && runs(&encoding->attr, 1);
		group.count = encoding->starts_group ? 1 : group.count - 1;
		if (encoding->starts_group)
			group.at[0] = encoding->attr;
	}
	return NULL;
}

struct td_error *td_groups_plan(td_encodings *encodings, td_group_trial *runs)
{
	td_scoped(affinity) struct affinity affinity = { 0 };
	affinity.known = sched_getaffinity(0, sizeof(affinity.cpus), &affinity.cpus) == 0;
	td_vec_each(first, encodings)
		if (needs_core_counter(first))
			TD_TRY(move_to(&first->pmu, &affinity) ?: plan_unit(encodings, first, runs));
	return NULL;
}
