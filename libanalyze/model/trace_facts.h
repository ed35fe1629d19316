/* What a database tells about its trace as a whole. Nothing here scans the events. */
#pragma once

#include "model/model.h"

/** Each may be NULL. A guest has its host's id as its peer. */
struct td_trace_identity {
	const char *host, *trace_id, *peer_trace_id;
};

struct td_error *td_model_identity(struct td_model *model, struct td_trace_identity *identity);

/** The lists of facts, each a query of schemas/info/. */
struct td_fact_row {
	const char *name, *text, *detail;
	int64_t number; // its value, unless that is the text
};

typedef TD_VEC(struct td_fact_row) td_fact_list;

/** Append the facts of @topic, such as "buffer" or "lost". */
struct td_error *td_model_listed_facts(struct td_model *model, const char *topic, td_fact_list *facts);
