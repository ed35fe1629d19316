/* Where definitions come from: the library, the user's folder, and named files. */
#include "base/decode.h"
#include "base/embedded.h"
#include "counter/bundle/bundle.h"

#include <dirent.h>
#include <fnmatch.h>

static struct td_error *load_file(struct td_bundles *bundles, const char *path)
{
	td_scoped(buf) struct td_buf text = { 0 };
	TD_TRY(td_decode_path(path, TD_YAML_LIMIT, &text));
	return td_error_wrap(td_bundles_parse(bundles, path, td_buf_text(&text), text.size), "%s", path);
}

static int is_yaml(const struct dirent *entry)
{
	return fnmatch("*.yaml", entry->d_name, FNM_PERIOD) == 0;
}

static struct td_error *load_user_folder(struct td_bundles *bundles)
{
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
	const char *folder = config && *config
				     ? td_arena_printf(&bundles->arena, "%s/tdtools/bundles", config)
			     : home ? td_arena_printf(&bundles->arena, "%s/.config/tdtools/bundles", home)
				    : NULL;
	td_scoped(free) struct dirent **entries = NULL;
	int count = folder ? scandir(folder, &entries, is_yaml, alphasort) : 0;
	struct td_error *error = NULL;
	for (int i = 0; i < count; i++) {
		const char *path = td_arena_printf(&bundles->arena, "%s/%s", folder, entries[i]->d_name);
		if (!error)
			error = path ? load_file(bundles, path) : td_error_nomem();
		free(entries[i]);
	}
	return error;
}

struct td_error *td_bundles_load(const char *const *files, struct td_bundles **bundles)
{
	td_scoped(bundles) struct td_bundles *made = TD_NEED(calloc(1, sizeof(*made)));
	for (const struct td_embedded *file = td_embedded_files; file->path; file++)
		if (fnmatch("schemas/bundles/*.yaml", file->path, 0) == 0)
			TD_TRY(td_bundles_parse(made, file->path, file->text, file->size));
	TD_TRY(load_user_folder(made));
	for (; files && *files; files++)
		TD_TRY(load_file(made, *files));
	*bundles = td_take(made);
	return NULL;
}
