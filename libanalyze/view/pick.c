/* The details of what a click selects. They are always read in full, never sampled. */
#include "base/times.h"
#include "model/scheduling.h"
#include "model/spans.h"
#include "view/timeline/strip.h"

#include <td/symbol.h>

enum {
	MOST_FACTS = 24,
};

/* One row, with a column for each thing that is known. */
struct facts {
	const struct td_view_call *call;
	struct td_column columns[MOST_FACTS];
	struct td_value values[MOST_FACTS];
	size_t count;
};

static void add(struct facts *facts, const char *name, enum td_column_kind kind, struct td_value value)
{
	if (value.type == TD_NULL || facts->count == MOST_FACTS)
		return;
	facts->columns[facts->count] = (struct td_column){ name, kind };
	facts->values[facts->count++] = value;
}

static void add_number(struct facts *facts, const char *name, enum td_column_kind kind, int64_t number)
{
	add(facts, name, kind, td_integer_if_known(number));
}

static void add_text(struct facts *facts, const char *name, const char *text)
{
	add(facts, name, TD_COLUMN_PLAIN, td_text(text));
}

static struct td_error *add_interval(struct facts *facts, int64_t ts, int64_t dur, int64_t end, int64_t utid,
				     enum td_quality quality)
{
	const struct td_view_thread *thread;
	TD_TRY(td_view_thread(facts->call->session, utid, end, &thread));
	add_text(facts, "comm", thread->row.comm);
	add_number(facts, "pid", TD_COLUMN_PLAIN, thread->row.pid);
	add_number(facts, "utid", TD_COLUMN_PLAIN, utid);
	add_number(facts, "ts", TD_COLUMN_TIME, ts);
	add_number(facts, "end", TD_COLUMN_TIME, end);
	add_number(facts, "dur", TD_COLUMN_DURATION, dur);
	add(facts, "quality", TD_COLUMN_PLAIN, td_quality_value(quality));
	return NULL;
}

static struct td_error *add_stack(struct facts *facts, const char *name, int64_t stack_id, int64_t pid,
				  int64_t ts)
{
	const struct td_stack *stack;
	if (stack_id == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_symbol_stack(facts->call->db, stack_id, pid, ts, &stack));
	add_text(facts, name, stack->text);
	return NULL;
}

/* The wait that starts at @ts, and who caused it. */
static struct td_error *add_wait(struct facts *facts, int64_t utid, int64_t ts)
{
	struct td_wait_row wait;
	TD_TRY(td_model_wait(facts->call->model, utid, ts, &wait));
	if (wait.utid == TD_UNKNOWN)
		return NULL;
	add_text(facts, "wait_kind", wait.kind);
	add_number(facts, "wait_ts", TD_COLUMN_TIME, wait.ts);
	add_number(facts, "wait_dur", TD_COLUMN_DURATION, wait.dur);
	add_number(facts, "wait_cpu", TD_COLUMN_PLAIN, wait.cpu);
	add_number(facts, "wait_expiry_ts", TD_COLUMN_TIME, wait.expiry_ts);
	add_text(facts, "waker_context", wait.waker_context);
	add_number(facts, "waker_cpu", TD_COLUMN_PLAIN, wait.waker_cpu);
	add_number(facts, "waker_utid", TD_COLUMN_PLAIN, wait.waker_utid);
	const struct td_view_thread *waker;
	if (wait.waker_utid != TD_UNKNOWN) {
		TD_TRY(td_view_thread(facts->call->session, wait.waker_utid, ts, &waker));
		add_text(facts, "waker", waker->label);
	}
	return NULL;
}

/* Its ts is TD_UNKNOWN if the thread has no state at @ts. */
static struct td_error *find_state(struct td_model *model, int64_t utid, int64_t ts,
				   struct td_state_row *state)
{
	td_scoped(vec) td_state_list states = { 0 };
	TD_TRY(td_model_states(model, utid, ts, td_time_add(ts, 1), &states));
	*state = states.count ? states.at[states.count - 1] : (struct td_state_row){ .ts = TD_UNKNOWN };
	return NULL;
}

/* What got a thread onto the CPU at @ts. */
static struct td_error *add_wait_before(struct facts *facts, int64_t utid, int64_t ts)
{
	struct td_state_row before;
	TD_TRY(find_state(facts->call->model, utid, td_time_sub(ts, 1), &before));
	bool waited = before.ts != TD_UNKNOWN && before.state && before.state[0] == 'R';
	return add_wait(facts, utid, waited ? before.ts : ts);
}

static struct td_error *pick_slice(struct facts *facts, int64_t cpu, int64_t ts)
{
	td_scoped(vec) td_slice_list slices = { 0 };
	TD_TRY(td_model_slices(facts->call->model, cpu, ts, td_time_add(ts, 1), &slices));
	if (!slices.count)
		return NULL;
	const struct td_slice_row *slice = &slices.at[slices.count - 1];
	TD_TRY(add_interval(facts, slice->ts, slice->dur, slice->end, slice->utid, slice->quality));
	add_text(facts, "state", "Running");
	add_number(facts, "cpu", TD_COLUMN_PLAIN, cpu);
	add_number(facts, "priority", TD_COLUMN_PRIORITY, slice->priority);
	add_text(facts, "end_state", slice->end_state);
	return add_wait_before(facts, slice->utid, slice->ts);
}

