#include "show/calls.h"

#include "base/times.h"
#include "model/spans.h"
#include "print/kernel_names.h"

#include <inttypes.h>

enum {
	MOST_WAITING_LINES = 1 << 16,
	MOST_OPEN_CALLS = 1024,
	LINES_ON_A_SCREEN = 24,
	MAX_ERRNO = 4095,
};

struct open_call {
	int64_t function, depth, ts;
	uint64_t line; // its number, among all lines
	bool in_interrupt, begins_interrupt;
};

struct thread {
	TD_VEC(struct open_call) open;
	int64_t depth; // of what it does next
};

struct cpu {
	int64_t pid;
	const char *comm; // NULL before its first event, and after a gap
	uint64_t undecided; // 1 + the number of an entry's line that may yet become a leaf; or 0
};

struct waiting_line {
	struct td_call_line line;
	char *text; // owned
	struct cpu *undecided_on; // or NULL
};

struct td_calls {
	struct td_shown_trace *trace;
	struct td_show_writer *writer;
	struct td_kernel_names kernel;
	struct td_map threads, cpus; // of all buffers
	struct td_strings names;
	struct td_event_text text;
	TD_VEC(struct waiting_line) waiting; // those from first_waiting on are not yet written
	size_t first_waiting;
	uint64_t lines; // so far, the waiting ones included
};

bool td_is_call_entry(const struct td_stored_type *type)
{
	return strcmp(type->kernel.name, "funcgraph_entry") == 0 ||
	       strcmp(type->kernel.name, "fgraph_retaddr_entry") == 0;
}

bool td_is_call_return(const struct td_stored_type *type)
{
	return strcmp(type->kernel.name, "funcgraph_exit") == 0;
}

struct td_error *td_calls_new(struct td_shown_trace *trace, struct td_show_writer *writer,
			      struct td_calls **calls)
{
	*calls = TD_NEED(malloc(sizeof(**calls)));
	**calls = (struct td_calls){ trace, writer, { trace->types.model, trace->db->resolver } };
	return td_call_lines_start(writer);
}

static struct waiting_line *line_numbered(const struct td_calls *calls, uint64_t number)
{
	return &calls->waiting.at[calls->waiting.count - (calls->lines - number)];
}

static void decide(struct td_calls *calls, struct cpu *cpu)
{
	if (cpu->undecided)
		line_numbered(calls, cpu->undecided - 1)->undecided_on = NULL;
	cpu->undecided = 0;
}

/* Write the lines that are decided. An entry that holds up more than @most others stays an entry. */
static struct td_error *flush(struct td_calls *calls, size_t most)
{
	for (; calls->first_waiting < calls->waiting.count; calls->first_waiting++) {
		struct waiting_line *first = &calls->waiting.at[calls->first_waiting];
		if (first->undecided_on && calls->waiting.count - calls->first_waiting <= most)
			break;
		if (first->undecided_on)
			decide(calls, first->undecided_on);
		TD_TRY(td_call_line_write(calls->writer, &first->line));
		free(td_take(first->text));
	}
	size_t left = calls->waiting.count - calls->first_waiting;
	if (calls->first_waiting > left) {
		memmove(calls->waiting.at, calls->waiting.at + calls->first_waiting,
			left * sizeof(*calls->waiting.at));
		calls->waiting.count = left;
		calls->first_waiting = 0;
	}
	return NULL;
}

static struct td_error *add_line(struct td_calls *calls, struct td_call_line line,
				 enum td_call_line_kind kind, const struct td_buf *text)
{
	TD_TRY(td_vec_reserve(&calls->waiting, calls->waiting.count + 1));
	char *copy = text && !text->failed ? strdup(td_buf_text(text)) : NULL;
	if (text && !copy)
		return td_error_nomem();
	line.kind = kind;
	line.text = copy;
	calls->waiting.at[calls->waiting.count++] = (struct waiting_line){ line, copy };
	calls->lines++;
	return NULL;
}

static const char *keep(struct td_calls *calls, const char *text)
{
	const struct td_string *kept = td_strings_add(&calls->names, text, strlen(text));
	return kept ? kept->text : NULL;
}

static int64_t number_of(const struct td_stored_event *event, const char *field, int64_t otherwise)
{
	struct td_value value = td_stored_event_field(event, field);
	return value.type == TD_INTEGER ? value.integer : otherwise;
}

