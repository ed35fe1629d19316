/* An explanation in words: what happened, what took the time, and what the trace cannot tell. */
#pragma once

#include "analysis/delay/ledger.h"
#include "analysis/findings/finding.h"

/** Write the headline and the verdict, once the parts are in order and the findings are in. */
struct td_error *td_write_verdict(const struct td_ledger *ledger, const struct td_findings *findings);
