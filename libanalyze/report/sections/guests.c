/* On a host: why its virtual CPUs left their guests, and what that cost. */
#include "analysis/latency/kinds.h"
#include "report/measure.h"
#include "report/sections.h"

#include <inttypes.h>

enum {
	ROWS_IN_SUMMARY = 3,
};

TD_DEFINE_ORDER(costs_then_halts, struct td_group,
		td_compare(td_vmexit_is_halt(a->name), td_vmexit_is_halt(b->name))
			?: (td_compare(b->figures.total, a->figures.total) ?: td_group_key_order(a, b)));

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

/** The threads that had exits. */
struct vcpus {
	struct td_map seen;
	struct td_buf pids; // as --pid takes them
};

static void td_drop_vcpus(struct vcpus *vcpus)
{
	td_map_free(&vcpus->seen);
	td_buf_free(&vcpus->pids);
}

static struct td_error *note_vcpu(void *context, const struct td_sample *sample)
{
	struct vcpus *vcpus = context;
	if (sample->pid == TD_UNKNOWN || td_map_get(&vcpus->seen, (uint64_t)sample->pid))
		return NULL;
	td_buf_printf(&vcpus->pids, "%s%" PRId64, vcpus->pids.size ? "," : "", sample->pid);
	return td_buf_check(&vcpus->pids) ?: td_map_put(&vcpus->seen, (uint64_t)sample->pid, vcpus);
}

/* An exit lasts until its thread runs again, so even a halt can hide time that the guest wanted. */
static struct td_error *add_waits(const struct td_reporter *reporter, const struct td_buf *pids)
{
	struct td_reporter of_vcpus = *reporter;
	of_vcpus.options.selection.pids = td_buf_text(pids);
	td_scoped(measure) struct td_measure waits = {
		"runq", "pid", "total", .key = "waits", .title = "Waits of virtual CPUs for a CPU of the host"
	};
	TD_TRY(pids->size ? td_measure_run(&of_vcpus, &waits) : NULL);
	if (!waits.request.groups.all.count)
		return NULL;
	td_report_say(&of_vcpus, "Both include stolen time, spent waiting for a CPU of the host: %s.",
		      sum_up(&of_vcpus, &waits, "wait"));
	return td_measure_add_table(&of_vcpus, &waits, 0);
}

struct td_error *td_report_guests(struct td_reporter *reporter)
{
	td_scoped(vcpus) struct vcpus vcpus = { 0 };
	td_scoped(measure) struct td_measure exits = { "vmexit", "name", "total", .watch = note_vcpu,
						       .watcher = &vcpus };
	TD_TRY(td_measure_run(reporter, &exits));
	struct td_groups *groups = &exits.request.groups;
	if (!groups->all.count)
		return NULL;
	td_vec_sort(&groups->all, costs_then_halts);
	size_t cost_count = td_vec_bisect(group, &groups->all, !td_vmexit_is_halt(group->name));
	struct td_measure costs = part_of(&exits, 0, cost_count);
	struct td_measure halts = part_of(&exits, cost_count, groups->all.count - cost_count);
	costs.title = "Exits that kept a guest from its work";
	halts.title = "Halts, in which a virtual CPU went idle";
	halts.key = "halts";

	td_document_section(reporter->document, "guests", "Virtual machines");
	td_report_say(reporter, "The guests lost time to %s. They went idle in %s.",
		      sum_up(reporter, &costs, "VM exit"), sum_up(reporter, &halts, "halt"));
	TD_TRY(td_measure_add_table(reporter, &costs, ROWS_IN_SUMMARY));
	TD_TRY(td_measure_add_table(reporter, &halts, 0));
	return add_waits(reporter, &vcpus.pids);
}
