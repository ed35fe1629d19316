/* function_graph prints a call that makes no others on one line, and most returns as a bare brace. */
#include "base/times.h"
#include "read/dat/clock.h"
#include "read/text/text.h"

enum {
	INDENT = 2,
	DEEPEST = 1024,
	FIRST_MADE_UP_TS = 1000000000,
};

struct open_call {
	uint64_t function; // 0 if none is open
	int64_t ts;
};

struct call_stack {
	TD_VEC(struct open_call) by_depth;
	int32_t next_depth; // of the next entry, plus 1; 0 until a line has told
};

struct td_chars td_graph_text(struct td_chars columns)
{
	td_take_graph_duration(&columns, &(int64_t){ 0 });
	return td_chars_trim(columns);
}

/* What may follow a return: a comment with the function and "= 0x0" or "ret=0x0", or just "(ret=0x0)". */
static void read_tail(struct td_chars tail, struct td_graph_call *call)
{
	const char *equals = memrchr(tail.at, '=', td_chars_size(tail));
	if (equals) {
		struct td_chars value = { equals + 1, tail.end };
		td_chars_skip_blanks(&value);
		call->retval = td_chars_take_until(&value, " )");
	}
	if (call->enters || !td_chars_take_shape(&tail, "~/* "))
		return;
	struct td_chars name = { tail.at, tail.at };
	td_chars_take_until(&tail, " =");
	if (td_chars_start(tail, "="))
		return;
	td_take_symbol_details(&tail);
	call->function = (struct td_chars){ name.at, tail.at };
}

bool td_graph_call_parse(struct td_chars columns, struct td_graph_call *call)
{
	struct td_chars none = { columns.at, columns.at };
	*call = (struct td_graph_call){ none, none, none };
	size_t margin = td_take_graph_duration(&columns, &call->dur) ? INDENT : 1;
	size_t indent = td_chars_skip_blanks(&columns);
	if (indent >= (size_t)DEEPEST * INDENT || td_chars_start(columns, "/*"))
		return false;
	call->depth = (int32_t)((td_max(indent, margin) - margin) / INDENT);
	if (td_chars_take(&columns, "}")) {
		call->exits = true;
		read_tail(columns, call);
		return true;
	}
	call->enters = true;
	call->function = td_chars_take_until(&columns, "(");
	const char *leaf_end = td_chars_start(columns, "();") ? columns.at + 1 : td_chars_find(columns, ");");
	const char *end = leaf_end ?: td_chars_find(columns, ") {") ?: td_chars_find(columns, ") /* <-");
	if (!end || call->function.at == call->function.end)
		return false;
	call->arguments = (struct td_chars){ columns.at + 1, end };
	call->exits = leaf_end;
	if (leaf_end)
		read_tail((struct td_chars){ end + strlen(");"), columns.end }, call);
	return true;
}

static uint64_t key_of(const struct td_text_cpu *cpu, int32_t pid)
{
	return (uint64_t)cpu->buffer << 32 | (pid > 0 ? 2 * (uint64_t)TD_MAX_CPUS + pid
					      : pid   ? cpu->cpu
						      : TD_MAX_CPUS + cpu->cpu);
}

/*
 * A thread's calls, with room for @depth; NULL when out of memory. While no line has named the thread, and
 * for the CPU's own, @pid is below 0.
 */
static struct call_stack *stack_of(struct td_text_trace *text, const struct td_text_cpu *cpu, int32_t pid,
				   int32_t depth)
{
	struct call_stack *stack =
		td_arena_item(&text->names.arena, &text->open_calls, key_of(cpu, pid), sizeof(*stack));
	td_scoped(error) struct td_error *error = stack ? td_vec_extend(&stack->by_depth, depth + 1) : NULL;
	return error ? NULL : stack;
}

static void advance(struct td_text_trace *text, struct td_text_cpu *cpu, int32_t pid, int64_t *ts)
{
	struct td_text_thread *thread = pid > 0 ? td_map_get(&text->threads, pid) : NULL;
	*ts = td_max(*ts, td_max(cpu->made_up_ts, thread ? thread->made_up_ts : 0));
	cpu->made_up_ts = *ts;
	if (thread)
		thread->made_up_ts = *ts;
}

void td_graph_make_up_time(struct td_text_trace *text, struct td_text_cpu *cpu, struct td_head *head)
{
	head->ts = FIRST_MADE_UP_TS;
	advance(text, cpu, head->pid, &head->ts);
}

static void start_body(struct td_body *body, const char *name, uint64_t function, int32_t depth)
{
	td_body_start(body, name);
	td_body_add_number(body, "func", (int64_t)function);
	td_body_add_number(body, "depth", depth);
}

/* @entered is the time of the call's first line, or 0 if the text lacks that. */
static struct td_error *add_exit(struct td_text_trace *text, struct td_text_cpu *cpu, struct td_head head,
				 const struct td_graph_call *call, int64_t entered, struct td_body *body)
{
	if (call->retval.at != call->retval.end)
		td_body_add(body, td_chars_of("retval"), call->retval);
	if (call->dur == TD_UNKNOWN || head.clock == TD_TEXT_TICKS)
		return td_text_add_event(text, cpu, &head, body, 0);
	if (head.clock == TD_TEXT_NO_TIME) {
		head.ts = entered ? td_min(entered + call->dur, TD_TIME_LIMIT) : head.ts;
		advance(text, cpu, head.pid, &head.ts);
	}
	int64_t calltime = call->enters ? entered : head.ts - call->dur;
	td_body_add_number(body, "calltime", calltime);
	td_body_add_number(body, "rettime", calltime + call->dur);
	if (call->enters) // rounded down, or it might pass the next line's time
		head.ts = td_min(entered + call->dur - call->dur % head.resolution, TD_TIME_LIMIT);
	return td_text_add_event(text, cpu, &head, body, 0);
}

