/* On a host: why its virtual CPUs left their guests, and what that cost. */
#include "report/measure.h"

enum {
	ROWS_IN_SUMMARY = 3,
};

/* The guest had nothing to do: HLT and MWAIT on Intel, hlt, idle-halt and mwait on AMD, WFx on arm64. */
static bool is_halt(const struct td_group *group)
{
	static const char *const words[] = { "hlt", "halt", "mwait", "wfx", "wfi" };
	for (size_t i = 0; group->name && i < td_countof(words); i++)
		if (strcasestr(group->name, words[i]))
			return true;
	return false;
}

static int costs_then_halts(const void *left, const void *right)
{
	const struct td_group *a = left, *b = right;
	return td_compare(is_halt(a), is_halt(b))
		       ?: td_compare(b->figures.total, a->figures.total) ?: td_group_key_order(a, b);
}

/* The same measure, with only some of its groups. It owns nothing. */
static struct td_measure part_of(const struct td_measure *whole, size_t first, size_t count)
{
	struct td_measure part = *whole;
	part.request.groups.all.at += first;
	part.request.groups.all.count = count;
	part.request.groups.open.all.count = 0;
	return part;
}

static const char *sum_up(struct td_reporter *reporter, const struct td_measure *part, const char *noun)
{
	const struct td_groups *groups = &part->request.groups;
	int64_t count = 0, total = 0;
	td_vec_each(group, &groups->all) {
		count += group->figures.count;
		total = td_time_add(total, group->figures.total);
	}
	return td_document_string(reporter->document, "%s, %s in all",
				  td_report_count(reporter->document, count, noun),
				  td_duration_text(total, groups->ticks).text);
}

struct td_error *td_report_guests(struct td_reporter *reporter)
{
	td_scoped(measure) struct td_measure exits = { "vmexit", "name", "total" };
	TD_TRY(td_measure_run(reporter, &exits));
	struct td_groups *groups = &exits.request.groups;
	if (!groups->all.count)
		return NULL;
	td_vec_sort(&groups->all, costs_then_halts);
	size_t cost_count = td_vec_bisect(group, &groups->all, !is_halt(group));
	struct td_measure costs = part_of(&exits, 0, cost_count);
	struct td_measure halts = part_of(&exits, cost_count, groups->all.count - cost_count);
	costs.title = "Exits that kept a guest from its work";
	halts.title = "Halts, in which a virtual CPU was idle";
	halts.key = "halts";

	td_document_section(reporter->document, "guests", "Virtual machines");
	td_report_say(
		reporter,
		td_document_string(reporter->document,
				   "The guests lost time to %s. They were idle in %s, which is no cost.",
				   sum_up(reporter, &costs, "VM exit"), sum_up(reporter, &halts, "halt")));
	TD_TRY(td_measure_add_table(reporter, &costs, ROWS_IN_SUMMARY));
	return td_measure_add_table(reporter, &halts, 0);
}
