#include "analysis/delay/ledger.h"

#include "base/times.h"

const char td_events_lost[] = "events were lost";

struct td_error *td_ledger_start(struct td_history *history, struct td_explanation *explanation,
				 struct td_ledger *ledger)
{
	const struct td_delay *delay = &explanation->delay;
	*ledger = (struct td_ledger){ .history = history, .explanation = explanation, .at = delay->ts };
	return td_interrupts_read(history, delay->ts, td_delay_end(delay), &ledger->interrupts);
}

void td_ledger_free(struct td_ledger *ledger)
{
	td_vec_free(&ledger->interrupts);
	td_map_free(&ledger->threads);
	td_strings_free(&ledger->part_keys);
	td_strings_free(&ledger->link_keys);
	td_vec_free(&ledger->links);
	td_vec_free(&ledger->sleeps);
	td_vec_free(&ledger->waits);
}

/* Replace *@text, unless it is NULL, with the explanation's own copy. */
static struct td_error *own(struct td_ledger *ledger, const char **text)
{
	if (!*text)
		return NULL;
	*text = td_arena_copy(&ledger->explanation->arena, *text, strlen(*text));
	return *text ? NULL : td_error_nomem();
}

struct td_error *td_ledger_who(struct td_ledger *ledger, int64_t utid, const struct td_who **who)
{
	*who = td_map_get(&ledger->threads, (uint64_t)utid);
	if (*who)
		return NULL;
	struct td_who *new = td_arena_alloc(&ledger->explanation->arena, sizeof(*new));
	if (!new)
		return td_error_nomem();
	*who = new;
	TD_TRY(td_history_who(ledger->history, utid, td_delay_end(&ledger->explanation->delay), new));
	TD_TRY(own(ledger, &new->comm));
	return td_map_put(&ledger->threads, (uint64_t)utid, new);
}

struct td_error *td_ledger_link(struct td_ledger *ledger, const struct td_link *woke, int64_t utid,
				const struct td_link **link)
{
	const int64_t identity[] = { (intptr_t)woke, utid };
	const struct td_string *key = td_strings_add(&ledger->link_keys, identity, sizeof(identity));
	if (!key)
		return td_error_nomem();
	if (key->id == ledger->links.count) {
		const struct td_who *who;
		TD_TRY(td_ledger_who(ledger, utid, &who));
		struct td_link *new = td_arena_alloc(&ledger->explanation->arena, sizeof(*new));
		if (!new)
			return td_error_nomem();
		*new = (struct td_link){ .woke = woke, .utid = utid, .pid = who->pid, .comm = who->comm };
		TD_TRY(td_vec_push(&ledger->links, new));
	}
	*link = ledger->links.at[key->id];
	return NULL;
}

struct td_part td_part_of(enum td_cause cause, int64_t cpu, const struct td_link *via)
{
	return (struct td_part){
		.cause = cause,
		.utid = TD_UNKNOWN,
		.pid = TD_UNKNOWN,
		.priority = TD_UNKNOWN,
		.waiter_priority = TD_UNKNOWN,
		.cpu = cpu,
		.via = via,
	};
}

struct td_part td_part_unknown(const char *reason, int64_t cpu, const struct td_link *via)
{
	struct td_part part = td_part_of(TD_CAUSE_UNKNOWN, cpu, via);
	part.detail = reason;
	return part;
}

static struct td_error *add_part(struct td_ledger *ledger, struct td_part part)
{
	TD_TRY(own(ledger, &part.name));
	TD_TRY(own(ledger, &part.detail));
	if (part.utid != TD_UNKNOWN) {
		const struct td_who *who;
		TD_TRY(td_ledger_who(ledger, part.utid, &who));
		part.name = who->comm;
		part.pid = who->pid;
	}
	return td_vec_push(&ledger->explanation->parts, part);
}

struct td_error *td_ledger_charge(struct td_ledger *ledger, int64_t until, const struct td_part *like)
{
	struct td_explanation *explanation = ledger->explanation;
	if (until <= ledger->at)
		return NULL;
	const int64_t identity[] = { like->cause,	 like->utid,	       like->priority,
				     like->cpu,		 (intptr_t)like->name, (intptr_t)like->detail,
				     (intptr_t)like->via };
	const struct td_string *key = td_strings_add(&ledger->part_keys, identity, sizeof(identity));
	if (!key)
		return td_error_nomem();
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

struct ranked_part {
	struct td_part part;
	size_t index; // in order of first sight
};

static int longest_first(const void *left, const void *right)
{
	const struct ranked_part *a = left, *b = right;
	return a->part.dur != b->part.dur ? td_compare(b->part.dur, a->part.dur)
					  : td_compare(a->index, b->index);
}

struct td_error *td_ledger_close(struct td_ledger *ledger)
{
	struct td_explanation *explanation = ledger->explanation;
	size_t count = explanation->parts.count;
	if (!count)
		return NULL;
	td_scoped(vec) TD_VEC(struct ranked_part) ranked = { 0 };
	td_scoped(vec) TD_VEC(size_t) new_index = { 0 };
	TD_TRY(td_vec_extend(&ranked, count));
	TD_TRY(td_vec_extend(&new_index, count));
	for (size_t i = 0; i < count; i++)
		ranked.at[i] = (struct ranked_part){ explanation->parts.at[i], i };
	td_vec_sort(&ranked, longest_first);
	for (size_t i = 0; i < count; i++) {
		explanation->parts.at[i] = ranked.at[i].part;
		new_index.at[ranked.at[i].index] = i;
	}
	td_vec_each(segment, &explanation->segments)
		segment->part = new_index.at[segment->part];
	return NULL;
}
