/* The files behind a process's mappings. Each is opened once, however many processes map it. */
#include "base/file.h"
#include "symbol/elf/mapped_file.h"
#include "symbol/resolver/state.h"

#include <sys/utsname.h>

enum {
	FILES_TO_NAME = 8, // a recording of a whole machine has hundreds
	LARGEST_JIT_MAP = 1 << 30,
};

struct file {
	struct td_object object; // closed if it cannot be used
	bool was_tried, warned;
};

static struct td_error *refuse(struct td_symbols *symbols, struct file *file, const char *path,
			       struct td_error *error)
{
	bool is_named = !file->warned && ++symbols->refused_files <= FILES_TO_NAME;
	if (!file->warned && symbols->refused_files == FILES_TO_NAME + 1)
		td_warn(symbols->observer, "more files cannot be used, and their functions are unknown too");
	file->warned = true;
	return td_warn_of_file(is_named ? symbols->observer : NULL, error, path,
			       symbols->options.sysroot ? "its functions are unknown"
							: "its functions are unknown (see --sysroot)");
}

static bool is_from_elsewhere(const struct td_symbols *symbols)
{
	struct utsname here;
	return symbols->machine.host && !uname(&here) && strcmp(here.nodename, symbols->machine.host) != 0;
}

/** When the file of @mapping had been written, at the latest. Saved maps may be newer than the trace. */
static int64_t mapped_by(const struct td_symbols *symbols, const struct td_mapped_process *process,
			 const struct td_mapping *mapping)
{
	if (process->replaced)
		return process->saved_at;
	bool is_recorded = symbols->machine.is_perf || mapping->file_offset == TD_UNKNOWN;
	return is_recorded && symbols->machine.recorded_at != TD_UNKNOWN
		       ? symbols->machine.recorded_at
		       : td_modified_at(sqlite3_db_filename(symbols->model->sqlite, "main"));
}

/** The entry of a file, which starts as zeros. NULL when out of memory. */
static struct file *find_entry(struct td_symbols *symbols, const char *build_id, const char *path)
{
	td_scoped(buf) struct td_buf identity = { 0 };
	td_buf_printf(&identity, "%s %s", build_id ?: "", path);
	const struct td_string *key =
		identity.failed ? NULL : td_strings_add(&symbols->paths, identity.data, identity.size);
	return key ? td_arena_item(&symbols->arena, &symbols->files, key->id, sizeof(struct file)) : NULL;
}

/** A pid means nothing on another machine. Few processes have such a file, so its absence is no news. */
static struct td_error *place_compiled_code(struct td_symbols *symbols, int64_t tgid,
					    struct td_region *region)
{
	region->placed = true;
	if (!symbols->options.sysroot && is_from_elsewhere(symbols))
		return NULL;
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%lld.map", (long long)tgid);
	struct file *file = TD_NEED(find_entry(symbols, "JIT", path));
	td_scoped(buf) struct td_buf local = { 0 };
	TD_TRY(td_search_path(&symbols->search, path, &local));
	bool is_new = !file->was_tried;
	file->was_tried = true;
	if (is_new && td_modified_at(local.data) != TD_UNKNOWN) {
		struct td_kallsyms *functions = &file->object.functions;
		struct td_error *error = td_file_read(local.data, LARGEST_JIT_MAP, &functions->text)
						 ?: td_jit_map_parse(functions);
		if (error)
			return refuse(symbols, file, local.data, error);
		file->object.loaded = functions->symbols.count;
	}
	region->object = file->object.loaded ? &file->object : NULL;
	return NULL;
}

static struct td_error *open_file(struct td_symbols *symbols, const struct td_mapped_process *process,
				  const struct td_mapping *mapping, struct file *file)
{
	file->was_tried = true;
	td_scoped(buf) struct td_buf local = { 0 };
	const struct td_wanted_file wanted = { mapping->path, mapping->build_id,
					       symbols->machine.architecture,
					       mapped_by(symbols, process, mapping),
					       !is_from_elsewhere(symbols) };
	struct td_error *error = td_mapped_file_open(&symbols->search, &wanted, &local, &file->object.file);
	if (!error)
		return NULL;
	td_object_close(&file->object);
	return refuse(symbols, file, td_buf_text(&local), error);
}

struct td_error *td_symbols_place(struct td_symbols *symbols, struct td_mapped_process *process,
				  const struct td_mapping *mapping)
{
	struct td_region *region = &process->regions[mapping - process->maps.at];
	if (region->placed)
		return NULL;
	if (!td_mapping_has_file(mapping->path, mapping->build_id))
		return place_compiled_code(symbols, process->tgid, region);
	struct file *file = TD_NEED(find_entry(symbols, mapping->build_id, mapping->path));
	if (!file->was_tried)
		TD_TRY(open_file(symbols, process, mapping, file));
	bool is_logged = td_process_is_logged(symbols, process);
	if (file->object.file.elf && !is_logged && !process->returns_read) {
		process->returns.count = 0; // an interrupted query may have left some
		TD_TRY(td_symbols_read(symbols, td_model_returns, process->tgid, mapping->start_ts,
				       mapping->end_ts == TD_UNKNOWN ? INT64_MAX : mapping->end_ts,
				       &process->returns));
		process->returns_read = true;
	}
	region->placed = true;
	if (!file->object.file.elf)
		return NULL;
	const struct td_elf *elf = &file->object.file;
	// Another build often has the same pages, with its functions elsewhere in them. Maps that the user
	// saved may be from anywhere.
	bool is_doubted = (is_logged ? !mapping->build_id : mapping->file_offset == TD_UNKNOWN) &&
			  !symbols->options.sysroot && is_from_elsewhere(symbols);
	bool is_confirmed = false;
	struct td_error *error = is_logged ? td_placement_of_code(elf, mapping, &region->bias)
					   : td_placement_bias(elf, &process->maps, mapping, &region->bias)
						     ?: td_placement_check_calls(elf, region->bias, &process->returns, &is_confirmed);
	if (!error && is_doubted && !is_confirmed)
		error = td_error_new(
			TD_E_INVALID,
			"the trace is from %s, and nothing shows that this machine has the same build",
			symbols->machine.host);
	if (error)
		return refuse(symbols, file, elf->path, error);
	region->object = &file->object;
	return NULL;
}

void td_symbols_free_files(struct td_symbols *symbols)
{
	td_map_each(slot, &symbols->files)
		td_object_close(&((struct file *)slot->value)->object);
	td_map_free(&symbols->files);
	td_strings_free(&symbols->paths);
}
