#include "format/task_state.h"
#include "support/check.h"

static const char linux_3[] =
	"print fmt: \"%s%s\", REC->prev_state & (1024-1) ? __print_flags(REC->prev_state "
	"& (1024-1), \"|\", { 1, \"S\"} , { 2, \"D\" }, { 4, \"T\" }, { 8, \"t\" }, "
	"{ 16, \"Z\" }, { 32, \"X\" }, { 64, \"x\" }, { 128, \"K\" }, { 256, \"W\" }, "
	"{ 512, \"P\" }) : \"R\"";
static const char linux_4_9[] =
	"__print_flags(REC->prev_state & (4096-1), \"|\", { 1, \"S\"} , { 2, \"D\" }, "
	"{ 128, \"K\" }, { 1024, \"N\" })";
static const char linux_6[] =
	"__print_flags(REC->prev_state & 0xff, \"|\", { 0x01, \"S\" }, { 0x02, \"D\" }, "
	"{ 0x04, \"T\" }, { 0x08, \"t\" }, { 0x10, \"X\" }, { 0x20, \"Z\" }, "
	"{ 0x40, \"P\" }, { 0x00000080, \"I\" })";

static struct td_bytes bytes_of(const char *text)
{
	return (struct td_bytes){ (const uint8_t *)text, strlen(text) };
}

/* The states of @values, separated by spaces. */
static const char *decode(const struct td_task_states *states, const char *comm, const char *values)
{
	static char text[128];
	size_t size = 0;
	for (char *end; *values; values = end) {
		struct td_task_state state =
			td_task_state_decode(states, strtoull(values, &end, 0), bytes_of(comm));
		size += snprintf(text + size, sizeof(text) - size, " %c%s", state.letter,
				 state.preempted ? "+" : "");
	}
	return text + 1;
}

Test(task_state, letters_come_from_the_format)
{
	struct td_task_states states;
	td_task_states_init(&states, linux_3);
	cr_assert_str_eq(decode(&states, "a", "0 1 2 16 32 64 130 132 256 512 1024"),
			 "R S D Z X X D T W P R+");
	td_task_states_init(&states, linux_4_9);
	cr_assert_str_eq(decode(&states, "a", "1026 2048 4096 4"), "I R+ R+ ?");
	td_task_states_init(&states, linux_6);
	cr_assert_str_eq(decode(&states, "a", "0 1 2 4 8 16 32 64 128 256"), "R S D T t X Z P I R+");
}

Test(task_state, a_useless_format_gives_todays_letters)
{
	const char *const formats[] = { NULL, "", "__print_flags({",
					"__print_flags({ 3, \"S\" }, { 0x100000, \"D\" }, { 1, \"" };
	for (size_t i = 0; i < td_countof(formats); i++) {
		struct td_task_states states;
		td_task_states_init(&states, formats[i]);
		cr_assert_str_eq(decode(&states, "a", "1 2 128 256 0xffffffffffffffff"), "S D I R+ R+");
	}
}

Test(task_state, ordinals_show_in_their_values)
{
	struct td_task_states states;
	td_task_states_init(&states, linux_6);
	cr_assert_not(td_task_states_learn(&states, 0, 0, bytes_of("swapper/0")));
	cr_assert_not(td_task_states_learn(&states, 8, 7, bytes_of("debugged")));
	cr_assert_str_eq(decode(&states, "a", "8"), "t");
	cr_assert(td_task_states_learn(&states, 8, 7, bytes_of("kworker/0:1")));
	cr_assert_str_eq(decode(&states, "a", "0 1 2 3 4 5 6 7 8 256 4096"), "R S D T t X Z P I R+ R+");
}

Test(task_state, shifted_bits_show_in_the_idle_thread)
{
	struct td_task_states states;
	td_task_states_init(&states, linux_6);
	td_task_states_learn(&states, 1, 0, bytes_of("swapper/0"));
	td_task_states_learn(&states, 2, 7, bytes_of("a"));
	cr_assert_str_eq(decode(&states, "a", "1 2 4 32 64 256"), "R S D X Z R+");
	cr_assert_str_eq(decode(&states, "rcu_sched", "256"), "I");
}
