/* Findings and delays as rows for programs, which tdwhy and the report both give. */
#pragma once

#include "analysis/why/why.h"
#include "base/table.h"

struct td_error *td_findings_table(const struct td_findings *findings, bool ticks, struct td_table **table);
/** A row for each part of each delay. */
struct td_error *td_why_parts_table(const struct td_why *why, struct td_table **table);

/** The initializers of the columns, and their values, that tell a delay's reason. */
#define TD_REASON_COLUMN_LIST                                                  \
	{ "reason" }, { "culprit_pid" }, { "culprit_comm" }, { "blocked_in" }, \
	{                                                                      \
		"quality"                                                      \
	}
#define TD_REASON_VALUES(explanation)                                                                   \
	td_text(td_reason_name((explanation)->reason)),                                                 \
		td_integer_if_known((explanation)->culprit ? (explanation)->culprit->pid : TD_UNKNOWN), \
		td_text((explanation)->culprit ? (explanation)->culprit->comm : NULL),                  \
		td_text((explanation)->blocked_in),                                                     \
		td_text((explanation)->inferred_from ? "inferred" : "exact")
