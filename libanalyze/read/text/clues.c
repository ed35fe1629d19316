/* What a text lets on, without saying it, about the machine and about the program that printed it. */
#include "read/text/text.h"

#include <fnmatch.h>

enum {
	NOT_TELLING = -1, // other architectures have the same number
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

/* Only trace-cmd's letters from before 4.14, used for a later kernel, make a W of a thread that rests. */
static bool shows_old_letters(const struct td_body *body)
{
	struct td_chars state = td_body_value(body, "prev_state")->text;
	return td_chars_are(state, "W") && state.at[-1] != '=';
}

void td_text_learn(struct td_text_trace *text, struct td_text_thread *thread, const struct td_body *body)
{
	if (!body->known)
		return;
	bool is_exec = td_chars_are(body->name, "sched_process_exec");
	if (td_chars_are(body->name, "sys_enter"))
		thread->syscall = td_body_value(body, "id")->number;
	else if (td_chars_are(body->name, "sys_exit") || td_chars_are(body->name, "signal_deliver"))
		thread->syscall = 0;
	else if (td_chars_are(body->name, "sched_switch"))
		text->swaps_dead_states |= shows_old_letters(body);
	else if (is_exec || td_chars_are(body->name, "sched_process_exit"))
		learn_from_call(&text->trace->info, is_exec, thread->syscall);
}
