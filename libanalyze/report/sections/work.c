/* Where the time went: the sections that the kinds of latency name in their table. */
#include "analysis/latency/kinds.h"
#include "report/measure.h"

static const struct section {
	const char *key, *title;
	const char *
		lead; // the kind to ask for when nothing of it was recorded; NULL leaves the section out then
	const char *sort;
	bool self, histogram;
} sections[] = {
	{ "defined", "Your own intervals", .histogram = true },
	{ "tracers", "Latency tracers", .histogram = true },
	{ "interrupts", "Interrupts", "irq", "total" },
	{ "syscalls", "System calls", "syscall", "total" },
	{ "io", "I/O", "block", "total", .histogram = true },
	{ "functions", "Functions", "function", "total", .self = true },
	{ "other", "Other work" },
};

static const char *keys_of(const struct td_latency_kind *kind)
{
	if (kind->default_keys & TD_BY_CPU)
		return kind->default_keys & TD_BY_NAME ? "cpu,name" : "cpu";
	if (kind->traits & TD_KIND_SPAN)
		return "name";
	return kind->default_keys & TD_BY_PID ? "pid,name" : "none";
}

static void add_sentence(struct td_reporter *reporter, const struct td_measure *measure, bool in_summary)
{
	struct td_document *document = reporter->document;
	const struct td_groups *groups = &measure->request.groups;
	const struct td_group *worst = NULL;
	int64_t count = 0;
	td_vec_each(group, &groups->all) {
		count += group->figures.count;
		if (group->figures.count && (!worst || group->figures.max > worst->figures.max))
			worst = group;
	}
	const char *text = td_report_count(document, count, measure->request.query.kind->noun);
	if (worst) {
		const char *which =
			measure->request.keys
				? td_measure_group_name(reporter, worst)
				: td_document_string(document, "at %s",
						     td_time_text(worst->figures.max_ts, groups->ticks).text);
		text = td_document_string(document, "%s; the longest%s took %s (%s)", text,
					  measure->self ? ", in self time," : "",
					  td_duration_text(worst->figures.max, groups->ticks).text, which);
	}
	td_document_add(document,
			(struct td_block){ TD_BLOCK_TEXT, .text = td_document_string(document, "%s.", text),
					   .summary = in_summary });
}

static struct td_error *add_kind(struct td_reporter *reporter, const struct section *section,
				 const struct td_measure *measure, bool in_summary)
{
	const struct td_groups *groups = &measure->request.groups;
	add_sentence(reporter, measure, in_summary);
	TD_TRY(td_measure_add_table(reporter, measure, 0));
	// A tracer's names, such as timerlat's contexts, are different measurements and must not be mixed.
	unsigned keys = measure->request.keys;
	if (!section->histogram || (keys & TD_BY_CPU && keys & TD_BY_NAME))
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

/* A built-in kind that has no samples is left out. The first to be added goes in the summary. */
static struct td_error *add_others(struct td_reporter *reporter, const struct section *section, bool *filled)
{
	for (const struct td_latency_kind *kind = td_latency_kinds_of(reporter->db); kind->name; kind++) {
		if (!kind->section || strcmp(kind->section, section->key) != 0 ||
		    (section->lead && !strcmp(kind->name, section->lead)))
			continue;
		td_scoped(measure) struct td_measure measure = { kind->name, keys_of(kind), section->sort,
								 section->self };
		TD_TRY(td_measure_run(reporter, &measure));
		bool is_defined = kind->traits & TD_KIND_DEFINED;
		if (!has_samples(&measure.request.groups) && !is_defined)
			continue;
		if (!section->lead && !*filled)
			td_document_section(reporter->document, section->key, section->title);
		if (measure.recorded)
			TD_TRY(add_kind(reporter, section, &measure, !*filled || is_defined));
		else
			td_report_say(reporter, "%s cannot be measured: %s", kind->name,
				      td_buf_text(&measure.lack));
		*filled = true;
	}
	return NULL;
}

static struct td_error *add_section(struct td_reporter *reporter, const struct section *section)
{
	bool filled = false;
	if (!section->lead)
		return add_others(reporter, section, &filled);
	td_document_section(reporter->document, section->key, section->title);
	td_scoped(measure) struct td_measure measure = { section->lead, "name", section->sort,
							 section->self };
	TD_TRY(td_measure_run(reporter, &measure));
	filled = measure.recorded;
	if (filled)
		TD_TRY(add_kind(reporter, section, &measure, true));
	TD_TRY(add_others(reporter, section, &filled));
	if (!filled)
		td_measure_add_lack(reporter, &measure);
	else if (!measure.recorded)
		td_document_text(reporter->document, "The trace has no %s.",
				 measure.request.query.kind->noun);
	return NULL;
}

struct td_error *td_report_work(struct td_reporter *reporter)
{
	for (size_t i = 0; i < td_countof(sections); i++)
		TD_TRY(add_section(reporter, &sections[i]));
	return NULL;
}
