/* The labels of parts, and the sentences that verdicts and findings tell a delay with. */
#pragma once

#include "analysis/delay/explanation.h"

/** "victim (133) waited 21.2 ms for CPU 2" */
void td_put_headline(struct td_buf *out, const struct td_explanation *explanation);
/** Whether the delay is a wait that counts from a timer's due time. */
bool td_starts_when_due(const struct td_explanation *explanation);
/**
 * "It waited for b (2), which ran for 3 ms (90%)." With an @opening in place of "It ", the sentence names
 * only the end of the chain.
 */
struct td_error *td_put_sentence(struct td_buf *out, struct td_history *history,
				 const struct td_explanation *explanation, const struct td_culprit *culprit,
				 const char *opening);
/** The tdwhy command that explains this delay. */
void td_put_delay_command(struct td_buf *out, const struct td_history *history,
			  const struct td_explanation *explanation);

/** Give every part its label and its via_text. */
struct td_error *td_write_labels(struct td_history *history, struct td_explanation *explanation);
/** Append the words of a label that follow its thread: "was stopped by gdb (12)". */
struct td_error *td_put_cause(struct td_buf *out, struct td_history *history, const struct td_part *part,
			      int64_t ts);
