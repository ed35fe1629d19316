/* ksym(), usym(), stack_text() and their kin. */
#include "sql/functions.h"
#include "symbol/hex.h"
#include "symbol/resolver.h"

/** A view or a trigger in someone else's database must not make us read files. */
#define READS_FILES (SQLITE_UTF8 | SQLITE_DIRECTONLY)

/** One for a connection, shared by all of these functions. */
struct shared {
	struct td_resolver *resolver;
	unsigned users;
	bool busy;
};

struct call {
	sqlite3_context *context;
	int count;
	sqlite3_value **arguments;
};

struct function {
	const char *name;
	int least, most; // arguments
	int flags;
	struct td_error *(*run)(struct td_resolver *resolver, const struct call *call); // no result is NULL
};

struct binding {
	struct shared *shared;
	const struct function *function;
};

/** False for what is no address. */
static bool read_address(sqlite3_value *value, uint64_t *addr)
{
	int type = sqlite3_value_type(value);
	if (type == SQLITE_INTEGER) {
		*addr = sqlite3_value_int64(value);
		return true;
	}
	const char *text = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
	return text && td_hex_parse(text, addr);
}

static int64_t optional_integer(const struct call *call, int index)
{
	bool given =
		index < call->count && sqlite3_value_numeric_type(call->arguments[index]) == SQLITE_INTEGER;
	return given ? sqlite3_value_int64(call->arguments[index]) : TD_SYMBOL_ANY;
}

/** "pid, addr[, ts]" */
static bool read_process_address(const struct call *call, struct td_address *address)
{
	*address = (struct td_address){ .pid = optional_integer(call, 0), .ts = optional_integer(call, 2) };
	return address->pid != TD_SYMBOL_ANY && read_address(call->arguments[1], &address->addr);
}

/** @text is the resolver's, which lasts as long as the connection. */
static struct td_error *give_text(sqlite3_context *context, const char *text)
{
	if (text)
		sqlite3_result_text(context, text, -1, SQLITE_STATIC);
	return NULL;
}

/** Takes @text, which is from sqlite3_mprintf(). */
static struct td_error *give_made_text(sqlite3_context *context, char *text)
{
	if (!text)
		return td_error_nomem();
	sqlite3_result_text(context, text, -1, sqlite3_free);
	return NULL;
}

static struct td_error *find_function(struct td_resolver *resolver, sqlite3_value *argument, uint64_t *addr,
				      const struct td_ksym **function)
{
	*function = NULL;
	return read_address(argument, addr) ? td_resolver_function(resolver, *addr, function) : NULL;
}

static struct td_error *ksym(struct td_resolver *resolver, const struct call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(resolver, call->arguments[0], &addr, &function));
	if (function)
		sqlite3_result_text(call->context, function->name, function->short_length ?: -1,
				    SQLITE_STATIC);
	return NULL;
}

static struct td_error *ksymoff(struct td_resolver *resolver, const struct call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(resolver, call->arguments[0], &addr, &function));
	if (!function)
		return NULL;
	return give_made_text(call->context,
			      sqlite3_mprintf("%s+0x%x", function->name, (uint32_t)(addr - function->addr)));
}

static struct td_error *kmodule(struct td_resolver *resolver, const struct call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(resolver, call->arguments[0], &addr, &function));
	return give_text(call->context, function ? function->module : NULL);
}

static struct td_error *ksymaddr(struct td_resolver *resolver, const struct call *call)
{
	const char *name = (const char *)sqlite3_value_text(call->arguments[0]);
	uint64_t addr, other;
	bool found = false, ambiguous = false;
	if (name)
		TD_TRY(td_resolver_address(resolver, name, 0, &addr, &found));
	if (found)
		TD_TRY(td_resolver_address(resolver, name, 1, &other, &ambiguous));
	if (found && !ambiguous)
		sqlite3_result_int64(call->context, (int64_t)addr);
	return NULL;
}

static struct td_error *objfile(struct td_resolver *resolver, const struct call *call)
{
	struct td_address address;
	const char *path = NULL;
	if (read_process_address(call, &address))
		TD_TRY(td_resolver_object(resolver, &address, &path));
	return give_text(call->context, path);
}

/** "pid, addr[, ts]", or a kernel address alone. What is not an address has a location with nothing in it. */
static struct td_error *locate(struct td_resolver *resolver, const struct call *call,
			       const struct td_location **location)
{
	static const struct td_location nowhere;
	struct td_address address = { .pid = TD_SYMBOL_ANY, .ts = TD_SYMBOL_ANY };
	*location = &nowhere;
	bool valid = call->count == 1 ? read_address(call->arguments[0], &address.addr)
				      : read_process_address(call, &address);
	return valid ? td_resolver_locate(resolver, &address, location) : NULL;
}

