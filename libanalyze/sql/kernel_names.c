/* syscall_name(nr[, machine]), errno_name(n): numbers whose names depend on the traced machine. */
#include "format/syscall_name.h"
#include "model/facts.h"
#include "sql/call.h"

#include <errno.h>
#include <fnmatch.h>

enum {
	CACHED_SYSCALLS = 512,
	GENERIC_ENOSYS = 38, // tells whether this machine has the generic numbers
	FIRST_KERNEL_ERRNO = 512,
};

/* It is read from meta at the first use. */
struct td_traced_machine {
	bool is_read;
	char name[32];
	char syscalls_of[32]; // another machine where a 64-bit kernel ran 32-bit programs
	bool big_endian;
	struct {
		uint32_t architecture;
		int64_t number;
		struct td_syscall_name name;
	} syscalls[CACHED_SYSCALLS];
};

static struct td_error *read_meta(sqlite3 *sqlite, struct td_traced_machine *machine)
{
	td_scoped(buf) struct td_buf name = { 0 };
	td_scoped(buf) struct td_buf programs = { 0 };
	td_scoped(buf) struct td_buf byte_order = { 0 };
	TD_TRY(td_meta_text(sqlite, "architecture", &name));
	TD_TRY(td_meta_text(sqlite, "syscall_architecture", &programs));
	TD_TRY(td_meta_text(sqlite, "byte_order", &byte_order));
	snprintf(machine->name, sizeof(machine->name), "%s", td_buf_text(&name));
	snprintf(machine->syscalls_of, sizeof(machine->syscalls_of), "%s",
		 td_buf_text(programs.size ? &programs : &name));
	machine->big_endian = strcmp(td_buf_text(&byte_order), "big") == 0;
	return NULL;
}

static struct td_error *read_machine(const struct td_sql_call *call, struct td_traced_machine *machine)
{
	if (machine->is_read)
		return NULL;
	machine->is_read = true; // first, since meta could be a view that calls these functions
	struct td_error *error = read_meta(sqlite3_context_db_handle(call->context), machine);
	machine->is_read = !error;
	return td_error_wrap(error, "cannot tell which machine was traced");
}

/* NULL when out of memory. */
static struct td_traced_machine *machine_of(struct td_sql_shared *shared)
{
	return shared->machine = shared->machine ?: td_arena_alloc(&shared->arena, sizeof(*shared->machine));
}

static struct td_error *syscall_name(const struct td_sql_call *call)
{
	struct td_traced_machine *machine = TD_NEED(machine_of(call->shared));
	TD_TRY(call->count == 1 ? read_machine(call, machine) : NULL);
	const char *given = call->count == 1 ? NULL : td_sql_text_at(call, 1);
	uint32_t architecture = call->count == 1
					? td_syscall_architecture(machine->syscalls_of, machine->big_endian)
					: td_syscall_architecture(given, false);
	if (given && !architecture)
		return td_error_new(
			TD_E_INVALID,
			"syscall_name() does not know the machine '%s': write it as uname -m does", given);
	if (!architecture || !td_sql_has_integer(call, 0))
		return NULL;
	int64_t number = sqlite3_value_int64(call->arguments[0]);
	typeof(&machine->syscalls[0]) slot = &machine->syscalls[(uint64_t)number % CACHED_SYSCALLS];
	if (slot->architecture != architecture || slot->number != number)
		*slot = (typeof(*slot)){ architecture, number, td_syscall_name(architecture, number) };
	return *slot->name.text ? td_sql_give(call->context, td_text(slot->name.text)) : NULL;
}

/* These took their numbers past ERANGE from other Unixes; the rest share the kernel's generic ones. */
static bool has_own_errnos(const char *machine)
{
	return fnmatch("@(alpha|mips|parisc|sparc)*", machine, FNM_EXTMATCH) == 0;
}

static const char *name_of_errno(const struct td_traced_machine *machine, int64_t number)
{
	// A trace shows these before the kernel restarts the call, or turns them into EINTR.
	static const char *const kernel_only[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						   "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	if (number >= FIRST_KERNEL_ERRNO)
		return (uint64_t)number - FIRST_KERNEL_ERRNO < td_countof(kernel_only)
			       ? kernel_only[number - FIRST_KERNEL_ERRNO]
			       : NULL;
	bool shared = number <= ERANGE || (ENOSYS == GENERIC_ENOSYS && !has_own_errnos(machine->name));
	return number > 0 && shared ? strerrorname_np((int)number) : NULL;
}

static struct td_error *errno_name(const struct td_sql_call *call)
{
	struct td_traced_machine *machine = TD_NEED(machine_of(call->shared));
	TD_TRY(read_machine(call, machine));
	int64_t number = sqlite3_value_int64(call->arguments[0]);
	return number == INT64_MIN
		       ? NULL
		       : td_sql_give(call->context, td_text(name_of_errno(machine, llabs(number))));
}

const struct td_sql_function td_kernel_name_functions[] = {
	{ "syscall_name", 1, 2, syscall_name },
	{ "errno_name", 1, 1, errno_name },
	{ 0 },
};
