/* A resolver's life and its options. */
#include "symbol/resolver/state.h"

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
		td_model_close(symbols->model);
		td_scoped(free) struct td_symbols *done = symbols;
		symbols = symbols->earlier;
	}
}

TD_DEFINE_DROP(symbols, struct td_symbols, free_symbols)

static struct td_symbols *new_symbols(sqlite3 *sqlite, const struct td_observer *observer)
{
	td_scoped(free) struct td_symbols *symbols = calloc(1, sizeof(*symbols));
	if (!symbols || !(symbols->model = calloc(1, sizeof(*symbols->model))))
		return NULL;
	symbols->model->sqlite = sqlite;
	symbols->observer = observer;
	symbols->options.size = sizeof(symbols->options);
	symbols->search = (struct td_file_search){ &symbols->options, observer };
	return td_take(symbols);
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

static struct td_error *keep_list(struct td_strings *strings, const char *const **list)
{
	size_t count = 0;
	while (*list && (*list)[count])
		count++;
	const char **copy =
		count ? TD_NEED(td_arena_alloc(&strings->arena, (count + 1) * sizeof(*copy))) : NULL;
	for (size_t i = 0; i < count; i++) {
		copy[i] = (*list)[i];
		TD_TRY(td_strings_keep(strings, &copy[i]));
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
		TD_TRY(td_strings_keep(&symbols->paths, texts[i]));
	TD_TRY(keep_list(&symbols->paths, &options->debug_dirs));
	return keep_list(&symbols->paths, &options->maps);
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
		TD_NEED(new_symbols(resolver->symbols->model->sqlite, &resolver->observer));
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
