/* Looking for every kind of finding. */
#pragma once

#include "analysis/delay/explanation.h"
#include "analysis/findings/finding.h"

/** The last is NULL. */
extern const struct td_finding_kind *const td_finding_kinds[];

/** Search the part of the trace in @scope. Free @findings even after an error, here and below. */
struct td_error *td_findings_of_history(struct td_history *history, const struct td_scope *scope,
					struct td_findings *findings);
/** Likewise, for a caller that has no history. */
struct td_error *td_findings_search(struct td_db *db, const struct td_scope *scope,
				    struct td_findings *findings);
/** Those that bear on one delay. */
struct td_error *td_findings_of_delay(struct td_history *history, const struct td_explanation *explanation,
				      struct td_findings *findings);
/** Suggest --host, if the trace is a guest's and has not been given one. */
struct td_error *td_note_host(struct td_history *history, struct td_findings *findings);
