/* The threads that run at a steady period, with their jitter and their response times. */
#include "report/measure.h"
#include "report/sections.h"

enum {
	FEWEST_CYCLES = 8,
};

static bool is_periodic(const struct td_group *group)
{
	return group->figures.count >= FEWEST_CYCLES && group->figures.is_regular;
}

/* How much of its period the longest cycle took. */
static double load(const struct td_group *group)
{
	return is_periodic(group) ? (double)group->figures.max / (double)group->figures.period : -1;
}

TD_DEFINE_ORDER(tightest_first, struct td_group, td_compare(load(b), load(a)) ?: td_group_key_order(a, b));

static int64_t count_overruns(const struct td_group *group)
{
	int64_t count = 0;
	td_vec_each(duration, &group->durations)
		count += *duration > group->figures.period;
	return count;
}

struct td_error *td_report_periodic(struct td_reporter *reporter)
{
	td_scoped(measure) struct td_measure all = {
		"cycle", "pid",
		.title = "Their cycles; those that took longer than the period count as missed"
	};
	TD_TRY(td_measure_run(reporter, &all));
	td_vec_sort(&all.request.groups.all, tightest_first);
	struct td_group *groups = all.request.groups.all.at;
	size_t count = td_vec_bisect(group, &all.request.groups.all, is_periodic(group)), late = 0;
	if (!count)
		return NULL;
	// With no deadline given, a cycle has missed if it took longer than the period.
	for (size_t i = 0; i < count; i++) {
		groups[i].figures.missed = count_overruns(&groups[i]);
		late += groups[i].figures.missed > 0;
	}
	struct td_measure periodic = all;
	periodic.request.groups.all.count = count;
	periodic.request.groups.open.all.count = 0;
	periodic.request.query.deadline = INT64_MAX;

	struct td_document *document = reporter->document;
	td_document_section(document, "periodic", "Periodic threads");
	const char *which = late ? td_document_string(document, "%zu", late) : "none";
	td_report_say(reporter, "%s; %s had a cycle that took longer than its period.",
		      td_report_count(document, (int64_t)count, "thread"), which);
	return td_measure_add_table(reporter, &periodic, 0);
}
