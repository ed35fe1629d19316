/* What a trace is, in a few figures and words. */
#pragma once

#include "model/model.h"

/** The rows of meta, by their keys. A guest has its host's id as its peer. */
struct td_meta {
	const char *compression, *host, *kernel, *architecture, *byte_order, *damage, *selection, *clock_hz;
	const char *trace_id, *peer_trace_id;
	int64_t cpus, long_size, events;
};

struct td_error *td_model_meta(struct td_model *model, struct td_meta *meta);
/** Append one value of meta, where there is no model. */
struct td_error *td_meta_text(sqlite3 *sqlite, const char *key, struct td_buf *text);
/** Whether meta has @key, with another value than @text. */
struct td_error *td_meta_differs(sqlite3 *sqlite, const char *key, const char *text, bool *differs);
/** Whether the file had an option with this @id. */
struct td_error *td_model_has_option(struct td_model *model, int64_t id, bool *has);

struct td_facts {
	int64_t first_ts, last_ts, events, cpus;
	int64_t lost, gaps, uncounted_gaps; // lost is TD_UNKNOWN if there are gaps, and none has a count
	const char *kernel, *architecture, *host, *clock, *format, *damage;
	bool filtered; // only some threads were traced
	bool only_tasks; // and nothing of the others is seen, not even idle
	bool several_clocks;
};

struct td_error *td_model_facts(struct td_model *model, struct td_facts *facts);

/** The lists of facts, each a query of schemas/info/. */
struct td_fact_row {
	const char *name, *text, *detail;
	int64_t number; // its value, unless that is the text
};

typedef TD_VEC(struct td_fact_row) td_fact_list;

/** Append the facts of @topic, such as "buffer" or "lost". */
struct td_error *td_model_listed_facts(struct td_model *model, const char *topic, td_fact_list *facts);

/** Whether it has spans or threads' states, which name kernel functions, but no kernel symbols. */
struct td_error *td_was_derived_without_symbols(sqlite3 *sqlite, bool *was);

/** How promptly the machine itself reacted, whichever threads were running on it. */
enum td_reaction {
	TD_REACTION_TIMER, // from the end of a timer's slack until its handler ran
	TD_REACTION_WAKEUP, // from sched_waking to sched_wakeup, on another CPU
	TD_REACTIONS,
};

struct td_promptness {
	int64_t count, longest;
	double mean;
};

/** Fill in one of @promptness for each kind of reaction, from the first 100,000 between @from and @to. */
struct td_error *td_model_promptness(struct td_model *model, int64_t from, int64_t to,
				     struct td_promptness promptness[TD_REACTIONS]);
