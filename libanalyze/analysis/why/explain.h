/* A delay explained in full: its parts, its findings and its words. */
#pragma once

#include "analysis/delay/explanation.h"
#include "analysis/findings/finding.h"

/** @findings gets those that bear on the delay. Free both results even after an error. */
struct td_error *td_explain(struct td_history *history, const struct td_delay *delay,
			    struct td_explanation *explanation, struct td_findings *findings);