static struct td_error *objaddr(struct td_resolver *resolver, const struct call *call)
{
	const struct td_location *location;
	TD_TRY(locate(resolver, call, &location));
	if (location->object && location->has_elf_addr)
		sqlite3_result_int64(call->context, (int64_t)location->elf_addr);
	return NULL;
}

static struct td_error *usym(struct td_resolver *resolver, const struct call *call)
{
	const struct td_location *location;
	TD_TRY(locate(resolver, call, &location));
	return give_text(call->context, location->object ? location->function : NULL);
}

static struct td_error *srcline(struct td_resolver *resolver, const struct call *call)
{
	const struct td_location *location;
	TD_TRY(locate(resolver, call, &location));
	if (!location->file || !location->line)
		return NULL;
	return give_made_text(call->context, sqlite3_mprintf("%s:%u", location->file, location->line));
}

static struct td_error *stack_text(struct td_resolver *resolver, const struct call *call)
{
	int64_t id = optional_integer(call, 0);
	if (id == TD_SYMBOL_ANY)
		return NULL;
	const struct td_stack *stack;
	TD_TRY(td_resolver_stack(resolver, id, optional_integer(call, 1), optional_integer(call, 2), &stack));
	return give_text(call->context, stack->text);
}

static struct td_error *symbol_option(struct td_resolver *resolver, const struct call *call)
{
	const char *name = (const char *)sqlite3_value_text(call->arguments[0]);
	const char *value = (const char *)sqlite3_value_text(call->arguments[1]);
	char number[sizeof("0123456789abcdef")];
	if (name && !strcmp(name, "kaslr") && sqlite3_value_type(call->arguments[1]) == SQLITE_INTEGER)
		value = sqlite3_snprintf(sizeof(number), number, "%llx",
					 sqlite3_value_int64(call->arguments[1]));
	TD_TRY(td_resolver_set_option(resolver, name ?: "", value));
	sqlite3_result_value(call->context, call->arguments[1]);
	return NULL;
}

static const struct function functions[] = {
	{ "ksym", 1, 1, TD_SQL_PURE, ksym },
	{ "ksymoff", 1, 1, TD_SQL_PURE, ksymoff },
	{ "kmodule", 1, 1, TD_SQL_PURE, kmodule },
	{ "ksymaddr", 1, 1, TD_SQL_PURE, ksymaddr },
	{ "objfile", 2, 3, TD_SQL_PURE, objfile },
	{ "objaddr", 2, 3, READS_FILES, objaddr },
	{ "usym", 2, 3, READS_FILES, usym },
	{ "srcline", 1, 3, READS_FILES, srcline },
	{ "stack_text", 1, 3, READS_FILES, stack_text },
	{ "symbol_option", 2, 2, READS_FILES, symbol_option },
};

static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const struct binding *binding = sqlite3_user_data(context);
	struct shared *shared = binding->shared;
	// A database could make kernel_symbol a view that calls ksym().
	if (td_unlikely(shared->busy)) {
		sqlite3_result_error(context, "the tables of symbols may not call the address functions", -1);
		return;
	}
	shared->busy = true;
	struct td_error *error =
		binding->function->run(shared->resolver, &(struct call){ context, count, arguments });
	shared->busy = false;
	if (error)
		td_sql_fail(context, error);
}

static void release_shared(struct shared *shared)
{
	if (!shared || --shared->users)
		return;
	td_resolver_free(shared->resolver);
	free(shared);
}

TD_DEFINE_DROP(shared, struct shared, release_shared)

static void release_binding(void *binding)
{
	release_shared(((struct binding *)binding)->shared);
	free(binding);
}

static struct td_error *add_function(sqlite3 *sqlite, struct shared *shared, const struct function *function,
				     int count)
{
	struct binding *binding = malloc(sizeof(*binding));
	if (!binding)
		return td_error_nomem();
	*binding = (struct binding){ shared, function };
	shared->users++;
	int status = sqlite3_create_function_v2(sqlite, function->name, count, function->flags, binding,
						dispatch, NULL, NULL, release_binding);
	return status == SQLITE_OK ? NULL : td_error_sqlite(sqlite);
}

struct td_error *td_sql_register_addresses(sqlite3 *sqlite, const struct td_observer *observer,
					   struct td_resolver **resolver)
{
	td_scoped(shared) struct shared *shared = TD_NEED(calloc(1, sizeof(*shared)));
	shared->users = 1;
	TD_TRY(td_resolver_new(sqlite, observer, &shared->resolver));
	for (size_t i = 0; i < td_countof(functions); i++)
		for (int count = functions[i].least; count <= functions[i].most; count++)
			TD_TRY(add_function(sqlite, shared, &functions[i], count));
	if (resolver)
		*resolver = shared->resolver;
	return NULL;
}
