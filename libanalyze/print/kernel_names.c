#include "print/kernel_names.h"

#include "base/text.h"
#include "model/kernel_memory.h"

#include <inttypes.h>

static bool succeeds(struct td_kernel_names *names, struct td_error *error)
{
	if (names->error)
		td_error_free(error);
	else
		names->error = error;
	return !error;
}

/* The nearest symbol at any distance, as trace-cmd takes it, is too often a wrong one. */
static bool put_symbol(void *context, uint64_t addr, bool with_offset, struct td_buf *out)
{
	struct td_kernel_names *names = context;
	const struct td_ksym *function;
	if (!succeeds(names, td_resolver_function(names->resolver, addr, &function)))
		return false;
	const char *name = function ? function->name : NULL;
	if (!name && !(addr && succeeds(names, td_model_symbol_at(names->model, addr, &name)) && name))
		return false;
	td_buf_puts(out, name);
	if (with_offset)
		td_buf_printf(out, "+0x%" PRIx64, function ? addr - function->addr : 0);
	return true;
}

void td_put_kernel_address(struct td_kernel_names *names, uint64_t addr, bool with_offset, struct td_buf *out)
{
	static const char no_offset[] = "+0x0";
	if (!put_symbol(names, addr, with_offset, out))
		td_buf_printf(out, "0x%" PRIx64, addr);
	else if (with_offset && !out->failed && strcmp(strrchr(out->data, '+'), no_offset) == 0)
		td_buf_truncate(out, out->size - strlen(no_offset));
}

static bool address_of(void *context, const char *name, uint64_t *addr)
{
	struct td_kernel_names *names = context;
	uint64_t *kept = td_map_get(&names->variables, (uintptr_t)name);
	if (kept)
		return (*addr = *kept);
	bool found;
	if (!succeeds(names, td_resolver_address(names->resolver, name, 0, addr, &found)))
		return false;
	kept = td_arena_item(&names->addresses, &names->variables, (uintptr_t)name, sizeof(*kept));
	if (kept && found)
		*kept = *addr;
	return found;
}

static const char *string_at(void *context, uint64_t addr)
{
	struct td_kernel_names *names = context;
	const char *stored;
	if (!succeeds(names, td_model_string_at(names->model, addr, &stored)) || !stored)
		return NULL;
	td_buf_truncate(&names->string, 0);
	td_text_restore(&names->string, stored, strlen(stored));
	return succeeds(names, td_buf_check(&names->string)) ? td_buf_text(&names->string) : NULL;
}

struct td_kernel_memory td_kernel_names_memory(struct td_kernel_names *names)
{
	return (struct td_kernel_memory){ put_symbol, address_of, string_at, names };
}

void td_kernel_names_free(struct td_kernel_names *names)
{
	td_arena_free(&names->addresses);
	td_map_free(&names->variables);
	td_buf_free(&names->string);
	td_error_free(td_take(names->error));
}
