/* ksym(), usym(), stack_text() and their kin. */
#include "sql/call.h"
#include "symbol/hex.h"
#include "symbol/resolver.h"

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

static int64_t optional_integer(const struct td_sql_call *call, int index)
{
	return td_sql_has_integer(call, index) ? sqlite3_value_int64(call->arguments[index]) : TD_SYMBOL_ANY;
}

/** "pid, addr[, ts]" */
static bool read_process_address(const struct td_sql_call *call, struct td_address *address)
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

static struct td_error *find_function(const struct td_sql_call *call, uint64_t *addr,
				      const struct td_ksym **function)
{
	*function = NULL;
	return read_address(call->arguments[0], addr)
		       ? td_resolver_function(call->shared->resolver, *addr, function)
		       : NULL;
}

static struct td_error *ksym(const struct td_sql_call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(call, &addr, &function));
	if (function)
		sqlite3_result_text(call->context, function->name, function->short_length ?: -1,
				    SQLITE_STATIC);
	return NULL;
}

static struct td_error *ksymoff(const struct td_sql_call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(call, &addr, &function));
	if (!function)
		return NULL;
	return give_made_text(call->context,
			      sqlite3_mprintf("%s+0x%x", function->name, (uint32_t)(addr - function->addr)));
}

static struct td_error *kmodule(const struct td_sql_call *call)
{
	uint64_t addr;
	const struct td_ksym *function;
	TD_TRY(find_function(call, &addr, &function));
	return give_text(call->context, function ? function->module : NULL);
}

static struct td_error *ksymaddr(const struct td_sql_call *call)
{
	const char *name = td_sql_text_at(call, 0);
	uint64_t addr, other;
	bool found = false, ambiguous = false;
	if (name)
		TD_TRY(td_resolver_address(call->shared->resolver, name, 0, &addr, &found));
	if (found)
		TD_TRY(td_resolver_address(call->shared->resolver, name, 1, &other, &ambiguous));
	return found && !ambiguous ? td_sql_give(call->context, td_integer((int64_t)addr)) : NULL;
}

static struct td_error *objfile(const struct td_sql_call *call)
{
	struct td_address address;
	const char *path = NULL;
	if (read_process_address(call, &address))
		TD_TRY(td_resolver_object(call->shared->resolver, &address, &path));
	return give_text(call->context, path);
}

/** "pid, addr[, ts]", or a kernel address alone. What is not an address has a location with nothing in it. */
static struct td_error *locate(const struct td_sql_call *call, const struct td_location **location)
{
	static const struct td_location nowhere;
	struct td_address address = { .pid = TD_SYMBOL_ANY, .ts = TD_SYMBOL_ANY };
	*location = &nowhere;
	bool valid = call->count == 1 ? read_address(call->arguments[0], &address.addr)
				      : read_process_address(call, &address);
	return valid ? td_resolver_locate(call->shared->resolver, &address, location) : NULL;
}

static struct td_error *objaddr(const struct td_sql_call *call)
{
	const struct td_location *location;
	TD_TRY(locate(call, &location));
	if (location->object && location->has_elf_addr)
		sqlite3_result_int64(call->context, (int64_t)location->elf_addr);
	return NULL;
}

static struct td_error *usym(const struct td_sql_call *call)
{
	const struct td_location *location;
	TD_TRY(locate(call, &location));
	return give_text(call->context, location->object ? location->function : NULL);
}

static struct td_error *srcline(const struct td_sql_call *call)
{
	const struct td_location *location;
	TD_TRY(locate(call, &location));
	if (!location->file || !location->line)
		return NULL;
	return give_made_text(call->context, sqlite3_mprintf("%s:%u", location->file, location->line));
}

static struct td_error *stack_text(const struct td_sql_call *call)
{
	int64_t id = optional_integer(call, 0);
	if (id == TD_SYMBOL_ANY)
		return NULL;
	const struct td_stack *stack;
	TD_TRY(td_resolver_stack(call->shared->resolver, id, optional_integer(call, 1),
				 optional_integer(call, 2), &stack));
	return give_text(call->context, stack->text);
}

static struct td_error *symbol_option(const struct td_sql_call *call)
{
	const char *name = td_sql_text_at(call, 0);
	const char *value = td_sql_text_at(call, 1);
	char number[sizeof("0123456789abcdef")];
	if (name && !strcmp(name, "kaslr") && sqlite3_value_type(call->arguments[1]) == SQLITE_INTEGER)
		value = sqlite3_snprintf(sizeof(number), number, "%llx",
					 sqlite3_value_int64(call->arguments[1]));
	TD_TRY(td_resolver_set_option(call->shared->resolver, name ?: "", value));
	sqlite3_result_value(call->context, call->arguments[1]);
	return NULL;
}

const struct td_sql_function td_address_functions[] = {
	{ "ksym", 1, 1, ksym, TD_SQL_READS_SYMBOLS },
	{ "ksymoff", 1, 1, ksymoff, TD_SQL_READS_SYMBOLS },
	{ "kmodule", 1, 1, kmodule, TD_SQL_READS_SYMBOLS },
	{ "ksymaddr", 1, 1, ksymaddr, TD_SQL_READS_SYMBOLS },
	{ "objfile", 2, 3, objfile, TD_SQL_READS_SYMBOLS },
	{ "objaddr", 2, 3, objaddr, TD_SQL_READS_FILES },
	{ "usym", 2, 3, usym, TD_SQL_READS_FILES },
	{ "srcline", 1, 3, srcline, TD_SQL_READS_FILES },
	{ "stack_text", 1, 3, stack_text, TD_SQL_READS_FILES },
	{ "symbol_option", 2, 2, symbol_option, TD_SQL_READS_FILES },
	{ 0 },
};
