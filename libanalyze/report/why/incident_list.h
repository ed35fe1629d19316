/* Which delays a report explains. */
#pragma once

#include "analysis/delay/delay.h"
#include "analysis/findings/finding.h"

/** Fill the empty @incidents with at most @count, one for each thread: those of @findings, then the worst
 * others. */
struct td_error *td_incidents_choose(struct td_history *history, const struct td_scope *scope,
				     const struct td_findings *findings, size_t count, td_delays *incidents);
/** The number, from 1, of the incident that holds the delay of @finding; or 0. */
size_t td_incident_of(const td_delays *incidents, const struct td_finding *finding);
