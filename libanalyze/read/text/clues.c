/* What a text lets on, without saying it, about the machine and about the program that printed it. */
#include "read/text/text.h"

#include <fnmatch.h>

enum {
	NOT_TELLING = -1, // other architectures have the same number
	TRACECONV_EVENTS = 30624,
};

/* Where two have the same system calls, the first name picks the table. */
static const struct {
	const char *architecture;
	int64_t execve, exit_group;
	const char *release; // a glob for the names of distributions' kernels, or NULL
} clues[] = {
	{ "x86_64", 59, 231, "*-amd64" },	{ "x86_64", 59, 231, "*.x86_64*" },
	{ "aarch64 or riscv64", 221, 94 },	{ "aarch64", 221, 94, "*-arm64" },
	{ "aarch64", 221, 94, "*.aarch64*" },	{ "ppc64 or ppc", NOT_TELLING, 234 },
	{ "i686", NOT_TELLING, 252, "*-686*" },
};

void td_text_learn_release(struct td_trace_info *info)
{
	for (size_t i = 0; i < td_countof(clues) && !info->architecture; i++)
		if (clues[i].release && !fnmatch(clues[i].release, info->kernel, 0))
			info->architecture = clues[i].architecture;
}

/* A thread has just executed a program, or exited, within the system call @number. */
static void learn_from_call(struct td_trace_info *info, bool is_exec, int64_t number)
{
	for (size_t i = 0; i < td_countof(clues) && !info->architecture && number > 0; i++)
		if (number == (is_exec ? clues[i].execve : clues[i].exit_group))
			info->architecture = clues[i].architecture;
}

/*
 * A switch belongs to the thread that leaves. HarmonyOS heads it with the one that comes in, and gives its
 * idle threads real pids in heads. perf has no pid for a thread that exits.
 */
static void learn_from_switch(struct td_text_trace *text, struct td_text_cpu *cpu,
			      struct td_text_thread *thread, struct td_head *head, struct td_body *body)
{
	struct td_printed *state = td_body_value(body, "prev_state");
	int64_t prev = td_body_value(body, "prev_pid")->number,
		next = td_body_value(body, "next_pid")->number;
	struct td_chars prev_comm = td_body_value(body, "prev_comm")->text;
	state->number = td_state_note(&text->states, state->number, state->text, prev, prev_comm);
	text->has_switches = true;
	if (prev < 0 || prev > TD_MAX_TEXT_PID || next < 0 || next > TD_MAX_TEXT_PID)
		return;
	if (head->printer != TD_BY_GRAPH)
		cpu->current_pid = (int32_t)next;
	if (head->pid == prev)
		return;
	if (thread && thread->pid && thread->pid != next && thread->comm && (!prev || !next) &&
	    td_chars_are(next ? prev_comm : td_body_value(body, "next_comm")->text, thread->comm->text))
		thread->is_idle = text->has_idle_pids = true;
	if (!thread || thread->is_idle || thread->pid == next)
		head->pid = (int32_t)prev;
}

static void learn_from_thread(struct td_trace_info *info, struct td_text_thread *thread,
			      const struct td_body *body)
{
	bool is_exec = td_chars_are(body->name, "sched_process_exec");
	if (td_chars_are(body->name, "sys_enter"))
		thread->syscall = td_body_value(body, "id")->number;
	else if (td_chars_are(body->name, "sys_exit") || td_chars_are(body->name, "signal_deliver"))
		thread->syscall = 0;
	else if (is_exec || td_chars_are(body->name, "sched_process_exit"))
		learn_from_call(info, is_exec, thread->syscall);
}

struct td_error *td_text_learn(struct td_text_trace *text, struct td_text_cpu *cpu,
			       struct td_text_thread *thread, struct td_head *head, struct td_body *body)
{
	if (td_chars_are(body->name, "sched_switch"))
		learn_from_switch(text, cpu, thread, head, body);
	else if (thread)
		learn_from_thread(&text->trace->info, thread, body);
	// The thread that a wakeup tracer follows may head no line.
	const struct td_printed *comm =
		td_chars_are(body->name, "wakeup") ? td_body_value(body, "next_comm") : NULL;
	uint64_t pid = comm ? td_body_value(body, "next_pid")->number : 0;
	return pid && pid <= TD_MAX_TEXT_PID ? td_text_note_thread(text, (int32_t)pid, comm->text, 0, &thread)
					     : NULL;
}

/* It prints one header whatever the trace holds, and no flag. */
bool td_text_is_from_traceconv(const struct td_text_trace *text)
{
	return text->header.kept == TRACECONV_EVENTS && text->header.written == TRACECONV_EVENTS &&
	       !text->has_flags_set;
}

/* A kernel switches threads with interrupts off. */
bool td_text_has_real_flags(const struct td_text_trace *text)
{
	return text->has_flags_set || !text->has_switches;
}
