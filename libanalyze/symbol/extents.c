/* Which of a kernel's symbols are functions, how far each reaches, and which name of an address is shown. */
#include "base/text.h"
#include "symbol/kallsyms.h"

enum {
	// A wider space between two symbols is a hole in the address space, not one function.
	LARGEST_FUNCTION = 128 * 1024,
	// What a function before a hole is given. Code ends on a page boundary and a guard page follows, so
	// this never reaches into code that kallsyms does not list.
	LAST_FUNCTION = 4096,
};

/** Where the kernel proper has no code. Recent kernels give their data the letter of code. */
struct text_bounds {
	uint64_t text_end, init_start, init_end;
};

static bool has_code_type(const struct td_ksym *symbol)
{
	char type = (char)(symbol->type | 0x20);
	return type == 't' || type == 'w';
}

static bool is_padding(const char *name)
{
	return name[0] == '_' && (td_starts_with(name, "__pfx_") || td_starts_with(name, "__cfi_"));
}

static bool ends_with(const char *name, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);
	return length >= size && !memcmp(name + length - size, suffix, size);
}

/** Whether the linker script made this name, for the edge of a section. */
static bool is_marker(const char *name)
{
	if (name[0] != '_')
		return false;
	size_t length = strlen(name);
	if (ends_with(name, length, "text"))
		return !strcmp(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_etext") ||
		       !strcmp(name, "_sinittext") || !strcmp(name, "_einittext") ||
		       ends_with(name, length, "__text");
	if (ends_with(name, length, "_start"))
		return ends_with(name, length, "_text_start") || ends_with(name, length, "_thunk_start");
	if (ends_with(name, length, "_end"))
		return ends_with(name, length, "_text_end") || ends_with(name, length, "_thunk_end") ||
		       !strcmp(name, "__init_end");
	return ends_with(name, length, "_begin") && !strcmp(name, "__init_begin");
}

static struct text_bounds find_text_bounds(const struct td_kallsyms *table)
{
	struct text_bounds bounds = { .text_end = UINT64_MAX };
	td_vec_each(symbol, &table->symbols) {
		const char *name = symbol->name;
		if (name[0] != '_' || name[1] == '_' || symbol->module)
			continue;
		if (!strcmp(name, "_etext"))
			bounds.text_end = symbol->addr;
		else if (!strcmp(name, "_sinittext"))
			bounds.init_start = symbol->addr;
		else if (!strcmp(name, "_einittext"))
			bounds.init_end = symbol->addr;
	}
	return bounds;
}

static bool is_function(const struct td_ksym *symbol, const struct text_bounds *bounds)
{
	bool in_text = symbol->module || symbol->addr < bounds->text_end ||
		       (symbol->addr >= bounds->init_start && symbol->addr < bounds->init_end);
	return has_code_type(symbol) && (symbol->size || (in_text && !is_marker(symbol->name)));
}

/** @next is the first symbol at a higher address, or NULL. */
static uint32_t function_size(const struct td_ksym *function, const struct td_ksym *next)
{
	uint64_t room = (next ? next->addr : UINT64_MAX) - function->addr;
	if (function->size)
		return td_min(room, function->size);
	if (next && room <= LARGEST_FUNCTION && !td_text_compare(function->module, next->module))
		return room;
	return td_min(room, LAST_FUNCTION);
}

/** Of the @count names of one address, the kernel prints the first; we take the first function. */
static void settle_address(struct td_ksym *names, size_t count, const struct td_ksym *next,
			   const struct text_bounds *bounds)
{
	size_t first = 0;
	while (first < count && !is_function(&names[first], bounds))
		first++;
	uint32_t size = first < count ? function_size(&names[first], next) : 0;
	if (first && first < count) {
		struct td_ksym function = names[first];
		memmove(names + 1, names, first * sizeof(*names));
		names[0] = function;
	}
	for (size_t i = 0; i < count; i++) {
		names[i].alias = i;
		names[i].size = i ? 0 : size;
	}
}

void td_extents_assign(struct td_kallsyms *table)
{
	struct text_bounds bounds = find_text_bounds(table);
	struct td_ksym *symbols = table->symbols.at;
	size_t count = table->symbols.count, kept = 0;
	for (size_t at = 0; at < count;) {
		size_t first = kept;
		for (uint64_t addr = symbols[at].addr; at < count && symbols[at].addr == addr; at++)
			if (!is_padding(symbols[at].name) && kept - first <= UINT16_MAX)
				symbols[kept++] = symbols[at];
		settle_address(symbols + first, kept - first, at < count ? symbols + at : NULL, &bounds);
	}
	table->symbols.count = kept;
}
