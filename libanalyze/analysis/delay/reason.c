/* The one reason for a delay, its culprits, and what the thread was in. */
#include "analysis/delay/ledger.h"

#include "analysis/causes/sleep.h"
#include "analysis/causes/wording.h"
#include "symbol/resolver.h"

enum {
	// A reason must have taken this much of the time that the thread did not rest, in percent.
	LEAST_SHARE = 20,
};

static void choose_reason(struct td_explanation *explanation)
{
	double times[TD_REASON_COUNT] = { 0 }, awake = 0;
	td_vec_each(part, &explanation->parts) {
		times[part->reason] += (double)part->dur;
		if (part->reason != TD_REASON_NONE || part->cause != TD_CAUSE_TIMER)
			awake += (double)part->dur;
	}
	enum td_reason most = TD_REASON_UNKNOWN;
	for (enum td_reason reason = TD_REASON_NONE + 1; reason < TD_REASON_COUNT; reason++)
		if (times[reason] > times[most])
			most = reason;
	explanation->reason = times[most] * 100 >= awake * LEAST_SHARE ? most : TD_REASON_UNKNOWN;
}

struct blame {
	const struct td_who *who;
	int64_t time;
};

TD_DEFINE_ORDER(by_thread, struct blame, td_compare(a->who->utid, b->who->utid));

/* The thread that took most of the reason's time, unless more of it was nobody's doing than somebody's. */
static struct td_error *choose_culprit(struct td_explanation *explanation)
{
	td_scoped(vec) TD_VEC(struct blame) blames = { 0 };
	int64_t blamed = 0, deduced = 0, all = 0;
	td_vec_each(part, &explanation->parts) {
		if (part->reason != explanation->reason)
			continue;
		all += part->dur;
		blamed += part->culprit ? part->dur : 0;
		deduced += part->inferred_from ? part->dur : 0;
		explanation->inferred_from = explanation->inferred_from ?: part->inferred_from;
		if (part->culprit)
			TD_TRY(td_vec_push(&blames, (struct blame){ part->culprit, part->dur }));
	}
	if (deduced <= all / 2 || explanation->reason == TD_REASON_UNKNOWN)
		explanation->inferred_from = NULL;
	if (blamed < all / 2 || explanation->reason == TD_REASON_UNKNOWN)
		return NULL;
	td_vec_sort(&blames, by_thread);
	struct blame sum = { 0 }, most = { 0 };
	td_vec_each(blame, &blames) {
		sum = (struct blame){ blame->who,
				      blame->time +
					      (sum.who && sum.who->utid == blame->who->utid ? sum.time : 0) };
		if (sum.time > most.time)
			most = sum;
	}
	explanation->culprit = most.who;
	return NULL;
}

TD_DEFINE_ORDER(longest_first, struct td_culprit, td_compare(b->dur, a->dur) ?: td_compare(a->part, b->part));

static struct td_error *group_parts(struct td_explanation *explanation)
{
	typeof(explanation->culprits) *culprits = &explanation->culprits;
	td_scoped(strings) struct td_strings keys = { 0 }; // the id of each is the index of its culprit
	td_scoped(buf) struct td_buf text = { 0 };
	td_vec_each(part, &explanation->parts) {
		td_buf_truncate(&text, 0);
		td_buf_add(&text, &part->utid, sizeof(part->utid));
		td_buf_add(&text, &part->reason, sizeof(part->reason));
		td_buf_puts(&text, part->label);
		TD_TRY(td_buf_check(&text));
		const struct td_string *key = TD_NEED(td_strings_add(&keys, text.data, text.size));
		if (key->id == culprits->count)
			TD_TRY(td_vec_push(culprits, (struct td_culprit){ part, 0, true, true }));
		struct td_culprit *culprit = &culprits->at[key->id];
		part->longest_alike = culprit->part;
		culprit->dur += part->dur;
		culprit->one_cpu &= part->cpu == culprit->part->cpu;
		culprit->one_chain &= part->via == culprit->part->via;
	}
	td_vec_sort(culprits, longest_first);
	return NULL;
}

static const struct td_culprit *main_culprit(const struct td_explanation *explanation)
{
	const typeof(explanation->culprits) *culprits = &explanation->culprits;
	int64_t unknown = 0;
	td_vec_each(culprit, culprits)
		unknown += culprit->part->reason == TD_REASON_UNKNOWN ? culprit->dur : 0;
	// The reason is also unknown where the thread mostly ran.
	if (explanation->reason == TD_REASON_UNKNOWN && culprits->count && unknown < culprits->at[0].dur / 4)
		return culprits->at;
	td_vec_each(culprit, culprits)
		if (culprit->part->reason == explanation->reason)
			return culprit;
	return culprits->at;
}

