#include "model/trace_facts.h"

#include "base/embedded.h"
#include "model/rows.h"

TD_SHAPE(identity_shape, struct td_trace_identity, TD_MEMBER(host), TD_MEMBER(trace_id),
	 TD_MEMBER(peer_trace_id));
TD_SHAPE(fact_shape, struct td_fact_row, TD_MEMBER(name), TD_MEMBER(text), TD_MEMBER(detail),
	 TD_MEMBER(number));

struct td_error *td_model_identity(struct td_model *model, struct td_trace_identity *identity)
{
	return td_model_first(model, &identity_shape, identity,
			      "SELECT (SELECT value FROM meta WHERE key = 'host') AS host,"
			      " (SELECT value FROM meta WHERE key = 'trace_id') AS trace_id,"
			      " (SELECT value FROM meta WHERE key = 'peer_trace_id') AS peer_trace_id",
			      TD_NO_PARAMETERS);
}

struct td_error *td_model_listed_facts(struct td_model *model, const char *topic, td_fact_list *facts)
{
	char path[64];
	snprintf(path, sizeof(path), "schemas/info/%s.sql", topic);
	return td_model_all(model, &fact_shape, facts, td_embedded_text(path), TD_NO_PARAMETERS);
}