/* Without their CPUs, calls can be told apart only if each thread's go up and down a step at a time. */
static void check_nesting(struct td_text_trace *text, const struct td_head *head,
			  const struct td_graph_call *call, struct call_stack *stack)
{
	bool has_task = head->comm.at != head->comm.end;
	bool follows = !stack->next_depth || stack->next_depth == call->depth + (call->enters ? 1 : 2);
	text->mixes_calls |= !follows || (!has_task && text->switches_on_several_cpus);
	stack->next_depth = call->depth + (call->exits ? 1 : 2);
}

struct td_error *td_graph_call_add(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_graph_call *call,
				   struct td_body *body)
{
	struct call_stack *of_thread = TD_NEED(stack_of(text, cpu, head->pid, call->depth));
	struct call_stack *of_cpu = TD_NEED(stack_of(text, cpu, TD_UNTOLD, call->depth));
	if (head->lacks_cpu)
		check_nesting(text, head, call, of_thread);
	// The kernel leaves a return unnamed if it ends its CPU's last call of that depth, and trace-cmd
	// leaves every return unnamed.
	struct open_call *own = &of_thread->by_depth.at[call->depth],
			 *last = &of_cpu->by_depth.at[call->depth];
	bool goes_by_cpu = head->printer == TD_BY_GRAPH && !head->lacks_cpu;
	uint64_t function = goes_by_cpu ? last->function : own->function;
	bool is_named = call->function.at != call->function.end;
	if (is_named || !function)
		TD_TRY(td_placeholder_of(&text->placeholders,
					 is_named ? call->function : td_chars_of("<unknown>"), &function));
	int64_t entered = call->enters ? head->ts : own->function == function ? own->ts : 0;
	*own = *last = (struct open_call){ call->exits ? 0 : function, head->ts };
	text->printed_events += call->enters + call->exits;
	if (call->enters) {
		start_body(body, "funcgraph_entry", function, call->depth);
		if (call->arguments.at != call->arguments.end)
			td_body_add(body, td_chars_of("arguments"), call->arguments);
		TD_TRY(td_text_add_event(text, cpu, head, body, 0));
	}
	// Nothing tells when a call on one line ended, if it has no duration.
	if (!call->exits || (call->enters && call->dur == TD_UNKNOWN))
		return NULL;
	start_body(body, "funcgraph_exit", function, call->depth);
	return add_exit(text, cpu, *head, call, entered, body);
}

/* The calls so far on @cpu turn out to be those of @pid. */
static struct td_error *name_first_thread(struct td_text_trace *text, struct td_text_cpu *cpu, int32_t pid)
{
	cpu->first_pid = pid;
	const struct call_stack *so_far = td_map_get(&text->open_calls, key_of(cpu, TD_UNTOLD));
	if (!so_far || !cpu->lacks_pids)
		return NULL;
	struct call_stack *stack = TD_NEED(stack_of(text, cpu, pid, (int32_t)so_far->by_depth.count - 1));
	memcpy(stack->by_depth.at, so_far->by_depth.at, so_far->by_depth.count * sizeof(struct open_call));
	return NULL;
}

struct td_error *td_graph_read_switch(struct td_text_trace *text, struct td_chars line, bool *is_switch)
{
	uint32_t number;
	struct td_chars comms[2];
	int32_t pids[2];
	bool has_cpu = td_take_graph_cpu(&line, &number);
	const char *arrow = has_cpu ? td_chars_find(line, " => ") : NULL;
	*is_switch =
		arrow && td_task_parse((struct td_chars){ line.at, arrow }, &comms[0], &pids[0]) &&
		td_task_parse((struct td_chars){ arrow + strlen(" => "), line.end }, &comms[1], &pids[1]);
	if (!*is_switch) {
		text->has_bare_calls |= (has_cpu || text->has_header) && td_chars_take_last(&line, "() {");
		return NULL;
	}
	text->switches_on_several_cpus |=
		text->switched_cpu != TD_UNTOLD && text->switched_cpu != (int32_t)number;
	text->switched_cpu = (int32_t)number;
	struct td_text_cpu *cpu;
	TD_TRY(td_text_find_cpu(text, td_chars_of(""), text->lacks_cpus ? 0 : number, &cpu));
	if (cpu->first_pid < 0)
		TD_TRY(name_first_thread(text, cpu, pids[0]));
	cpu->current_pid = pids[1];
	struct td_text_thread *thread;
	TD_TRY(td_text_note_thread(text, pids[0], comms[0], 0, &thread));
	thread->made_up_ts = td_max(thread->made_up_ts, cpu->made_up_ts);
	return td_text_note_thread(text, pids[1], comms[1], 0, &thread);
}

void td_graph_free(struct td_text_trace *text)
{
	td_map_each(slot, &text->open_calls)
		td_vec_free(&((struct call_stack *)slot->value)->by_depth);
	td_map_free(&text->open_calls);
}