struct td_error *td_explanation_conclude(struct td_explanation *explanation)
{
	choose_reason(explanation);
	TD_TRY(choose_culprit(explanation));
	if (explanation->guessed_route && explanation->reason == TD_REASON_CPU)
		explanation->inferred_from = "the CPU that the thread was first queued on";
	TD_TRY(group_parts(explanation));
	explanation->main = main_culprit(explanation);
	return NULL;
}

static struct td_error *keep_stack(struct td_history *history, struct td_explanation *explanation,
				   int64_t stack_id, bool of_kernel, int64_t ts, const char **kept)
{
	struct td_resolver *resolver = history->db->resolver;
	if (stack_id == TD_UNKNOWN || !resolver)
		return NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	const struct td_stack *stack = NULL;
	if (of_kernel)
		TD_TRY(td_resolver_blocked_path(resolver, stack_id, &text));
	else
		TD_TRY(td_resolver_stack(resolver, stack_id, explanation->pid, ts, &stack));
	if (stack && stack->text)
		td_buf_puts(&text, stack->text);
	return text.size ? td_keep_words(&explanation->arena, &text, kept) : td_buf_check(&text);
}

/* "state D, in fsync, on mutex 0xffff8881, in folio_wait_bit" */
static struct td_error *describe_place(struct td_history *history, struct td_explanation *explanation,
				       const struct td_segment *segment)
{
	int64_t utid = explanation->delay.utid, ts = segment->ts + segment->dur / 2;
	struct td_state state;
	struct td_span_row call = { 0 }, lock = { 0 };
	TD_TRY(td_history_state(history, utid, ts, &state));
	if (!state.name || state.cut)
		return NULL;
	if (state.activity != TD_RUNNABLE) {
		TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, utid, ts, &call));
		TD_TRY(td_model_span_at(history->model, TD_SPAN_LOCK, utid, ts, &lock));
	}
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_printf(&text, "state %s", state.name);
	if (call.name)
		td_buf_printf(&text, ", system call %s", call.name);
	if (explanation->parts.at[segment->part].cause == TD_CAUSE_PAGE_FAULT &&
	    !explanation->parts.at[segment->part].via) {
		struct td_sleep sleep;
		struct td_clue fault;
		TD_TRY(td_sleep_read(history, utid, &state, &sleep));
		TD_TRY(td_sleep_look(history, &sleep));
		TD_TRY(td_thread_clue(history, TD_EVENT_PAGE_FAULT, utid, sleep.run_ts, state.ts, &fault));
		td_buf_puts(&text, ", page fault");
		if (fault.first != TD_UNKNOWN && !call.name)
			td_buf_printf(&text, " at 0x%" PRIx64, (uint64_t)fault.first);
	}
	if (lock.name)
		td_buf_printf(&text, ", lock %s", lock.name);
	if (state.blocked_function)
		td_buf_printf(&text, ", function %s", state.blocked_function);
	TD_TRY(td_keep_words(&explanation->arena, &text, &explanation->blocked_in));

	TD_TRY(keep_stack(history, explanation, state.kernel_stack_id, true, state.ts,
			  &explanation->kernel_stack));
	return keep_stack(history, explanation, state.user_stack_id, false, state.ts,
			  &explanation->user_stack);
}

const struct td_segment *td_longest_segment(const struct td_explanation *explanation,
					    const struct td_part *part)
{
	const struct td_segment *longest = NULL;
	td_vec_each(segment, &explanation->segments)
		if (&explanation->parts.at[segment->part] == part &&
		    (!longest || segment->dur > longest->dur))
			longest = segment;
	return longest;
}

struct td_error *td_explanation_place(struct td_history *history, struct td_explanation *explanation)
{
	const struct td_segment *longest =
		explanation->main ? td_longest_segment(explanation, explanation->main->part) : NULL;
	return longest ? describe_place(history, explanation, longest) : NULL;
}

bool td_place_is_telling(const struct td_explanation *explanation)
{
	const char *place = explanation->blocked_in;
	return place && (strchr(place, ',') || !strchr("RS", place[strlen("state ")]));
}
