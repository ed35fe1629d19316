#include "analysis/why/sample_cause.h"

#include "analysis/delay/explanation.h"

/** Whether @sample is a stretch of its thread's life, in which something else may have taken the time. */
static bool has_cause(const struct td_latency_kind *kind, const struct td_sample *sample)
{
	if (strcmp(kind->name, "timerlat") == 0 && (!sample->name || strcmp(sample->name, "irq") == 0))
		return false;
	return kind->traits & TD_KIND_OF_THREAD && sample->utid != TD_UNKNOWN;
}

struct td_error *td_sample_cause(struct td_history *history, const struct td_latency_kind *kind,
				 const struct td_sample *sample, struct td_arena *arena, const char **cause)
{
	if (!has_cause(kind, sample) || !td_history_shares_clock(history, sample->buffer_id))
		return NULL;
	struct td_delay delay;
	struct td_error *error = td_delay_of_window(history, sample->utid, sample->ts,
						    td_time_add(sample->ts, sample->dur), &delay);
	if (error && td_error_code(error) == TD_E_NOT_FOUND) {
		td_error_free(error);
		return NULL;
	}
	TD_TRY(error);
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	td_scoped(vec) td_culprits culprits = { 0 };
	TD_TRY(td_explain_parts(history, &delay, &explanation));
	TD_TRY(td_explanation_culprits(&explanation, &culprits, NULL));
	if (!culprits.count)
		return NULL;
	const struct td_culprit *longest = culprits.at;
	*cause = td_arena_printf(arena, "%s: %s", td_duration_text(longest->dur, explanation.ticks).text,
				 longest->part->label);
	return *cause ? NULL : td_error_nomem();
}
