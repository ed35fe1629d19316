/* Findings: known kinds of trouble, each with its evidence. Their text quotes the trace, so escape it. */
#pragma once

#include "analysis/causes/part.h"
#include "analysis/delay/delay.h"

struct td_finding_kind;

enum td_severity {
	TD_SEVERITY_INFO,
	TD_SEVERITY_WARNING,
	TD_SEVERITY_CRITICAL,
};

/** "priority_inversion" */
const char *td_finding_kind_name(const struct td_finding_kind *kind);
/** "info", "warning" or "critical" */
const char *td_severity_name(enum td_severity severity);

/** All occurrences with one cause, told by the worst of them. A number that does not apply is TD_UNKNOWN. */
struct td_finding {
	const struct td_finding_kind *kind;
	enum td_severity severity;
	const char *cause; // "rt_hog:spinner": holds no pid, CPU or time, so it is equal across traces
	const char *text; // what happened, in a sentence or two
	const char *evidence; // the times and figures behind it
	const char *command; // a shell command that shows more
	int64_t ts, dur;
	int64_t count; // of occurrences
	int64_t utid, pid, cpu; // the thread that suffered
	const char *comm; // or NULL
	struct td_delay delay; // that thread's whole delay; its dur is TD_UNKNOWN if there is none
	enum td_reason reason; // of that delay, where the finding tells it
	int64_t culprit_pid;
	const char *culprit_comm; // or NULL
	bool doubtful; // the thread may only have waited for work
	double harm; // what findings of one severity are ordered by
};

/** All zeros is empty. */
struct td_findings {
	TD_VEC(struct td_finding) list; // by severity, and then by harm
	TD_VEC(const char *) notes; // what could not be looked for, or was left out
	td_delays incidents; // the delays that a report explains beside them
	struct td_strings causes;
	struct td_arena arena;
};

void td_findings_free(struct td_findings *findings);
#define td_drop_findings td_findings_free
