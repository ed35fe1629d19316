#include "analysis/delay/ledger.h"

#include "analysis/causes/wording.h"
#include "analysis/delay/sentences.h"

const char td_events_lost[] = "events were lost";

struct td_error *td_ledger_start(struct td_history *history, const struct td_delay *delay,
				 struct td_explanation *explanation, struct td_ledger *ledger)
{
	*explanation = (struct td_explanation){ .delay = *delay,
						.pid = TD_UNKNOWN,
						.priority = TD_UNKNOWN,
						.cpu = delay->cpu,
						.ticks = history->ticks };
	*ledger = (struct td_ledger){ .history = history, .explanation = explanation, .at = delay->ts };
	if (delay->kind == TD_DELAY_CPU && delay->utid == TD_UNKNOWN)
		return NULL;
	const struct td_who *who;
	TD_TRY(td_ledger_who(ledger, delay->utid, &who));
	explanation->pid = who->pid;
	explanation->comm = who->comm;
	return td_keep_copy(&ledger->explanation->arena, &explanation->delay.sample);
}

void td_ledger_free(struct td_ledger *ledger)
{
	td_vec_free(&ledger->interrupts);
	td_map_free(&ledger->threads);
	td_strings_free(&ledger->part_keys);
	td_strings_free(&ledger->link_keys);
	td_vec_free(&ledger->links);
}

void td_explanation_free(struct td_explanation *explanation)
{
	td_vec_free(&explanation->parts);
	td_vec_free(&explanation->segments);
	td_vec_free(&explanation->culprits);
	td_vec_free(&explanation->sleeps);
	td_vec_free(&explanation->waits);
	td_arena_free(&explanation->arena);
}

struct td_error *td_ledger_who(struct td_ledger *ledger, int64_t utid, const struct td_who **who)
{
	*who = td_map_get(&ledger->threads, (uint64_t)utid);
	if (*who)
		return NULL;
	struct td_who *new = TD_NEED(td_arena_alloc(&ledger->explanation->arena, sizeof(*new)));
	*who = new;
	TD_TRY(td_history_who(ledger->history, utid, td_delay_end(&ledger->explanation->delay), new));
	TD_TRY(td_keep_copy(&ledger->explanation->arena, &new->comm));
	return td_map_put(&ledger->threads, (uint64_t)utid, new);
}

struct td_error *td_ledger_link(struct td_ledger *ledger, const struct td_link *woke, int64_t utid,
				const struct td_link **link)
{
	const int64_t identity[] = { (intptr_t)woke, utid };
	const struct td_string *key = TD_NEED(td_strings_add(&ledger->link_keys, identity, sizeof(identity)));
	if (key->id == ledger->links.count) {
		const struct td_who *who;
		TD_TRY(td_ledger_who(ledger, utid, &who));
		struct td_link *new = TD_NEED(td_arena_alloc(&ledger->explanation->arena, sizeof(*new)));
		*new = (struct td_link){ .woke = woke, .utid = utid, .pid = who->pid, .comm = who->comm };
		TD_TRY(td_vec_push(&ledger->links, new));
	}
	*link = ledger->links.at[key->id];
	return NULL;
}

static struct td_error *add_part(struct td_ledger *ledger, struct td_part part)
{
	TD_TRY(td_keep_copy(&ledger->explanation->arena, &part.name));
	TD_TRY(td_keep_copy(&ledger->explanation->arena, &part.detail));
	part.dur = 0;
	part.id = ledger->explanation->parts.count;
	if (part.utid != TD_UNKNOWN && !part.on_host) {
		const struct td_who *who;
		TD_TRY(td_ledger_who(ledger, part.utid, &who));
		part.name = who->comm;
		part.pid = who->pid;
	}
	return td_vec_push(&ledger->explanation->parts, part);
}

struct td_error *td_ledger_post(struct td_ledger *ledger, int64_t until, const struct td_part *like)
{
	struct td_explanation *explanation = ledger->explanation;
	if (until <= ledger->at)
		return NULL;
	const int64_t identity[] = {
		like->cause,
		like->reason,
		like->utid,
		like->priority,
		like->cpu,
		like->by,
		like->idle_state,
		like->on_host,
		(intptr_t)like->name,
		(intptr_t)like->detail,
		(intptr_t)like->via,
		(intptr_t)like->inferred_from,
	};
	const struct td_string *key = TD_NEED(td_strings_add(&ledger->part_keys, identity, sizeof(identity)));
	if (key->id == explanation->parts.count)
		TD_TRY(add_part(ledger, *like));

	struct td_segment segment = { ledger->at, td_time_sub(until, ledger->at), key->id };
	struct td_part *part = &explanation->parts.at[segment.part];
	part->dur += segment.dur;
	part->waiter_priority = td_max(part->waiter_priority, like->waiter_priority);
	ledger->at = until;
	size_t count = explanation->segments.count;
	if (!count || explanation->segments.at[count - 1].part != segment.part)
		return td_vec_push(&explanation->segments, segment);
	explanation->segments.at[count - 1].dur += segment.dur;
	return NULL;
}

struct td_error *td_ledger_charge(struct td_ledger *ledger, int64_t until, const struct td_part *like)
{
	if (until <= ledger->at)
		return NULL;
	struct td_part part = *like;
	int64_t culprit = td_part_judge(&part, &ledger->side);
	if (culprit != TD_UNKNOWN && culprit != ledger->explanation->delay.utid)
		TD_TRY(td_ledger_who(ledger, culprit, &part.culprit));
	return td_ledger_post(ledger, until, &part);
}

void td_ledger_rewind(struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	explanation->parts.count = explanation->segments.count = 0;
	td_strings_free(&ledger->part_keys);
	ledger->part_keys = (struct td_strings){ 0 };
	ledger->at = explanation->delay.ts;
}

TD_DEFINE_ORDER(longest_first, struct td_part, td_compare(b->dur, a->dur) ?: td_compare(a->id, b->id));

struct td_error *td_ledger_close(struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	td_vec_sort(&explanation->parts, longest_first);
	td_scoped(free) size_t *places =
		TD_NEED(calloc(explanation->parts.count + 1, sizeof(*places))); // by id
	td_vec_each(part, &explanation->parts)
		places[part->id] = part - explanation->parts.at;
	td_vec_each(segment, &explanation->segments)
		segment->part = places[segment->part];
	return td_write_labels(ledger->history, explanation);
}
