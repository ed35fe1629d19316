/* function_graph prints a call that makes no others on one line, and most returns as a bare brace. */
#include "base/times.h"
#include "read/dat/clock.h"
#include "read/text/text.h"

enum {
	INDENT = 2,
	DEEPEST = 1024,
};

typedef TD_VEC(uint64_t) open_calls; // functions, by depth

/* "+ 17.326 us   |", blanks and a bar, or nothing if funcgraph-duration is off. */
static int64_t take_duration(struct td_chars *columns)
{
	struct td_chars rest = *columns;
	td_chars_skip_blanks(&rest);
	if (rest.at < rest.end && td_is_among(*rest.at, TD_DELAY_MARKS))
		rest.at++;
	td_chars_skip_blanks(&rest);
	int64_t dur;
	if (!td_decimal_read(&rest.at, rest.end, TD_NS_PER_US, &dur) || !td_chars_take(&rest, " us"))
		dur = TD_UNKNOWN;
	td_chars_skip_blanks(&rest);
	if (!td_chars_take(&rest, "|"))
		return TD_UNKNOWN;
	*columns = rest;
	return dur < TD_TIME_LIMIT ? dur : TD_UNKNOWN;
}

struct td_chars td_graph_text(struct td_chars columns)
{
	take_duration(&columns);
	return td_chars_trim(columns);
}

/* The comment after a return may have the function's name, then "= 0x0" or "ret=0x0". */
static void read_comment(struct td_chars comment, struct td_graph_call *call)
{
	td_chars_skip_blanks(&comment);
	if (!td_chars_take(&comment, "/* ") || !td_chars_take_last(&comment, " */"))
		return;
	struct td_chars name = td_chars_take_until(&comment, "=");
	if (td_chars_take(&comment, "=")) {
		td_chars_take_last(&name, "ret");
		td_chars_skip_blanks(&comment);
		call->retval = td_chars_take_until(&comment, " ");
	}
	if (!call->enters)
		call->function = td_chars_trim(name);
}

bool td_graph_call_parse(struct td_chars columns, struct td_graph_call *call)
{
	struct td_chars none = { columns.at, columns.at };
	*call = (struct td_graph_call){ none, none, none, .dur = take_duration(&columns) };
	size_t indent = td_chars_skip_blanks(&columns);
	if (indent >= (size_t)DEEPEST * INDENT || td_chars_start(columns, "/*"))
		return false;
	call->depth = (int32_t)(td_max(indent, INDENT) / INDENT - 1);
	if (td_chars_take(&columns, "}")) {
		call->exits = true;
		read_comment(columns, call);
		return true;
	}
	call->enters = true;
	call->function = td_chars_take_until(&columns, "(");
	const char *leaf_end = td_chars_find(columns, ");"), *end = leaf_end ?: td_chars_find(columns, ") {");
	if (!end || call->function.at == call->function.end)
		return false;
	call->arguments = (struct td_chars){ columns.at + 1, end };
	call->exits = leaf_end;
	if (leaf_end)
		read_comment((struct td_chars){ end + strlen(");"), columns.end }, call);
	return true;
}

/* The kernel names a return unless it is from the last call of that depth on its CPU. trace-cmd never does.
 */
static struct td_error *find_open_call(struct td_text_trace *text, const struct td_text_cpu *cpu, int32_t pid,
				       int32_t depth, uint64_t **function)
{
	uint64_t owner = text->is_report && pid > 0 ? (uint64_t)TD_MAX_CPUS + pid : cpu->cpu;
	uint64_t key = (uint64_t)cpu->buffer << 32 | owner;
	open_calls *calls = td_map_get(&text->open_calls, key);
	if (!calls) {
		calls = td_arena_alloc(&text->names.arena, sizeof(*calls));
		TD_TRY(calls ? td_map_put(&text->open_calls, key, calls) : td_error_nomem());
	}
	TD_TRY(td_vec_extend(calls, depth + 1));
	*function = &calls->at[depth];
	return NULL;
}

static void start_body(struct td_body *body, const char *name, uint64_t function, int32_t depth)
{
	td_body_start(body, name);
	td_body_add_number(body, "func", (int64_t)function);
	td_body_add_number(body, "depth", depth);
}

static struct td_error *add_exit(struct td_text_trace *text, struct td_text_cpu *cpu, struct td_head head,
				 const struct td_graph_call *call, struct td_body *body)
{
	if (call->retval.at != call->retval.end)
		td_body_add(body, td_chars_of("retval"), call->retval);
	if (call->dur != TD_UNKNOWN && !head.ticks) {
		int64_t calltime = call->enters ? head.ts : head.ts - call->dur;
		td_body_add_number(body, "calltime", calltime);
		td_body_add_number(body, "rettime", calltime + call->dur);
		if (call->enters) // rounded down, or it might pass the next line's time
			head.ts = td_min(head.ts + call->dur - call->dur % head.resolution, TD_TIME_LIMIT);
	}
	return td_text_add_event(text, cpu, &head, body);
}

struct td_error *td_graph_call_add(struct td_text_trace *text, struct td_text_cpu *cpu,
				   const struct td_head *head, const struct td_graph_call *call,
				   struct td_body *body)
{
	uint64_t *open;
	TD_TRY(find_open_call(text, cpu, head->pid, call->depth, &open));
	bool is_named = call->function.at != call->function.end;
	uint64_t function = *open;
	if (is_named || !function)
		TD_TRY(td_placeholder_of(&text->placeholders,
					 is_named ? call->function : td_chars_of("<unknown>"), &function));
	*open = call->exits ? 0 : function;
	if (call->enters) {
		start_body(body, "funcgraph_entry", function, call->depth);
		if (call->arguments.at != call->arguments.end)
			td_body_add(body, td_chars_of("arguments"), call->arguments);
		TD_TRY(td_text_add_event(text, cpu, head, body));
	}
	if (!call->exits)
		return NULL;
	start_body(body, "funcgraph_exit", function, call->depth);
	return add_exit(text, cpu, *head, call, body);
}

void td_graph_free(struct td_text_trace *text)
{
	td_map_each(slot, &text->open_calls)
		td_vec_free((open_calls *)slot->value);
	td_map_free(&text->open_calls);
}
