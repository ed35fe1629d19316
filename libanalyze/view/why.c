/* tdwhy's answers: one delay with its course through time, and the findings of the whole trace. */
#include "analysis/why/why.h"

#include "view/call.h"

enum {
	MOST_SEGMENTS = 20000,
};

static void put_parts(struct td_buf *out, const struct td_explanation *explanation)
{
	td_view_json(out, "'parts':[");
	td_vec_each(part, &explanation->parts) {
		td_view_json(out, "{'dur':%jd,'cause':%s,'label':%s,'utid':%jd,'onHost':%d,'cpu':%jd,'via':[",
			     part->dur, td_cause_name(part->cause), part->label,
			     part->utid == TD_UNKNOWN ? part->by : part->utid, part->on_host, part->cpu);
		for (const struct td_link *link = part->via; link;
		     link = link->woke) // the farthest waker first
			td_view_json(out, "%jd", link->utid);
		td_buf_puts(out, "]}");
	}
	td_buf_putc(out, ']');
}

/* For each: its start within the delay, its length and its part. */
static void put_segments(struct td_buf *out, const struct td_explanation *explanation)
{
	int64_t least =
		explanation->segments.count > MOST_SEGMENTS ? explanation->delay.dur / MOST_SEGMENTS : 0;
	td_view_json(out, "'segments':[");
	td_vec_each(segment, &explanation->segments)
		if (segment->dur >= least)
			td_view_json(out, "[%jd,%jd,%jd]", td_time_sub(segment->ts, explanation->delay.ts),
				     segment->dur, (int64_t)segment->part);
	td_buf_putc(out, ']');
}

static struct td_error *put_answer(struct td_buf *out, const struct td_why *why)
{
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_why_table(why, &table));
	td_view_put_table(out, table);
	return NULL;
}

/* The thread's time off the CPU that holds "at", or its life or a CPU's between "from" and "to". */
struct td_error *td_view_why(const struct td_view_call *call)
{
	struct td_why_options options = TD_OPTIONS(td_why_options, .at = td_view_text(call, "at"),
						   .on_cpu = td_view_text(call, "cpu"), .host = call->host,
						   .selection = { .pids = td_view_text(call, "pid"),
								  .from = td_view_text(call, "from"),
								  .to = td_view_text(call, "to") });
	td_scoped(why) struct td_why *why = NULL;
	TD_TRY(td_why_explain(call->db, &options, &why));
	if (!why->explanations.count)
		return td_error_new(TD_E_NOT_FOUND, "there is no delay to explain there");
	const struct td_explanation *explanation = why->explanations.at;
	td_view_json(call->out, "{'utid':%jd,'table':", explanation->delay.utid);
	TD_TRY(put_answer(call->out, why));
	put_parts(call->out, explanation);
	put_segments(call->out, explanation);
	td_buf_putc(call->out, '}');
	return NULL;
}

struct td_error *td_view_findings(const struct td_view_call *call)
{
	td_scoped(why) struct td_why *why = NULL;
	struct td_selection window = { .from = td_view_text(call, "from"), .to = td_view_text(call, "to") };
	TD_TRY(td_why_search(call->db, &TD_OPTIONS(td_why_options, .selection = window, .host = call->host),
			     &why));
	return put_answer(call->out, why);
}
