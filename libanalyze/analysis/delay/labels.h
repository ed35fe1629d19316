/* Parts in a few words each. */
#pragma once

#include "analysis/delay/explanation.h"

/** Give every part its label and its via_text. */
struct td_error *td_write_labels(struct td_history *history, struct td_explanation *explanation);
/** Append the words of a label that follow its thread: "was stopped by gdb (12)". */
struct td_error *td_put_cause(struct td_buf *out, struct td_history *history, const struct td_part *part,
			      int64_t ts);
