/* Findings: known kinds of trouble, each with its evidence. Their text quotes the trace, so escape it. */
#pragma once

#include "base/arena.h"
#include "store/selection.h"

enum td_finding_kind {
	TD_FINDING_PRIORITY_INVERSION,
	TD_FINDING_RT_HOG,
	TD_FINDING_IDLE_CPU,
	TD_FINDING_IRQ_STORM,
	TD_FINDING_LONG_HANDLER,
	TD_FINDING_LATE_TIMER,
	TD_FINDING_LONG_D_STATE,
	TD_FINDING_LOST_EVENTS,
};

enum td_severity {
	TD_SEVERITY_INFO,
	TD_SEVERITY_WARNING,
	TD_SEVERITY_CRITICAL,
};

/** "priority_inversion" */
const char *td_finding_kind_name(enum td_finding_kind kind);
/** "Priority inversion" */
const char *td_finding_kind_title(enum td_finding_kind kind);
/** "info", "warning" or "critical" */
const char *td_severity_name(enum td_severity severity);

/** All occurrences with one cause, told by the worst of them. A number that does not apply is TD_UNKNOWN. */
struct td_finding {
	enum td_finding_kind kind;
	enum td_severity severity;
	const char *cause; // "rt_hog:spinner": holds no pid, CPU or time, so it is equal across traces
	const char *text; // what happened, in a sentence or two
	const char *evidence; // the times and figures behind it
	const char *command; // a shell command that shows more
	int64_t ts, dur;
	int64_t count; // of occurrences
	int64_t utid, pid, cpu; // the thread that suffered
	const char *comm; // or NULL
};

/** All zeros is empty. */
struct td_findings {
	TD_VEC(struct td_finding) list; // the gravest first
	TD_VEC(const char *) notes; // what could not be looked for, or was left out
	struct td_strings causes;
	struct td_arena arena;
};

/** Search the part of the trace in @scope. Free @findings even after an error. */
struct td_error *td_findings_search(struct td_db *db, const struct td_scope *scope,
				    struct td_findings *findings);
void td_findings_free(struct td_findings *findings);
#define td_drop_findings td_findings_free
