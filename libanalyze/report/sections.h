/* The sections of a report, in order. Each is the function td_report_NAME(), in sections/NAME.c. */
#pragma once

struct td_reporter;

// clang-format off
#define TD_SECTIONS(section)  \
	section(findings)     \
	section(budgets)      \
	section(plots)        \
	section(recording)    \
	section(cpus)         \
	section(run_queues)   \
	section(latency)      \
	section(periodic)     \
	section(incidents)    \
	section(steal)            \
	section(work)         \
	section(guests)       \
	section(power)        \
	section(stacks)       \
	section(counters)     \
	section(last_moments)
// clang-format on

#define TD_DECLARE_SECTION(name) struct td_error *td_report_##name(struct td_reporter *reporter);
TD_SECTIONS(TD_DECLARE_SECTION)
