/* syscall_name(nr[, machine]), errno_name(n): numbers whose names depend on the traced machine. */
#include "format/syscall_name.h"
#include "model/facts.h"
#include "sql/functions.h"

#include <errno.h>
#include <fnmatch.h>

enum {
	CACHED_SYSCALLS = 512,
	GENERIC_ENOSYS = 38, // tells whether this machine has the generic numbers
	FIRST_KERNEL_ERRNO = 512,
};

/* Read from meta at first use. Each function has its own. */
struct machine {
	enum {
		UNREAD,
		BEING_READ,
		READ
	} state;
	char name[32];
	char syscalls_of[32]; // another machine where a 64-bit kernel ran 32-bit programs
	bool big_endian;
	struct {
		uint32_t architecture;
		int64_t number;
		struct td_syscall_name name;
	} syscalls[CACHED_SYSCALLS];
};

static struct td_error *read_meta(sqlite3 *sqlite, struct machine *machine)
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

/* NULL if the function has failed. */
static struct machine *traced_machine(sqlite3_context *context)
{
	struct machine *machine = sqlite3_user_data(context);
	if (machine->state != UNREAD) // a meta that is a view on these functions must not recurse
		return machine;
	machine->state = BEING_READ;
	struct td_error *error = read_meta(sqlite3_context_db_handle(context), machine);
	machine->state = error ? UNREAD : READ;
	if (!error)
		return machine;
	td_sql_fail(context, td_error_wrap(error, "cannot tell which machine was traced"));
	return NULL;
}

static void result_syscall(sqlite3_context *context, struct machine *cache, uint32_t architecture,
			   sqlite3_value *argument)
{
	if (sqlite3_value_numeric_type(argument) != SQLITE_INTEGER)
		return;
	int64_t number = sqlite3_value_int64(argument);
	typeof(&cache->syscalls[0]) slot = &cache->syscalls[(uint64_t)number % CACHED_SYSCALLS];
	if (slot->architecture != architecture || slot->number != number)
		*slot = (typeof(*slot)){ architecture, number, td_syscall_name(architecture, number) };
	if (*slot->name.text)
		sqlite3_result_text(context, slot->name.text, -1, SQLITE_TRANSIENT);
}

static void syscall_name(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	struct machine *machine = traced_machine(context);
	if (machine)
		result_syscall(context, machine,
			       td_syscall_architecture(machine->syscalls_of, machine->big_endian),
			       arguments[0]);
}

static void syscall_name_on(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	const char *name = (const char *)sqlite3_value_text(arguments[1]);
	uint32_t architecture = td_syscall_architecture(name, false);
	if (architecture)
		result_syscall(context, sqlite3_user_data(context), architecture, arguments[0]);
	else if (name)
		td_sql_fail(context, td_error_new(TD_E_INVALID,
						  "syscall_name() does not know the machine '%s': "
						  "write it as uname -m does",
						  name));
}

/* These took their numbers past ERANGE from other Unixes; the rest share the kernel's generic ones. */
static bool has_own_errnos(const char *machine)
{
	return fnmatch("@(alpha|mips|parisc|sparc)*", machine, FNM_EXTMATCH) == 0;
}

static const char *name_of_errno(const struct machine *machine, int64_t number)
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

static void errno_name(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	const struct machine *machine = traced_machine(context);
	int64_t number = sqlite3_value_int64(arguments[0]);
	if (machine && number != INT64_MIN)
		sqlite3_result_text(context, name_of_errno(machine, llabs(number)), -1, SQLITE_STATIC);
}

static struct td_error *add(sqlite3 *sqlite, const char *name, int count,
			    void (*call)(sqlite3_context *, int, sqlite3_value **))
{
	struct machine *machine = TD_NEED(calloc(1, sizeof(*machine)));
	int status =
		sqlite3_create_function_v2(sqlite, name, count, TD_SQL_PURE, machine, call, NULL, NULL, free);
	return status ? td_error_sqlite(sqlite) : NULL;
}

struct td_error *td_sql_register_kernel_names(sqlite3 *sqlite)
{
	TD_TRY(add(sqlite, "syscall_name", 1, syscall_name));
	TD_TRY(add(sqlite, "syscall_name", 2, syscall_name_on));
	return add(sqlite, "errno_name", 1, errno_name);
}
