/* A guest's delays, explained on its host. */
#include "analysis/causes/wording.h"
#include "analysis/delay/ledger.h"

/* What the host did with the thread of one virtual CPU, during the whole delay. */
struct vcpu {
	int64_t number;
	struct td_explanation on_host;
};

struct overlay {
	struct td_ledger *ledger;
	TD_VEC(struct vcpu) vcpus;
	TD_VEC(struct td_part) parts; // as the guest alone has them
	TD_VEC(struct td_segment) segments;
};

static void td_drop_overlay(struct overlay *overlay)
{
	td_vec_each(vcpu, &overlay->vcpus)
		td_explanation_free(&vcpu->on_host);
	td_vec_free(&overlay->vcpus);
	td_vec_free(&overlay->parts);
	td_vec_free(&overlay->segments);
}

/* The ledger's parts go on pointing at the host's texts, so those move to the guest's explanation. */
static struct td_error *adopt(struct td_arena *arena, struct td_part *part)
{
	part->on_host = true;
	part->via = NULL;
	part->reason = TD_REASON_HOST;
	TD_TRY(td_keep_copy(arena, &part->label));
	if (!part->culprit)
		return NULL;
	struct td_who *culprit = TD_NEED(td_arena_alloc(arena, sizeof(*culprit)));
	*culprit = *part->culprit;
	part->culprit = culprit;
	return td_keep_copy(arena, &culprit->comm);
}

/* A virtual CPU that halts until its timer is due loses nothing, and nor is a gap in the host's trace its
 * doing. */
static bool is_lost_to_guest(const struct td_part *part)
{
	return part->via || (part->cause != TD_CAUSE_RUNNING && part->cause != TD_CAUSE_TIMER &&
			     part->cause != TD_CAUSE_UNKNOWN);
}

static struct td_error *find_vcpu(struct overlay *overlay, const struct td_cpu *cpu,
				  const struct vcpu **found)
{
	td_vec_each(vcpu, &overlay->vcpus) {
		*found = vcpu;
		if (vcpu->number == cpu->number)
			return NULL;
	}
	TD_TRY(td_vec_push(&overlay->vcpus, (struct vcpu){ cpu->number }));
	struct vcpu *vcpu = &overlay->vcpus.at[overlay->vcpus.count - 1];
	*found = vcpu;
	const struct td_delay *delay = &overlay->ledger->explanation->delay;
	const struct td_delay window = { TD_DELAY_WINDOW, cpu->host_utid, delay->ts, delay->dur, TD_UNKNOWN };
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_ledger_start(overlay->ledger->history->host, &window, &vcpu->on_host, &ledger));
	TD_TRY(td_charge_life(&ledger, td_delay_end(&window), window.utid, NULL));
	TD_TRY(td_ledger_close(&ledger));
	td_vec_each(part, &vcpu->on_host.parts)
		if (is_lost_to_guest(part))
			TD_TRY(adopt(&overlay->ledger->explanation->arena, part));
	return NULL;
}

static struct td_error *charge_segment(struct overlay *overlay, const struct td_segment *segment)
{
	struct td_ledger *ledger = overlay->ledger;
	const struct td_part *part = &overlay->parts.at[segment->part];
	const struct td_cpu *cpu = td_history_cpu(ledger->history, part->cpu);
	int64_t end = td_time_add(segment->ts, segment->dur);
	if (!cpu || cpu->host_utid == TD_UNKNOWN)
		return td_ledger_post(ledger, end, part);
	const struct vcpu *vcpu;
	TD_TRY(find_vcpu(overlay, cpu, &vcpu));
	const struct td_explanation *host = &vcpu->on_host;
	// A CPU that is idle, with no thread waiting for it, halts by choice.
	bool rests = part->cause == TD_CAUSE_IDLE && ledger->explanation->delay.kind == TD_DELAY_CPU;
	for (size_t i = td_vec_bisect(each, &host->segments, td_time_add(each->ts, each->dur) <= segment->ts);
	     i < host->segments.count && host->segments.at[i].ts < end; i++) {
		const struct td_segment *there = &host->segments.at[i];
		const struct td_part *cause = &host->parts.at[there->part];
		bool lost = cause->on_host &&
			    (!rests || cause->cause == TD_CAUSE_THREAD || cause->cause == TD_CAUSE_THROTTLED);
		TD_TRY(td_ledger_post(ledger, td_min(td_time_add(there->ts, there->dur), end),
				      lost ? cause : part));
	}
	return td_ledger_post(ledger, end, part);
}

struct td_error *td_charge_host(struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	if (!ledger->history->host)
		return NULL;
	td_scoped(overlay) struct overlay overlay = { ledger };
	td_vec_each(part, &explanation->parts)
		TD_TRY(td_vec_push(&overlay.parts, *part));
	td_vec_each(segment, &explanation->segments)
		TD_TRY(td_vec_push(&overlay.segments, *segment));
	td_ledger_rewind(ledger);
	td_vec_each(segment, &overlay.segments)
		TD_TRY(charge_segment(&overlay, segment));
	return NULL;
}