static struct td_error *switch_to(struct td_calls *calls, struct cpu *cpu, struct td_call_line line,
				  int64_t pid, const char *comm)
{
	td_scoped(buf) struct td_buf text = { 0 };
	if (cpu->comm)
		td_buf_printf(&text, "%s-%" PRId64 " ", cpu->comm, cpu->pid);
	line.pid = cpu->pid = pid;
	line.comm = cpu->comm = TD_NEED(keep(calls, pid ? comm : "<idle>"));
	line.name = NULL;
	line.depth = TD_UNKNOWN;
	td_buf_printf(&text, "=> %s-%" PRId64, line.comm, pid);
	return add_line(calls, line, TD_LINE_SWITCH, &text);
}

/* A text has no context flags, but the import has found its interrupts by their functions' names. */
static struct td_error *is_in_interrupt(struct td_calls *calls, const struct td_stored_event *event,
					bool *inside)
{
	*inside = event->flags & (TD_FLAG_HARDIRQ | TD_FLAG_NMI);
	if (*inside || event->type->kernel.format)
		return NULL;
	struct td_span_row span;
	TD_TRY(td_model_span_at(calls->trace->types.model, TD_SPAN_IRQ, event->cpu, event->ts, &span));
	*inside = span.ts != TD_UNKNOWN && span.end > event->ts;
	return NULL;
}

/* The flag changes within these two, so they and what they call do not begin the interrupt. */
static bool is_bookkeeping(const char *function)
{
	return td_starts_with(function, "irq_enter") || td_starts_with(function, "irq_exit");
}

static struct td_error *enter(struct td_calls *calls, const struct td_stored_event *event,
			      struct td_call_line line, struct thread *thread, struct cpu *cpu)
{
	struct open_call call = { number_of(event, "func", 0), line.depth, line.ts };
	typeof(thread->open) *open = &thread->open;
	// The kernel steps back its depth before it records an exit, and an interrupt can come in between.
	while (open->count &&
	       (open->at[open->count - 1].depth > call.depth || open->count == MOST_OPEN_CALLS))
		open->count--;
	TD_TRY(is_in_interrupt(calls, event, &call.in_interrupt));
	call.in_interrupt |= td_starts_with(line.name, "irq_enter");
	call.begins_interrupt = call.in_interrupt && !is_bookkeeping(line.name) &&
				!(open->count && open->at[open->count - 1].in_interrupt);
	if (call.begins_interrupt)
		TD_TRY(add_line(calls, line, TD_LINE_INTERRUPT, NULL));
	call.line = calls->lines;
	TD_TRY(add_line(calls, line, TD_LINE_ENTER, NULL));
	line_numbered(calls, call.line)->undecided_on = cpu;
	cpu->undecided = call.line + 1;
	thread->depth = td_time_add(call.depth, 1);
	return td_vec_push(open, call);
}

/* Take the call that returns off the thread's open ones, with all that it called. Its ts is TD_UNKNOWN if it
 * is not there. */
static struct open_call take_call(struct thread *thread, int64_t function, int64_t depth)
{
	while (thread->open.count && thread->open.at[thread->open.count - 1].depth >= depth) {
		struct open_call call = thread->open.at[--thread->open.count];
		if (call.depth == depth && (!function || call.function == function))
			return call;
	}
	return (struct open_call){ .ts = TD_UNKNOWN };
}

static struct td_error *leave(struct td_calls *calls, const struct td_stored_event *event,
			      struct td_call_line line, struct thread *thread, uint64_t undecided)
{
	struct open_call call = take_call(thread, number_of(event, "func", 0), line.depth);
	struct td_call_line ended = line;
	int64_t called = number_of(event, "calltime", 0), returned = number_of(event, "rettime", 0);
	if (called && returned >= called)
		ended.dur = td_time_sub(returned, called);
	else if (call.ts != TD_UNKNOWN && !line.ticks && event->type->kernel.format)
		ended.dur = td_max(td_time_sub(line.ts, call.ts), 0);
	// An int fills only half of a register. As the kernel does, take one in the range of -errno for
	// negative.
	int64_t value = number_of(event, "retval", TD_UNKNOWN);
	ended.value = value > UINT32_MAX - MAX_ERRNO && value <= UINT32_MAX ? (int32_t)value : value;
	ended.is_far_from_entry = call.ts == TD_UNKNOWN || calls->lines - call.line > LINES_ON_A_SCREEN;
	thread->depth = line.depth;
	if (call.ts != TD_UNKNOWN && undecided == call.line + 1) {
		struct td_call_line *entry = &line_numbered(calls, call.line)->line;
		entry->kind = TD_LINE_LEAF;
		entry->dur = ended.dur;
		entry->value = ended.value;
	} else {
		TD_TRY(add_line(calls, ended, TD_LINE_RETURN, NULL));
	}
	return call.begins_interrupt ? add_line(calls, line, TD_LINE_INTERRUPT_END, NULL) : NULL;
}

