/* On a host: why its virtual CPUs left their guests, and what that cost. */
#include "analysis/latency/kinds.h"
#include "report/measure.h"
#include "report/sections.h"

enum {
	ROWS_IN_SUMMARY = 3,
};

static int costs_then_halts(const void *left, const void *right)
{
	const struct td_group *a = left, *b = right;
	return td_compare(td_vmexit_is_halt(a->name), td_vmexit_is_halt(b->name))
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
	size_t cost_count = td_vec_bisect(group, &groups->all, !td_vmexit_is_halt(group->name));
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
