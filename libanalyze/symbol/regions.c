/* The files behind a process's mappings. Each is opened once, however many processes map it. */
#include "symbol/state.h"

#include <sys/utsname.h>

#define DELETED " (deleted)"

enum {
	STACKS_TO_CHECK = 1000,
};

struct file {
	struct td_object object; // closed if it cannot be used
	bool warned;
};

static struct td_error *open_file(struct td_symbols *symbols, const char *path, struct td_buf *local,
				  struct td_object *object)
{
	TD_TRY(td_search_path(&symbols->search, path, local));
	// What has a deleted file's name on this machine is its replacement, but a sysroot is the user's
	// word.
	size_t mark = strlen(DELETED);
	if (symbols->options.sysroot && local->size > mark &&
	    !strcmp(local->data + local->size - mark, DELETED))
		td_buf_truncate(local, local->size - mark);
	TD_TRY(td_object_open(local->data, object));
	if (!td_elf_runs_on(&object->file, symbols->architecture))
		return td_error_new(TD_E_INVALID, "not the file that was traced: not built for %s",
				    symbols->architecture);
	return NULL;
}

static struct td_error *refuse(struct td_symbols *symbols, struct file *file, const char *path,
			       struct td_error *error)
{
	const struct td_observer *observer = file->warned ? &(struct td_observer){ 0 } : symbols->observer;
	file->warned = true;
	return td_warn_of_file(observer, error, path,
			       symbols->options.sysroot ? "its functions are unknown"
							: "its functions are unknown (see --sysroot)");
}

static struct td_error *get_file(struct td_symbols *symbols, const char *path, struct file **file)
{
	const struct td_string *key = td_strings_add(&symbols->paths, path, strlen(path));
	if (!key)
		return td_error_nomem();
	*file = td_map_get(&symbols->files, key->id);
	if (*file)
		return NULL;
	*file = td_arena_alloc(&symbols->arena, sizeof(**file));
	if (!*file)
		return td_error_nomem();
	TD_TRY(td_map_put(&symbols->files, key->id, *file));
	td_scoped(buf) struct td_buf local = { 0 };
	struct td_error *error = open_file(symbols, path, &local, &(*file)->object);
	if (!error)
		return NULL;
	td_object_close(&(*file)->object);
	return refuse(symbols, *file, td_buf_text(&local), error);
}

/** Some of the addresses that the process's stacks return to, from the time of @mapping. */
static struct td_error *read_returns(struct td_symbols *symbols, struct td_process *process,
				     const struct td_mapping *mapping)
{
	td_scoped(buf) struct td_buf table = { 0 };
	TD_TRY(td_symbols_event_table(symbols, "ftrace", "user_stack", &table));
	if (!table.size)
		return NULL;
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(
		symbols->sqlite, &rows,
		"SELECT DISTINCT addr FROM stack_frame WHERE depth > 0 AND stack_id IN"
		" (SELECT stack_id FROM \"%w\" WHERE ts BETWEEN %lld AND %lld"
		" AND (common_pid = %lld OR common_utid IN (SELECT utid FROM thread WHERE tgid = %lld))"
		" LIMIT %d)",
		table.data, mapping->start_ts, mapping->end_ts == TD_UNKNOWN ? INT64_MAX : mapping->end_ts,
		process->tgid, process->tgid, STACKS_TO_CHECK));
	struct td_error *error = NULL;
	process->returns.count = 0;
	while (td_sql_next(rows, &error))
		TD_TRY(td_vec_push(&process->returns, (uint64_t)sqlite3_column_int64(rows, 0)));
	process->returns_read = !error;
	return error;
}

/** Another build of a library often has the same pages, with its functions elsewhere in them. */
static void warn_if_from_another_host(struct td_symbols *symbols, const char *path)
{
	struct utsname here;
	if (symbols->warned_of_host || symbols->options.sysroot || !symbols->host || uname(&here) < 0 ||
	    !strcmp(here.nodename, symbols->host))
		return;
	symbols->warned_of_host = true;
	td_warn(symbols->observer,
		"the trace is from %s, but names are read from this machine's files, such as %s; they are wrong if "
		"those are other builds (see --sysroot)",
		symbols->host, path);
}

struct td_error *td_symbols_place(struct td_symbols *symbols, struct td_process *process,
				  const struct td_mapping *mapping)
{
	struct td_region *region = &process->regions[mapping - process->maps.at];
	if (region->placed || mapping->path[0] != '/') // such as [vdso]
		return NULL;
	struct file *file = NULL;
	TD_TRY(get_file(symbols, mapping->path, &file));
	if (!file || !file->object.file.elf)
		return NULL;
	if (!process->returns_read)
		TD_TRY(read_returns(symbols, process, mapping));
	region->placed = true;
	const struct td_elf *elf = &file->object.file;
	struct td_error *error = td_placement_bias(elf, &process->maps, mapping, &region->bias)
					 ?: td_placement_check_calls(elf, region->bias, &process->returns);
	if (error)
		return refuse(symbols, file, elf->path, error);
	region->object = &file->object;
	if (mapping->file_offset == TD_UNKNOWN) // maps that the user saved may be from anywhere
		warn_if_from_another_host(symbols, mapping->path);
	return NULL;
}

void td_symbols_free_files(struct td_symbols *symbols)
{
	td_map_each(slot, &symbols->files)
		td_object_close(&((struct file *)slot->value)->object);
	td_map_free(&symbols->files);
	td_strings_free(&symbols->paths);
}
