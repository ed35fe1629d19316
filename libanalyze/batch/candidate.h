/* Which of a batch's files are analysed. With a budget, a file is skipped only if it cannot be a trace. */
#pragma once

#include "batch/batch.h"

enum td_file_class {
	TD_CANDIDATE_TRACE, // it was named, or starts like a trace, or cannot be read to tell
	TD_CANDIDATE_LOG, // long text, which only an import can tell from a trace that starts late
	TD_CANDIDATE_DOUBTFUL, // it may be what is left of a trace, or a trace that we cannot read
	TD_CANDIDATE_OTHER,
};

enum td_file_class td_candidate_of(const struct td_batch *batch, const struct td_batch_file *file);

static inline bool td_candidate_is_analysed(const struct td_batch *batch, enum td_file_class candidate)
{
	return candidate == TD_CANDIDATE_DOUBTFUL ? batch->settings.budgets != NULL
						  : candidate != TD_CANDIDATE_OTHER;
}
