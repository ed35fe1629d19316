/* A resolver's life, its options, and the small reads that its parts share. */
#include "symbol/hex.h"
#include "symbol/state.h"

#include <sys/stat.h>

static void free_symbols(struct td_symbols *symbols)
{
	while (symbols) {
		td_symbols_free_processes(symbols);
		td_symbols_free_files(symbols);
		td_kernel_free(&symbols->kernel);
		td_map_free(&symbols->chunks);
		td_map_free(&symbols->kernel_locations);
		td_map_free(&symbols->unknown_locations);
		td_map_free(&symbols->stacks);
		td_map_free(&symbols->user_stacks);
		td_strings_free(&symbols->stack_keys);
		td_arena_free(&symbols->arena);
		td_scoped(free) struct td_symbols *done = symbols;
		symbols = symbols->earlier;
	}
}

TD_DEFINE_DROP(symbols, struct td_symbols, free_symbols)

static struct td_symbols *new_symbols(sqlite3 *sqlite, const struct td_observer *observer)
{
	struct td_symbols *symbols = calloc(1, sizeof(*symbols));
	if (!symbols)
		return NULL;
	symbols->sqlite = sqlite;
	symbols->observer = observer;
	symbols->options.size = sizeof(symbols->options);
	symbols->search = (struct td_search){ &symbols->options, observer };
	return symbols;
}

struct td_error *td_resolver_new(sqlite3 *sqlite, const struct td_observer *observer,
				 struct td_resolver **resolver)
{
	td_scoped(free) struct td_resolver *fresh = calloc(1, sizeof(*fresh));
	if (!fresh || !(fresh->symbols = new_symbols(sqlite, &fresh->observer)))
		return td_error_nomem();
	if (observer)
		fresh->observer = *observer;
	*resolver = td_take(fresh);
	return NULL;
}

void td_resolver_free(struct td_resolver *resolver)
{
	if (resolver)
		free_symbols(resolver->symbols);
	free(resolver);
}

static struct td_error *keep_text(struct td_arena *arena, const char **text)
{
	return !*text || (*text = td_arena_copy(arena, *text, strlen(*text))) ? NULL : td_error_nomem();
}

static struct td_error *keep_list(struct td_arena *arena, const char *const **list)
{
	size_t count = 0;
	while (*list && (*list)[count])
		count++;
	const char **copy = count ? td_arena_alloc(arena, (count + 1) * sizeof(*copy)) : NULL;
	if (count && !copy)
		return td_error_nomem();
	for (size_t i = 0; i < count; i++) {
		copy[i] = (*list)[i];
		TD_TRY(keep_text(arena, &copy[i]));
	}
	*list = copy;
	return NULL;
}

static struct td_error *keep_options(struct td_symbols *symbols, const struct td_symbol_options *given)
{
	struct td_symbol_options *options = &symbols->options;
	TD_TRY(td_options_copy(options, sizeof(*options), given));
	options->size = sizeof(*options);
	const char **texts[] = { &options->sysroot, &options->kallsyms, &options->vmlinux, &options->kaslr };
	for (size_t i = 0; i < td_countof(texts); i++)
		TD_TRY(keep_text(&symbols->arena, texts[i]));
	TD_TRY(keep_list(&symbols->arena, &options->debug_dirs));
	return keep_list(&symbols->arena, &options->maps);
}

static struct td_error *check_folder(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return td_error_errno("%s", path);
	return S_ISDIR(status.st_mode) ? NULL : td_error_new(TD_E_IO, "%s: not a folder", path);
}

struct td_error *td_resolver_configure(struct td_resolver *resolver, const struct td_symbol_options *options)
{
	td_scoped(symbols) struct td_symbols *symbols =
		new_symbols(resolver->symbols->sqlite, &resolver->observer);
	if (!symbols)
		return td_error_nomem();
	TD_TRY(keep_options(symbols, options));
	if (symbols->options.sysroot)
		TD_TRY(check_folder(symbols->options.sysroot));
	for (const char *const *dir = symbols->options.debug_dirs; dir && *dir; dir++)
		TD_TRY(check_folder(*dir));
	TD_TRY(td_symbols_load_kernel(symbols));
	if (symbols->options.maps)
		TD_TRY(td_symbols_read_processes(symbols));
	symbols->earlier = resolver->symbols;
	resolver->symbols = td_take(symbols);
	return NULL;
}

typedef TD_VEC(const char *) words;