static struct td_error *comment(struct td_calls *calls, const struct td_stored_event *event,
				struct td_call_line line, struct cpu *cpu)
{
	line.name = event->type->kernel.name;
	TD_TRY(td_event_print(calls->trace->printer, event, &calls->text));
	for (char *at = calls->text.is_stack ? calls->text.text.data : NULL; at && (at = strchr(at, '\n'));)
		*at = ' ';
	TD_TRY(add_line(calls, line, TD_LINE_EVENT, &calls->text.text));
	struct td_value next = td_stored_event_field(event, "next_comm");
	if (strcmp(line.name, "sched_switch") != 0 || next.type != TD_TEXT)
		return NULL;
	return switch_to(calls, cpu, line, number_of(event, "next_pid", 0), next.text);
}

struct td_error *td_calls_event(struct td_calls *calls, const struct td_stored_event *event)
{
	// Each CPU has an idle thread of its own, and each buffer a tracer of its own.
	uint64_t buffer = (uint64_t)event->buffer_id << 40, idle = (uint64_t)1 << 32 | (uint32_t)event->cpu;
	struct td_arena *arena = &calls->names.arena;
	struct cpu *cpu =
		TD_NEED(td_arena_item(arena, &calls->cpus, buffer | (uint32_t)event->cpu, sizeof(*cpu)));
	struct thread *thread = TD_NEED(td_arena_item(
		arena, &calls->threads, buffer | ((uint32_t)event->pid ?: idle), sizeof(*thread)));
	struct td_call_line line = {
		.ts = event->ts, .cpu = event->cpu, .pid = event->pid, .dur = TD_UNKNOWN, .value = TD_UNKNOWN
	};
	const struct td_buffer_row *origin = td_model_buffer(calls->trace->types.model, event->buffer_id);
	line.ticks = origin && origin->ticks;
	line.comm = TD_NEED(keep(calls, td_shown_comm(event)));
	uint64_t undecided = cpu->undecided;
	decide(calls, cpu);
	if (cpu->pid != event->pid && cpu->comm) {
		const struct td_scope *scope = &calls->trace->scope;
		if (scope->pids.count || scope->comm) // others may have run in between
			cpu->comm = NULL;
		TD_TRY(switch_to(calls, cpu, line, event->pid, line.comm));
	}
	*cpu = (struct cpu){ event->pid, line.comm };
	line.depth = thread->depth;
	bool enters = td_is_call_entry(event->type);
	if (!enters && !td_is_call_return(event->type))
		return comment(calls, event, line, cpu) ?: flush(calls, MOST_WAITING_LINES);

	struct td_buf *name = &calls->text.text;
	td_buf_truncate(name, 0);
	td_put_kernel_address(&calls->kernel, number_of(event, "func", 0), false, name);
	TD_TRY(td_take(calls->kernel.error) ?: td_buf_check(name));
	line.depth = number_of(event, "depth", thread->depth - !enters);
	line.name = TD_NEED(keep(calls, name->data));
	TD_TRY(enters ? enter(calls, event, line, thread, cpu)
		      : leave(calls, event, line, thread, undecided));
	return flush(calls, MOST_WAITING_LINES);
}

struct td_error *td_calls_gap(struct td_calls *calls, const struct td_stored_gap *gap)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_put_gap(&text, gap);
	struct cpu *cpu = td_map_get(&calls->cpus, (uint64_t)gap->buffer_id << 40 | (uint32_t)gap->cpu);
	if (cpu) {
		decide(calls, cpu);
		cpu->comm = NULL;
	}
	const struct td_call_line line = {
		.ts = gap->ts, .cpu = gap->cpu, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN, TD_UNKNOWN
	};
	return add_line(calls, line, TD_LINE_LOST, &text);
}

struct td_error *td_calls_finish(struct td_calls *calls)
{
	return flush(calls, 0);
}

void td_calls_free(struct td_calls *calls)
{
	if (!calls)
		return;
	td_vec_each(line, &calls->waiting)
		free(line->text);
	td_map_each(slot, &calls->threads)
		td_vec_free(&((struct thread *)slot->value)->open);
	td_vec_free(&calls->waiting);
	td_map_free(&calls->threads);
	td_map_free(&calls->cpus);
	td_strings_free(&calls->names);
	td_buf_free(&calls->text.text);
	td_kernel_names_free(&calls->kernel);
	free(calls);
}
