/* Where the kernel spent its time: a section for each main kind of span, and one for the others. */
#include "report/measure.h"

struct work {
	const char *kind, *by, *sort;
	const char *noun; // of one sample
	bool self, histogram;
};

static const struct section {
	const char *key, *title;
	bool optional; // left out, rather than asked for, when nothing of it was recorded
	struct work works[7]; // a zero follows the last
} sections[] = {
	{ "tracers",
	  "Latency tracers",
	  true,
	  { { "timerlat", "cpu,name", NULL, "timerlat sample" },
	    { "osnoise", "cpu", NULL, "noise sample", .histogram = true } } },
	{ "interrupts",
	  "Interrupts",
	  false,
	  { { "irq", "name", "total", "hard interrupt" },
	    { "softirq", "name", "total", "soft interrupt" },
	    { "nmi", "name", "total", "NMI" } } },
	{ "syscalls", "System calls", false, { { "syscall", "name", "total", "call" } } },
	{ "io", "I/O", false, { { "block", "name", "total", "block request", .histogram = true } } },
	{ "functions", "Functions", false, { { "function", "name", "total", "call", .self = true } } },
	{ "other",
	  "Other work",
	  true,
	  { { "marker", "name", NULL, "marked span" },
	    { "irqsoff", "name", NULL, "irqs-off section" },
	    { "preemptoff", "name", NULL, "preempt-off section" },
	    { "lock", "name", NULL, "lock wait" },
	    { "workqueue", "name", NULL, "workqueue item" },
	    { "timer", "name", NULL, "timer callback" } } },
};

static void add_sentence(struct td_reporter *reporter, const struct work *work,
			 const struct td_groups *groups, bool in_summary)
{
	struct td_document *document = reporter->document;
	const struct td_group *worst = NULL;
	int64_t count = 0;
	td_vec_each(group, &groups->all) {
		count += group->figures.count;
		if (group->figures.count && (!worst || group->figures.max > worst->figures.max))
			worst = group;
	}
	const char *text = td_report_count(document, count, work->noun);
	if (worst)
		text = td_document_string(document, "%s; the longest%s took %s (%s)", text,
					  work->self ? ", in self time," : "",
					  td_duration_text(worst->figures.max, groups->ticks).text,
					  td_measure_group_name(reporter, worst));
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TEXT, .text = td_document_string(document, "%s.", text),
					   .summary = in_summary });
}

static struct td_error *add_work(struct td_reporter *reporter, const struct work *work,
				 const struct td_measure *measure, bool in_summary)
{
	const struct td_groups *groups = &measure->request.groups;
	add_sentence(reporter, work, groups, in_summary);
	TD_TRY(td_measure_add_table(reporter, measure, 0, 0));
	if (!work->histogram)
		return NULL;
	return td_measure_add_histogram(reporter, measure, measure->request.query.kind->summary,
					groups->all.at, groups->all.count);
}

static bool has_samples(const struct td_groups *groups)
{
	td_vec_each(group, &groups->all)
		if (group->figures.count || group->figures.open)
			return true;
	return false;
}

/* Those of the section's works from @work on that have samples. The first to be added goes in the summary. */
static struct td_error *add_others(struct td_reporter *reporter, const struct section *section,
				   const struct work *work, bool *filled)
{
	for (; work->kind; work++) {
		td_scoped(measure) struct td_measure measure = { work->kind, work->by, work->sort,
								 work->self };
		TD_TRY(td_measure_run(reporter, &measure));
		if (!has_samples(&measure.request.groups))
			continue;
		if (section->optional && !*filled)
			td_document_section(reporter->document, section->key, section->title);
		TD_TRY(add_work(reporter, work, &measure, !*filled));
		*filled = true;
	}
	return NULL;
}

static struct td_error *add_section(struct td_reporter *reporter, const struct section *section)
{
	const struct work *lead = section->works;
	bool filled = false;
	if (section->optional)
		return add_others(reporter, section, lead, &filled);
	td_document_section(reporter->document, section->key, section->title);
	td_scoped(measure) struct td_measure measure = { lead->kind, lead->by, lead->sort, lead->self };
	TD_TRY(td_measure_run(reporter, &measure));
	filled = measure.recorded;
	if (filled)
		TD_TRY(add_work(reporter, lead, &measure, true));
	TD_TRY(add_others(reporter, section, lead + 1, &filled));
	if (!filled)
		td_measure_add_lack(reporter, &measure);
	else if (!measure.recorded)
		td_document_text(reporter->document, "The trace has no %s.", lead->noun);
	return NULL;
}

struct td_error *td_report_work(struct td_reporter *reporter)
{
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(add_section(reporter, &sections[i]));
	return NULL;
}