static struct td_error *extend_list(const char *const **list, const char *value, words *longer)
{
	for (const char *const *item = *list; value && item && *item; item++)
		TD_TRY(td_vec_push(longer, *item));
	TD_TRY(td_vec_push(longer, value));
	TD_TRY(td_vec_push(longer, NULL));
	*list = longer->at;
	return NULL;
}

struct td_error *td_resolver_set_option(struct td_resolver *resolver, const char *name, const char *value)
{
	struct td_symbol_options options = resolver->symbols->options;
	td_scoped(vec) words list = { 0 };
	if (!strcmp(name, "sysroot"))
		options.sysroot = value;
	else if (!strcmp(name, "kallsyms"))
		options.kallsyms = value;
	else if (!strcmp(name, "vmlinux"))
		options.vmlinux = value;
	else if (!strcmp(name, "kaslr"))
		options.kaslr = value;
	else if (!strcmp(name, "debuginfod"))
		options.debuginfod = value && !strcmp(value, "1");
	else if (!strcmp(name, "debug-dir"))
		TD_TRY(extend_list(&options.debug_dirs, value, &list));
	else if (!strcmp(name, "maps"))
		TD_TRY(extend_list(&options.maps, value, &list));
	else
		return td_error_new(
			TD_E_INVALID,
			"no symbol option \"%s\"; there are sysroot, debug-dir, maps, kallsyms, vmlinux, kaslr and debuginfod",
			name);
	return td_resolver_configure(resolver, &options);
}

struct td_error *td_address_parse(const char *text, uint64_t *addr)
{
	if (!td_hex_parse(text, addr))
		return td_error_new(TD_E_INVALID, "\"%s\" is not a hex number of up to 64 bits", text);
	return NULL;
}

struct td_error *td_symbols_text(struct td_symbols *symbols, sqlite3_stmt *row, int column, const char **text)
{
	*text = (const char *)sqlite3_column_text(row, column);
	return keep_text(&symbols->arena, text);
}

struct td_error *td_symbols_read_facts(struct td_symbols *symbols)
{
	td_scoped(stmt) sqlite3_stmt *row = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &row,
		"SELECT (SELECT value FROM meta WHERE key = 'long_size'),"
		" (SELECT value FROM meta WHERE key = 'architecture'),"
		" EXISTS (SELECT * FROM td_symbol),"
		" (SELECT addr FROM kernel_symbol WHERE end_addr NOT NULL ORDER BY addr),"
		" (SELECT end_addr FROM kernel_symbol WHERE end_addr NOT NULL ORDER BY addr DESC),"
		" (SELECT value FROM meta WHERE key = 'host')"));
	struct td_error *error = NULL;
	if (!td_sql_next(row, &error))
		return error;
	symbols->long_size = td_sql_column_integer(row, 0) == 4 ? 4 : 8;
	TD_TRY(td_symbols_text(symbols, row, 1, &symbols->architecture));
	TD_TRY(td_symbols_text(symbols, row, 5, &symbols->host));
	const char *name = symbols->architecture ?: "";
	symbols->spaces_overlap =
		!strncmp(name, "s390", 4) || !strcmp(name, "sparc64") || !strncmp(name, "parisc", 6);
	symbols->has_stored = sqlite3_column_int(row, 2);
	symbols->lowest_function = td_sql_column_integer(row, 3);
	symbols->highest_function = td_sql_column_integer(row, 4);
	symbols->started = true;
	return NULL;
}

struct td_error *td_resolver_spaces_overlap(struct td_resolver *resolver, bool *overlap)
{
	TD_TRY(td_symbols_start(resolver->symbols));
	*overlap = resolver->symbols->spaces_overlap;
	return NULL;
}

struct td_error *td_symbols_event_table(struct td_symbols *symbols, const char *system, const char *name,
					struct td_buf *table)
{
	return td_sql_text(symbols->sqlite, table,
			   "SELECT table_name FROM event_type WHERE system = %Q AND name = %Q", system, name);
}

struct td_error *td_symbols_frames(struct td_symbols *symbols, int64_t stack_id, td_addresses *frames)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(symbols->sqlite, &rows,
			      "SELECT addr FROM stack_frame WHERE stack_id = %lld ORDER BY depth", stack_id));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error))
		TD_TRY(td_vec_push(frames, (uint64_t)sqlite3_column_int64(rows, 0)));
	return error;
}