static struct td_error *pick_state(struct facts *facts, int64_t utid, int64_t ts)
{
	struct td_state_row state;
	TD_TRY(find_state(facts->call->model, utid, ts, &state));
	if (state.ts == TD_UNKNOWN)
		return NULL;
	struct td_thread_row thread;
	TD_TRY(td_model_thread(facts->call->model, utid, &thread));
	TD_TRY(add_interval(facts, state.ts, state.dur, state.end, utid, state.quality));
	add_text(facts, "state", state.state);
	add_number(facts, "cpu", TD_COLUMN_PLAIN, state.cpu);
	add_text(facts, "blocked_function", state.blocked_function);
	TD_TRY(add_stack(facts, "kernel_stack", state.kernel_stack_id, TD_SYMBOL_ANY, state.ts));
	TD_TRY(add_stack(facts, "user_stack", state.user_stack_id, thread.pid, state.ts));
	if (state.state && strcmp(state.state, "Running") == 0)
		return add_wait_before(facts, utid, state.ts);
	return add_wait(facts, utid, state.state && state.state[0] == 'R' ? state.ts : state.end);
}

static struct td_error *pick_span(struct facts *facts, int64_t owner, int64_t lane, int64_t ts, int64_t slack)
{
	int64_t kind = lane / TD_LANES_OF_KIND - 1, depth = lane % TD_LANES_OF_KIND;
	if (kind >= TD_SPAN_KIND_COUNT)
		return td_error_new(TD_E_INVALID, "no kind of span has that lane");
	bool of_cpu = td_span_kinds[kind].owner == TD_OF_CPU;
	struct td_span_search search = { kind, td_time_sub(ts, slack), td_time_add(td_time_add(ts, slack), 1),
					 of_cpu ? TD_UNKNOWN : owner, of_cpu ? owner : TD_UNKNOWN };
	td_scoped(vec) td_span_list spans = { 0 };
	TD_TRY(td_model_spans(facts->call->model, &search, &spans));
	const struct td_span_row *nearest = NULL;
	int64_t least = INT64_MAX;
	td_vec_each(span, &spans) {
		int64_t distance =
			span->ts > ts ? td_time_sub(span->ts, ts) : td_max(td_time_sub(ts, span->end), 0);
		if (depth == TD_ANY_DEPTH ? span->ts == ts && !nearest
					  : td_view_span_lane(kind, span->depth) == lane && distance <= least)
			nearest = span, least = distance;
	}
	if (!nearest)
		return NULL;
	add_text(facts, "kind", td_span_kind_name(kind));
	add_text(facts, "name", nearest->name);
	add_number(facts, "lane", TD_COLUMN_PLAIN, td_view_span_lane(kind, nearest->depth));
	TD_TRY(add_interval(facts, nearest->ts, nearest->dur, nearest->end, nearest->utid, nearest->quality));
	add_number(facts, "self_dur", TD_COLUMN_DURATION, nearest->self_dur);
	add_number(facts, "cpu", TD_COLUMN_PLAIN, nearest->cpu);
	add_number(facts, "value", TD_COLUMN_PLAIN, nearest->value);
	return NULL;
}

/* The page has an event's fields from the list of events. */
static struct td_error *pick_event_stacks(struct facts *facts, int64_t pid, int64_t ts)
{
	int64_t eid;
	struct td_event_stacks stacks;
	TD_TRY(td_view_integer(facts->call, "eid", &eid));
	TD_TRY(td_model_event_stacks(facts->call->model, ts, eid, &stacks));
	TD_TRY(add_stack(facts, "kernel_stack", stacks.kernel_stack_id, TD_SYMBOL_ANY, ts));
	return add_stack(facts, "user_stack", stacks.user_stack_id, pid, ts);
}

static struct td_error *pick(struct facts *facts)
{
	const char *of = td_view_text(facts->call, "of") ?: "";
	int64_t owner, ts, lane, slack;
	TD_TRY(td_view_integer(facts->call, "owner", &owner));
	TD_TRY(td_view_integer(facts->call, "ts", &ts));
	if (strcmp(of, "event") == 0)
		return pick_event_stacks(facts, owner, ts);
	TD_TRY(td_view_integer(facts->call, "lane", &lane));
	TD_TRY(td_view_integer(facts->call, "slack", &slack));
	if (lane >= TD_LANES_OF_KIND)
		return pick_span(facts, owner, lane, ts, td_max(slack, 0));
	return strcmp(of, "cpu") == 0 ? pick_slice(facts, owner, ts) : pick_state(facts, owner, ts);
}

struct td_error *td_view_pick(const struct td_view_call *call)
{
	struct facts facts = { call };
	TD_TRY(pick(&facts));
	if (!facts.count) {
		td_buf_puts(call->out, "null");
		return NULL;
	}
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY(td_table_new(facts.columns, facts.count, call->model->main->ticks, &table));
	TD_TRY(td_table_add_row(table, facts.values, facts.count));
	td_view_put_table(call->out, table);
	return NULL;
}
