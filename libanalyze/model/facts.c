#include "model/facts.h"

#include "base/embedded.h"
#include "model/rows.h"

TD_SHAPE(shape, struct td_facts, TD_MEMBER(first_ts), TD_MEMBER(last_ts), TD_MEMBER(events), TD_MEMBER(cpus),
	 TD_MEMBER(lost), TD_MEMBER(gaps), TD_MEMBER(uncounted_gaps), TD_MEMBER(kernel),
	 TD_MEMBER(architecture), TD_MEMBER(host), TD_MEMBER(clock), TD_MEMBER(format), TD_MEMBER(damage),
	 TD_MEMBER(filtered), TD_MEMBER(only_tasks), TD_MEMBER(several_clocks));

struct td_error *td_model_facts(struct td_model *model, struct td_facts *facts)
{
	return td_model_first(model, &shape, facts, td_embedded_text("schemas/report/facts.sql"),
			      TD_NO_PARAMETERS);
}
