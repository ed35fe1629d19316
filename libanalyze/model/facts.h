/* What a trace is, in a few figures and words. */
#pragma once

#include "model/model.h"

struct td_facts {
	int64_t first_ts, last_ts, events, cpus;
	int64_t lost, gaps, uncounted_gaps; // lost is TD_UNKNOWN if there are gaps, and none has a count
	const char *kernel, *architecture, *host, *clock, *format, *damage;
	bool filtered; // only some threads were traced
	bool only_tasks; // and nothing of the others is seen, not even idle
	bool several_clocks;
};

struct td_error *td_model_facts(struct td_model *model, struct td_facts *facts);
