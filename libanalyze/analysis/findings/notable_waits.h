/* The waits that the finders look into: read once, and bounded in number however large the trace is. */
#pragma once

#include "analysis/findings/finding.h"

/** Fill the empty @waits, in no promised order. If some are left out, @findings gets a note. */
struct td_error *td_notable_waits_read(struct td_history *history, const struct td_scope *scope,
				       struct td_findings *findings, td_waits *waits);
